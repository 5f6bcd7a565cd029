// A sample's conversation is a list of steps [kind, text, tool]. The last is its answer, if it has one.
const SPEAKERS = { user: "User", assistant: "Assistant", system: "System", call: "Tool call", tool: "Tool result", answer: "Answer", gap: "Assistant" };

function stepsOf(item, side, chosen) {
  const answer = side.records[chosen]?.answer;
  const steps = side.transcript?.sample === chosen && side.transcript.steps.length ? side.transcript.steps : item.input;
  const calls = steps.some(([kind]) => kind === "call") ? [] : answer?.tool_calls ?? [];
  return [...steps, ...calls, ...(answer ? [["answer", answer.text, ""]] : [])];
}

// The nodes of the opening that the conversations share, and of the rest of each, with their differences marked.
function conversationsOf(conversations) {
  const [first, second = first] = conversations;
  const isAsked = ([kind]) => !["answer", "call", "tool"].includes(kind);
  const end = first.findIndex((step, i) => !isAsked(step) || `${step}` !== `${second[i]}`);
  const opening = first.slice(0, end < 0 ? first.length : end);
  const rests = conversations.map((steps) => steps.slice(opening.length));
  const plain = (steps) => steps.map((step) => stepOf(step, step[1]));
  const comparable = rests.length === 2 && rests.every((steps) => steps.length);
  return [plain(opening), comparable ? comparedSteps(rests) : rests.map(plain)];
}

function comparedSteps(sides) {
  const nodes = [[], []];
  for (const row of aligned(...sides, [String, ([kind, , tool]) => `${kind} ${tool}`])) {
    const texts = row.every(Boolean) ? wordDiff(row[0][1], row[1][1]) : row.map((step, i) => step && el(i ? "ins" : "del", {}, step[1]));
    row.forEach((step, i) => step && nodes[i].push(stepOf(step, texts[i])));
  }
  return nodes;
}

function stepOf([kind, , tool], text) {
  const known = Object.hasOwn(SPEAKERS, kind);
  return el("div", { class: "step", "data-kind": known ? kind : "" },
    el("h4", {}, known ? SPEAKERS[kind] : kind, kind === "tool" && tool && [" · ", el("code", {}, tool)]),
    el("div", { class: kind === "answer" ? "text answer" : "text" }, text));
}
