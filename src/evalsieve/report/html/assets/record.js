// One case in full: what was asked, and every sample of both sides.
function recordOf(item) {
  const flags = { critical: item.critical, "as base defined it": item.old_form, accepted: item.accepted };
  const facts = el("p", { class: "facts quiet" },
    el("code", {}, item.id),
    Object.keys(flags).filter((name) => flags[name]).map((name) => el("span", { class: "badge accepted" }, name)),
    (item.tags ?? []).map((tag) => el("span", { class: "badge plain" }, tag)),
    item.file && el("code", {}, item.file + (item.line ? `:${item.line}` : "")),
    el("a", { href: `#${item.anchor}` }, "Link to this case"));
  const given = [
    ...item.vars.map(([name, text]) => [el("code", {}, name), text]),
    ...item.scores.map(([name, , text]) => [el("code", {}, name), text]),
    ...[["Expected", item.expected], ["Note", item.note]].filter(([, text]) => text !== undefined),
  ].map(([label, text]) => [el("dt", {}, label), el("dd", { class: "text" }, text)]);
  if (item.files) given.unshift([el("dt", {}, "Files"), el("dd", {}, filesOf(item))]);
  return el("div", { class: "record" }, facts, given.length > 0 && el("dl", { class: "given" }, given), sidesOf(item), requestsOf(item));
}

function sidesOf(item) {
  const named = item.base ? [["Base", item.base], ["Now", item.head]] : [["Answers", item.head]];
  const views = named.map(([name, side]) => ({ name, side, chosen: side.representative, body: el("div", { class: "sample" }) }));
  const opening = el("div", { class: "opening" });

  function draw() {
    const samples = views.map(({ side, chosen }) => side.records[chosen]);
    const [shared, own] = conversationsOf(views.map(({ side, chosen }) => stepsOf(item, side, chosen)));
    const fields = fieldsOf(samples.map((sample) => sample?.answer));
    const callsTools = samples.some((sample) => sample?.answer?.tool_calls?.length);
    fill(opening, shared);
    views.forEach(({ body }, i) => fill(body, [own[i], samples[i] ? gradesOf(samples[i], fields[i], callsTools) : el("p", { class: "quiet" }, "No sample was recorded.")]));
  }

  draw();
  return [opening, el("div", { class: "sides" }, views.map((view) => sideOf(view, draw)))];
}

function sideOf(view, draw) {
  const buttons = view.side.records.map((sample, index) => {
    const outcome = sample.passed ? "passed" : "failed", label = `Sample ${index + 1}, ${outcome}`;
    const button = el("button", { class: outcome, title: label, "aria-label": label }, sample.passed ? "✓" : "✕");
    button.onclick = () => {
      view.chosen = index;
      press(buttons, button);
      draw();
    };
    return button;
  });
  press(buttons, buttons[view.chosen]);
  const score = el("span", { class: "quiet" }, `${view.side.passed} of ${view.side.samples} passed`);
  return el("div", { class: "side card" }, el("header", {}, el("h3", {}, view.name), score, el("div", {}, buttons)), view.body);
}

const part = (title, ...content) => el("div", {}, el("h4", {}, title), content);
const folded = (title, text) => el("details", {}, el("summary", { class: "quiet" }, title), el("div", { class: "text" }, text));

// Each answer's fields, with what differs from the other's field of that name marked.
function fieldsOf(answers) {
  const sides = answers.map((answer) => new Map(answer?.fields));
  return sides.map((fields, i) => Array.from(fields, ([name, value]) => {
    const both = sides.length === 2 && sides.every((side) => side.has(name));
    const text = both ? wordDiff(...sides.map((side) => side.get(name)))[i] : value;
    return part(["Field ", el("code", {}, name)], el("div", { class: "text field" }, text));
  }));
}

// What follows a sample's conversation.
function gradesOf(sample, fields, callsTools) {
  const { answer, error, checks = [] } = sample;
  const ending = DATA.endings[answer?.finish];
  return [
    ending && el("p", {}, el("span", { class: "badge error" }, ending)),
    error && part("Error", el("pre", { class: "text" }, error)),
    answer && callsTools && !answer.tool_calls?.length && part("Tool calls", answer.tool_calls ? "None" : "Not recorded"),
    fields,
    checks.length > 0 && part("Checks", el("ul", { class: "checks" }, checks.map(checkOf))),
    answer?.reasoning && folded("Reasoning", answer.reasoning),
    answer?.reads && folded("Files read", Object.keys(answer.reads).join("\n")),
    answer && el("small", {}, measures(sample)),
  ];
}

function checkOf(check) {
  const unscored = check.pairwise && check.score === undefined;
  const [outcome, mark] = check.passed === null || unscored ? ["skipped", "–"] : check.passed ? ["passed", "✓"] : ["failed", "✕"];
  const about = [
    check.passed === null && "skipped",
    unscored && "not compared",
    check.score !== undefined && `score ${+check.score.toFixed(3)}`,
    check.metric && `metric ${check.metric}`,
    check.judge && `judged by ${check.judge}`,
  ].filter(Boolean).join(" · ");
  return el("li", { class: outcome },
    el("b", { role: "img", "aria-label": outcome }, mark),
    el("div", {}, check.name, check.reason && el("div", { class: "text" }, check.reason), about && el("small", {}, about)));
}

function measures({ answer, paired }) {
  const tokens = Object.entries(answer.usage ?? {}).map(([kind, count]) => `${number(count)} ${kind.replace("_", " ")}`);
  const cost = answer.cost?.toLocaleString("en-US", { maximumSignificantDigits: 3 });
  return [
    answer.model,
    answer.latency_ms && `${number(Math.round(answer.latency_ms))} ms`,
    tokens.length > 0 && `tokens: ${tokens.join(", ")}`,
    cost ? `$${cost}` : "cost unknown",
    answer.steps > 1 && `${answer.steps} steps`,
    paired && "fresh pair",
  ].filter(Boolean).join(" · ");
}
