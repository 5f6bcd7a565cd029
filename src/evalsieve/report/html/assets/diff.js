// Marks the words that differ between two texts, and folds away long stretches that do not.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}"; // compared by character
const WORD = new RegExp(`(\\s*)([${UNSPACED}]\\p{M}*|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+|\\S|$)`, "gu");
const UNSEEN = /^[\s\p{Cf}]+$/u;
const SYMBOLS = { " ": "·", "\t": "→", "\n": "↵", "\r": "␍" };
const CONTEXT = { characters: 70, lines: 2 }; // on each side of a difference

// Both texts as lists of nodes.
function wordDiff(before, after) {
  const [removed, added] = changedRuns(before, after);
  const fold = before !== after;
  return [nodesOf(removed, "del", fold), nodesOf(added, "ins", fold)];
}

// Both texts as runs of { changed, text }. Space counts as changed only where the words around it did not.
function changedRuns(before, after) {
  const sides = [before, after].map((text) => Array.from(text.matchAll(WORD), ([, space, word]) => ({ space, word })));
  for (const words of sides) if (words.at(-2)?.word === "") words.pop(); // the end matches twice after a space
  let last = [-1, -1];
  for (const pair of equalPairs(...sides.map((words) => words.map(({ word }) => word)))) {
    const [old, now] = pair.map((at, side) => sides[side][at]);
    old.kept = now.kept = true;
    old.respaced = now.respaced = old.space !== now.space && pair.every((at, side) => at === last[side] + 1);
    last = pair;
  }
  return sides.map(runsOf);
}

function runsOf(words) {
  const runs = [];
  function add(changed, text) {
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += text;
    else if (text) runs.push({ changed, text });
  }
  words.forEach(({ space, word, kept, respaced }, i) => {
    add(Boolean(respaced) || (!kept && i > 0 && !words[i - 1].kept), space);
    add(!kept, word);
  });
  return runs;
}

function nodesOf(runs, tag, fold) {
  return runs.flatMap(({ changed, text }, i) => {
    if (changed) return el(tag, UNSEEN.test(text) ? { "data-symbols": symbolsOf(text) } : {}, text);
    return fold ? foldedRun(text, i > 0, i < runs.length - 1 || i === 0) : text;
  });
}

function symbolsOf(text) {
  const codeOf = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return Array.from(text.slice(0, 12), (character) => SYMBOLS[character] ?? codeOf(character)).join("");
}

// Keeps some context at each end that meets a difference.
function foldedRun(text, keepStart, keepEnd) {
  if (!keepEnd) return text;
  const characters = Array.from(text);
  const start = keepStart ? contextLength(characters) : 0;
  const end = characters.length - contextLength(characters.toReversed());
  const middle = characters.slice(start, Math.max(start, end)).join("");
  if (middle.length < CONTEXT.characters && middle.split("\n").length <= CONTEXT.lines) return text;
  const hidden = el("span", {}, middle);
  return [characters.slice(0, start).join(""), unfolder("…", [hidden]), hidden, characters.slice(end).join("")];
}

function contextLength(characters) {
  let lines = 0;
  const at = characters.findIndex((character, i) =>
    (character === "\n" && ++lines === CONTEXT.lines) || (i >= CONTEXT.characters && (character === " " || i > 1.3 * CONTEXT.characters)));
  return at < 0 ? characters.length : at;
}

// Hides the nodes, and returns the button that shows them. Its label is no part of the text that a reader copies.
function unfolder(label, nodes) {
  const button = el("button", { class: "unfold", "data-label": label, "aria-label": "Show the unchanged text", title: "Show the unchanged text" });
  for (const node of nodes) node.hidden = true;
  button.onclick = () => {
    for (const node of nodes) node.hidden = false;
    nodes[0].tabIndex = -1;
    nodes[0].focus({ preventScroll: true });
    button.remove();
  };
  return button;
}

// Marks the words that differ in each block of removed and added lines.
function markLines(diff) {
  const blocks = [];
  for (const line of diff.querySelectorAll(".removed, .added")) {
    if (!line.previousElementSibling?.matches(".removed, .added")) blocks.push([[], []]);
    blocks.at(-1)[line.matches(".added") ? 1 : 0].push(line.firstChild);
  }
  for (const block of blocks.filter((sides) => sides.every((lines) => lines.length))) {
    changedRuns(...block.map((lines) => lines.map((line) => line.textContent).join("\n"))).forEach((runs, side) => {
      byLine(runs).forEach((own, i) => block[side][i].replaceChildren(el("span", {}, nodesOf(own, side ? "ins" : "del", own.length > 1))));
    });
  }
}

function byLine(runs) {
  const lines = [[]];
  for (const { changed, text } of runs) {
    text.split("\n").forEach((piece, i) => {
      if (i > 0) lines.push([]);
      if (piece) lines.at(-1).push({ changed, text: piece });
    });
  }
  return lines;
}
