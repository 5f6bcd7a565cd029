// One case in full: what was asked, and every sample of both sides.
function recordOf(item) {
  const flags = { critical: item.critical, "as base defined it": item.old_form, accepted: item.accepted };
  const facts = el("p", { class: "facts quiet" },
    el("code", {}, item.id),
    Object.keys(flags).filter((name) => flags[name]).map((name) => el("span", { class: "badge accepted" }, name)),
    (item.tags ?? []).map((tag) => el("span", { class: "badge same" }, tag)),
    item.file && el("code", {}, item.file + (item.line ? `:${item.line}` : "")),
    el("a", { href: `#${item.anchor}` }, "Link to this case"));
  const given = [
    ...item.input.filter(([role, text]) => role || text || !item.files).map(([role, text]) => [role || "Input", text]),
    ...item.vars.map(([name, text]) => [el("code", {}, name), text]),
    ...item.scores.map((mean) => [el("code", {}, mean[0]), meanText(item, mean)]),
    ...[["Expected", item.expected], ["Note", item.note]].filter(([, text]) => text !== undefined),
  ].map(([label, text]) => [el("dt", {}, label), el("dd", { class: "text" }, text)]);
  const files = item.files && [el("dt", {}, "Files"), el("dd", {}, filesOf(item))];
  return el("div", { class: "record" }, facts, el("dl", { class: "given" }, files, given), sidesOf(item));
}

function meanText(item, [, base, head]) {
  const shown = (score) => score?.toFixed(2) ?? "–";
  return item.base ? `${shown(base)} → ${shown(head)}` : shown(head);
}

function sidesOf(item) {
  const named = item.base ? [["Base", item.base], ["Now", item.head]] : [["Answers", item.head]];
  const views = named.map(([name, side]) => ({ name, side, chosen: side.representative, body: el("div", {}) }));

  function draw() {
    const samples = views.map(({ side, chosen }) => side.records[chosen]);
    const answers = samples.map((sample) => sample?.answer);
    const comparable = answers.length === 2 && answers.every(Boolean);
    const texts = comparable ? wordDiff(answers[0].text, answers[1].text) : answers.map((answer) => answer?.text);
    views.forEach((view, i) => {
      const calls = answers[i] && toolCalls(answers[i], comparable && answers[1 - i], i ? "ins" : "del");
      view.body.replaceChildren(sampleOf(samples[i], texts[i], calls));
    });
  }

  draw();
  return el("div", { class: "sides" }, views.map((view) => sideOf(view, draw)));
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

function sampleOf(sample, text, calls) {
  if (!sample) return el("p", { class: "sample quiet" }, "No sample was recorded.");
  const { answer, error, checks = [] } = sample;
  const part = (title, ...content) => el("div", {}, el("h4", {}, title), content);
  const ending = DATA.endings[answer?.finish];
  return el("div", { class: "sample" },
    answer && el("div", { class: "text answer" }, text),
    ending && el("p", {}, el("span", { class: "badge error" }, ending)),
    error && part("Error", el("pre", { class: "text" }, error)),
    calls && part("Tool calls", calls),
    answer?.fields.map(([name, value]) => part(["Field ", el("code", {}, name)], el("div", { class: "text field" }, value))),
    checks.length > 0 && part("Checks", el("ul", { class: "checks" }, checks.map(checkOf))),
    answer?.reasoning && folded("Reasoning", answer.reasoning),
    answer?.reads && folded("Files read", Object.keys(answer.reads).join("\n")),
    answer && el("small", {}, measures(sample)));
}

const folded = (title, text) => el("details", {}, el("summary", { class: "quiet" }, title), el("div", { class: "text" }, text));
const callText = (call) => `${call.name}(${call.arguments})`;

// A call is marked unless the other side made the same one. Repeated calls match one to one.
function toolCalls(answer, other, tag) {
  const theirs = (other?.tool_calls ?? []).map(callText);
  if (!answer.tool_calls?.length) return theirs.length > 0 && (answer.tool_calls ? "None" : "Not recorded");
  return el("ol", {}, answer.tool_calls.map(callText).map((text) => {
    const at = theirs.indexOf(text);
    if (at >= 0) theirs.splice(at, 1);
    return el("li", {}, el("code", {}, other?.tool_calls && at < 0 ? el(tag, {}, text) : text));
  }));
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
