// Scripts written without spaces are compared by character.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\p{M}*|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}])+|\s+|[^]/gu;
const MOST_CELLS = 16e6; // beyond this, all between the common start and end counts as changed

// Both texts as lists of nodes, with the words that the other lacks marked.
function wordDiff(before, after) {
  const [a, b] = [before, after].map((text) => text.match(WORD) ?? []);
  const [keptA, keptB] = commonWords(a, b);
  return [marked(a, keptA, "del"), marked(b, keptB, "ins")];
}

function commonWords(a, b) {
  const keptA = new Uint8Array(a.length), keptB = new Uint8Array(b.length);
  let start = 0, endA = a.length, endB = b.length;
  for (; start < endA && start < endB && a[start] === b[start]; start++) keptA[start] = keptB[start] = 1;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) keptA[--endA] = keptB[--endB] = 1;

  // Spaces are left out of the diff: they match everywhere, and would outweigh the words.
  const places = (words, end) => Array.from({ length: end - start }, (_, i) => start + i).filter((i) => words[i].trim());
  const inA = places(a, endA), inB = places(b, endB), width = inB.length + 1;
  if (inA.length * width > MOST_CELLS) return [keptA, keptB];
  const longest = new Uint16Array((inA.length + 1) * width);
  for (let i = inA.length - 1; i >= 0; i--) {
    for (let j = inB.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = a[inA[i]] === b[inB[j]] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < inA.length && j < inB.length; ) {
    if (a[inA[i]] === b[inB[j]]) keptA[inA[i++]] = keptB[inB[j++]] = 1;
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return [keptA, keptB];
}

function marked(words, kept, tag) {
  const runs = [];
  words.forEach((word, i) => {
    const changed = word.trim() ? !kept[i] : kept[i - 1] === 0 && kept[i + 1] === 0;
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return runs.map(({ changed, text }) => (changed ? el(tag, {}, text) : text));
}
