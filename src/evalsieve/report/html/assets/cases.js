// The list of cases. Only one page of rows is built, and a record only when it is opened.
const PAGE = 100;
let matching = [];
let drawn = 0;

function rowOf(item) {
  const score = (side) => `${side.passed}/${side.samples}`;
  const lowered = item.scores.find(([name]) => name === item.pulls_down);
  const figures = lowered ? lowered[1] : [item.base && `${score(item.base)} → `, score(item.head)];
  const row = el("details", { class: "case", id: item.anchor }, el("summary", {},
    el("span", {}, el("span", { class: `badge ${classOf(item.status)}` }, item.status)),
    el("span", {}, el("code", {}, item.id), item.critical && " · critical", item.old_form && " · old form"),
    el("span", { class: "quiet" }, item.input.at(-1)?.[1].slice(0, 200) || pathsOf(item).join(", ")),
    el("span", { class: "quiet" }, item.suite),
    el("span", { class: "number" }, figures)));
  row.fill = () => row.children.length === 1 && row.append(recordOf(item));
  row.ontoggle = row.fill;
  return row;
}

function openRow(row) {
  row.fill();
  row.open = true;
}

function drawMore() {
  const page = matching.slice(drawn, drawn + PAGE).map(rowOf);
  drawn += page.length;
  byId("list").append(...page);
  byId("more").hidden = drawn === matching.length;
  byId("shown").textContent = `Showing ${number(drawn)} of ${number(matching.length)}`;
  return page;
}

// `first` goes to the top, so that a link to the last of many cases need not draw them all.
function drawList(first) {
  matching = applyFilter();
  if (matching.indexOf(first) >= PAGE) matching = [first, ...matching.filter((item) => item !== first)];
  drawn = 0;
  byId("list").replaceChildren(matching.length ? "" : el("p", { class: "quiet" }, "No case matches."));
  return drawMore();
}

function openLinkedCase() {
  const item = DATA.cases.find(({ anchor }) => `#${anchor}` === location.hash);
  if (!item) return false;
  if (!byId(item.anchor)) {
    resetFilter();
    drawList(item);
  }
  const row = byId(item.anchor);
  openRow(row);
  row.scrollIntoView();
  row.firstChild.focus({ preventScroll: true });
  return true;
}

function onKey(event) {
  if (event.key === "Escape" && !byId("clear").hidden) byId("clear").click();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("#search, select")) return;
  const row = event.target.closest(".case");
  if (event.key === "/") byId("search").focus();
  else if (event.key === "k") row?.previousElementSibling?.firstChild.focus();
  else if (event.key === "j") {
    const next = row ? row.nextElementSibling ?? drawMore()[0] : document.querySelector(".case");
    next?.firstChild.focus();
  } else return;
  event.preventDefault();
}

function listen() {
  byId("search").addEventListener("keyup", ({ key }) => key === "Enter" && document.querySelector(".case summary")?.focus());
  byId("marks").addEventListener("change", ({ target }) => byId("list").classList.toggle("unmarked", !target.checked));
  byId("more").onclick = () => drawMore()[0].firstChild.focus();
  // A link to the case that the address already names changes no hash.
  document.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && openLinkedCase());
  addEventListener("hashchange", openLinkedCase);
  document.addEventListener("keydown", onKey);
}

if (DATA.cases.length) {
  byId("cases").hidden = byId("cases-link").hidden = false;
  addFilters(drawList);
  listen();
  const [first] = drawList(), [worst] = DATA.cases;
  const isToldAbove = document.querySelector(".problem.fail") && worst.head.records[0]?.error;
  if (!openLinkedCase() && !isToldAbove && (worst.pulls_down || ["regressed", "failed"].includes(worst.status))) openRow(first);
}
