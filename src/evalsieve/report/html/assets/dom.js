// Every node is built here, so text from a result is only ever a text node.
function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

function fill(node, children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const DATA = JSON.parse(byId("data").textContent);

// A group of toggle buttons, of which one is selected.
function press(buttons, chosen) {
  for (const button of buttons) button.setAttribute("aria-pressed", button === chosen);
}
