// What was sent to the model: head's requests, as a diff against base's where both were kept.
const CONTEXT_LINES = 3;

function requestsOf(item) {
  const [before, now] = [item.base, item.head].map((side) => side?.transcript?.requests ?? []);
  if (!before.length && !now.length) return null;
  const isDiff = before.length > 0 && now.length > 0;
  const rows = isDiff ? aligned(before, now, [String, (text) => text.split("\n", 1)[0]]) : [...before, ...now].map((text) => [text, text]);
  const changed = rows.findIndex(([old, sent]) => old !== sent);
  const title = !isDiff ? `Requests${now.length ? "" : " of base"}` : changed < 0 ? "Requests, the same on both sides" : "Requests, from base to now";
  const leftOut = (item.head.transcript ?? item.base.transcript).left_out;
  return el("div", { class: "requests card" },
    el("h3", {}, title, leftOut && el("span", { class: "quiet" }, ` · ${leftOut}`)),
    rows.map((row, i) => requestOf(row, `Request ${i + 1} of ${rows.length}`, i === changed)));
}

function requestOf([before, now], title, open) {
  const state = before === now ? "" : before === undefined ? "only now" : now === undefined ? "only on base" : "changed";
  const request = el("details", {}, el("summary", {}, title, state && [" ", el("span", { class: "badge changed" }, state)]));
  request.ontoggle = () => request.children.length === 1 && request.append(lineDiff(before, now));
  if ((request.open = open)) request.ontoggle();
  return request;
}

function lineDiff(before, now) {
  const rows = aligned(before?.split("\n") ?? [], now?.split("\n") ?? [], [String]);
  const kinds = rows.map(([old, sent]) => (old === sent ? "kept" : sent === undefined ? "removed" : "added"));
  const lines = rows.map(([old, sent], i) => el("div", { class: `line ${kinds[i]}` }, el("code", {}, old ?? sent)));
  const diff = el("div", { class: "diff" }, lines);
  markLines(diff);
  if (before === now) return diff;
  const isNear = (i) => kinds.slice(Math.max(i - CONTEXT_LINES, 0), i + CONTEXT_LINES + 1).some((kind) => kind !== "kept");
  let far = [];
  for (let i = 0; i <= lines.length; i++) {
    if (i < lines.length && !isNear(i)) far.push(lines[i]);
    else {
      if (far.length > CONTEXT_LINES) far[0].before(unfolder(`${number(far.length)} unchanged lines`, far));
      far = [];
    }
  }
  return diff;
}
