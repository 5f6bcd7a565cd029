const MOST_EDITS = 3000; // beyond this, all between the common start and end counts as changed

// The positions [i, j] of the equal items in two lists of strings, as many as keep their order.
function equalPairs(a, b) {
  let start = 0, tail = 0;
  const shorter = Math.min(a.length, b.length);
  while (start < shorter && a[start] === b[start]) start++;
  while (start + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [
    ...Array.from({ length: start }, (_, i) => [i, i]),
    ...shortestEdit(a.slice(start, a.length - tail), b.slice(start, b.length - tail)).map(([i, j]) => [start + i, start + j]),
    ...Array.from({ length: tail }, (_, i) => [a.length - tail + i, b.length - tail + i]),
  ];
}

// Myers's algorithm. Round d holds how far into `a` a path of d edits gets, by its number of deletions.
function shortestEdit(a, b) {
  const rounds = [];
  const isInsertion = (d, k) => k === 0 || (k < d && rounds[d - 1][k - 1] < rounds[d - 1][k]);
  const entry = (d, k) => (d === 0 ? 0 : isInsertion(d, k) ? rounds[d - 1][k] : rounds[d - 1][k - 1] + 1);

  function pathTo(d, k) {
    const pairs = [];
    for (; d >= 0; k -= isInsertion(d, k) ? 0 : 1, d--) {
      for (let i = rounds[d][k] - 1; i >= entry(d, k); i--) pairs.push([i, i + d - 2 * k]);
    }
    return pairs.reverse();
  }

  for (let d = 0; d <= MOST_EDITS && a.length && b.length; d++) {
    rounds.push(new Int32Array(d + 1));
    for (let k = 0; k <= d; k++) {
      let i = entry(d, k), j = i + d - 2 * k;
      while (i < a.length && j < b.length && a[i] === b[j]) i++, j++;
      rounds[d][k] = i;
      if (i >= a.length && j >= b.length) return pathTo(d, k);
    }
  }
  return [];
}

// Both lists as rows [before, after], where an item without a counterpart has undefined beside it.
// Items pair up by the first of the `keys`, and what lies between those pairs by the next.
function aligned(a, b, [key, ...looser]) {
  if (!key) return [...a.map((item) => [item, undefined]), ...b.map((item) => [undefined, item])];
  let fromA = 0, fromB = 0;
  return [...equalPairs(a.map(key), b.map(key)), [a.length, b.length]].flatMap(([i, j]) => {
    const between = i > fromA || j > fromB ? aligned(a.slice(fromA, i), b.slice(fromB, j), looser) : [];
    [fromA, fromB] = [i + 1, j + 1];
    return i < a.length ? [...between, [a[i], b[j]]] : between;
  });
}
