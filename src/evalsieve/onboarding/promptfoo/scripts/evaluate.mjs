// Runs JavaScript that defines a config or its tests. evaluate.py describes the request and the reply.
import fs from "node:fs";
import { Session } from "node:inspector";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { pathToFileURL } from "node:url";
import { compiled, exported } from "./promptfoo_adapter.mjs";

const { file, function: name, code, calls, reference } = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
const read = new Set();
const note = (path) => read.add(String(path).startsWith("file:") ? decodeURI(new URL(path).pathname) : String(path));
for (const [owner, method] of [
  [fs, "readFileSync"],
  [fs, "readFile"],
  [fs, "createReadStream"],
  [fs.promises, "readFile"],
]) {
  const original = owner[method];
  owner[method] = (path, ...rest) => (note(path), original(path, ...rest));
}
syncBuiltinESMExports();
const session = new Session();
session.connect();
session.on("Debugger.scriptParsed", ({ params }) => note(params.url));
session.post("Debugger.enable");

/** A function cannot be copied, so it becomes a reference to its place in the file. */
function plain(value, keys) {
  if (typeof value === "function" || typeof value?.callApi === "function") {
    if (!keys) throw new Error("a generated test holds a function. Name it with `file://`.");
    return `${reference}:${keys.join(".")}`;
  }
  if (typeof value !== "object" || !value || value.toJSON) return value;
  const items = Object.entries(value).map(([key, item]) => [key, plain(item, keys && [...keys, key])]);
  return Array.isArray(value) ? items.map(([, item]) => item) : Object.fromEntries(items);
}

async function load() {
  let tsx;
  try {
    tsx = createRequire(file).resolve("tsx");
  } catch {
    // Node alone will do for JavaScript, and a recent one for TypeScript
  }
  if (tsx) await import(pathToFileURL(tsx).href);
  return exported(await import(pathToFileURL(file).href), name);
}

const [found, results] = [file ? await load() : compiled(code, ["vars", "context"]), []];
for (const call of calls) {
  results.push(typeof found === "function" ? plain(await found(...call)) : plain(await found, name ? [name] : []));
}
fs.writeFileSync(process.argv[2], JSON.stringify({ results, read: [...read] }));
process.exit();
