// The edit and the example are in the page without any script. This marks the words that differ in them.
for (const diff of document.querySelectorAll("#edit .body > .diff")) markLines(diff);
for (const file of document.querySelectorAll(".changed-file")) {
  const mark = () => file.querySelectorAll(".diff").forEach(markLines);
  if (file.open) mark();
  else file.addEventListener("toggle", mark, { once: true });
}

const compared = Map.groupBy(document.querySelectorAll("[data-compares]"), (node) => node.dataset.compares);
for (const [what, pair] of compared) {
  if (!what || pair.length !== 2) continue;
  wordDiff(...pair.map((node) => node.textContent)).forEach((nodes, i) => fill(pair[i], nodes));
}
document.querySelector("#example footer")?.removeAttribute("hidden");
