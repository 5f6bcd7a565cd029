// Search, slice and status. Each status's count is of the cases that the other two let through.
const filter = { words: [], slice: [], status: "" };
const classOf = (status) => status.replace(" ", "-");

function searchText(item) {
  const sides = [item.base, item.head].filter(Boolean);
  const texts = sides.flatMap((side) => side.records).map(({ answer, error, checks = [] }) => [
    answer?.text, error, answer?.fields, textsOf(answer?.tool_calls), checks.map((check) => [check.name, check.reason]),
  ]);
  const said = [item.input, ...sides.map((side) => side.transcript?.steps)].map(textsOf);
  const all = [item.id, item.suite, item.tags, said, pathsOf(item), item.vars, item.expected, item.note, texts];
  return [...new Set(all.flat(Infinity))].join("\n").toLowerCase();
}

const textsOf = (steps) => steps?.map(([, text]) => text);

function isFound(item) {
  const [suite, tag] = filter.slice;
  return (suite === undefined || item.suite === suite)
    && (tag === undefined || item.tags?.includes(tag))
    && filter.words.every((word) => (item.searchText ??= searchText(item)).includes(word));
}

// Returns the cases that match, and brings the controls up to date.
function applyFilter() {
  const found = DATA.cases.filter(isFound);
  const byStatus = Map.groupBy(found, (item) => item.status).set("", found);
  for (const button of byId("statuses").children) {
    const count = byStatus.get(button.value)?.length ?? 0;
    button.lastChild.textContent = number(count);
    button.classList.toggle("none", count === 0);
    button.setAttribute("aria-pressed", button.value === filter.status);
  }
  byId("clear").hidden = !(filter.words.length || filter.slice.length || filter.status);
  return byStatus.get(filter.status) ?? [];
}

function resetFilter(slice = []) {
  Object.assign(filter, { words: [], slice, status: "" });
  byId("search").value = "";
  byId("slice").value = JSON.stringify(slice);
}

function addFilters(redraw) {
  const change = (edit) => (event) => {
    edit(event.currentTarget);
    redraw();
  };
  for (const status of new Set(["", ...DATA.cases.map((item) => item.status)])) {
    const button = el("button", { class: classOf(status), value: status }, `${status || "all"} `, el("b", {}));
    button.onclick = change(() => (filter.status = status));
    byId("statuses").append(button);
  }
  const slices = DATA.cases.flatMap(({ suite, tags = [] }) => [[suite], ...tags.map((tag) => [suite, tag])]);
  const options = [...new Set([[], ...slices].map((slice) => JSON.stringify(slice)))].map((value) => [JSON.parse(value).join(" / "), value]);
  for (const [label, value] of options.sort(([a], [b]) => a.localeCompare(b))) byId("slice").append(el("option", { value }, label || "All slices"));

  byId("search").oninput = change(({ value }) => (filter.words = value.toLowerCase().split(/\s+/).filter(Boolean)));
  byId("slice").onchange = change(({ value }) => (filter.slice = JSON.parse(value)));
  byId("clear").onclick = change(() => {
    resetFilter();
    byId("statuses").firstChild.focus();
  });
  for (const link of document.querySelectorAll("[data-slice]")) link.onclick = change(() => resetFilter(JSON.parse(link.dataset.slice)));
}
