// Reads a function's parameters from its source, which is JavaScript by the time that it runs.
"use strict";

const { SetupError } = require("./protocol.cjs");

const USED_AS_TEXT =
  "it uses its second parameter as text, but that is evalsieve's object with `vars`. " +
  "Name a function that passes the right arguments, such as `(input, { vars }) => run(input, vars.context)`.";
const TOKEN = /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|=>|\.\.\.|[\w$]+|\S/g;
const known = new WeakMap();

/** Returns the `name` of each, which is "" for a pattern, and the first token of its `fallback` value if it has one. */
function parametersOf(callable) {
  if (!known.has(callable)) known.set(callable, split(Function.prototype.toString.call(callable)).map(read));
  return known.get(callable);
}

/** Returns the outermost tokens of each parameter. */
function split(source) {
  const parameters = [[]];
  let [depth, previous] = [0, ""];
  for (const [token] of source.matchAll(TOKEN)) {
    if (/^\/[/*]/.test(token)) continue;
    if (!depth && token === "=>") return [[previous]];
    if (")]}".includes(token) && !--depth) break;
    if (depth === 1 && token === ",") parameters.push([]);
    else if (depth === 1) parameters.at(-1).push(token);
    else if (depth > 1) (parameters.at(-1).inner ??= []).push(token);
    if ("([{".includes(token)) depth++;
    previous = token;
  }
  return parameters.filter((tokens) => tokens.length);
}

function read(tokens) {
  const fallback = tokens.includes("=") ? tokens[tokens.indexOf("=") + 1] : undefined;
  return { name: /^[\w$]+$/.test(tokens[0]) ? tokens[0] : "", fallback, inner: tokens.inner ?? [] };
}

/** Returns the one of `names` that a parameter has. A compiler numbers one that hides another variable. */
const nameAmong = ({ name }, names) => [name, name.replace(/\d+$/, "")].find((each) => names.includes(each));

/** Whether a parameter after the first has this name, or is a pattern that holds it. */
const hasParameter = (callable, name) =>
  parametersOf(callable).slice(1).some((each) => nameAmong(each, [name]) || (!each.name && each.inner.includes(name)));

/** Returns a view of `values` that adds to `read` each name that is asked for. A copy of it all asks for none. */
function watched(values, read) {
  let copying = new Set();
  return new Proxy(values, {
    ownKeys: () => [...(copying = new Set(Reflect.ownKeys(values)))],
    get(_, name) {
      if (name === Symbol.toPrimitive) throw new SetupError(USED_AS_TEXT);
      if (typeof name === "string" && !copying.delete(name)) read.add(name);
      return values[name];
    },
  });
}

module.exports = { hasParameter, nameAmong, parametersOf, watched };
