// Imports what a reference names.
"use strict";

const { existsSync } = require("node:fs");
const { isUnresolved } = require("./errors.cjs");
const { NEEDS_LOADER, installLine, startLoader } = require("./loaders.cjs");
const { SetupError } = require("./protocol.cjs");

const CANNOT_READ = /^ERR_UNSUPPORTED_(TYPESCRIPT_SYNTAX|NODE_MODULES_TYPE_STRIPPING)|extension "\.([cm]?ts|[jt]sx)"/;

/** Returns the export's `value`, and the `owner` that is `this` when it is called. */
async function loadExport(file, name) {
  if (!existsSync(file)) throw new SetupError(`there is no file ${file}.`);
  const [first, ...others] = name.split(".");
  let owner = exportsWith(await importModule(file), first);
  let value = owner[first];
  for (const member of others) [owner, value] = [value, value?.[member]];
  if (value !== undefined) return { value, owner };
  const names = Object.keys(owner ?? {}).filter((each) => !/^(__esModule|module\.exports)$/.test(each));
  throw new SetupError(`${file} has no export \`${name}\`. It has: ${names.join(", ") || "none"}.`);
}

async function importModule(file) {
  const { load, name } = await startLoader(file);
  try {
    return await load(file);
  } catch (error) {
    const advice = name !== "tsx" && adviceOn(error, file, name);
    if (!advice) throw error;
    const said = error.message.split("\n")[0].replace(/\.$/, "");
    throw new SetupError(`${said}. ${advice}: \`${installLine(file)}\`.`, { cause: error });
  }
}

/** Returns why tsx may load what Node or another loader could not, if it may. */
function adviceOn(error, file, loader) {
  const isTypeScript = NEEDS_LOADER.test(file);
  const isReadAsJavaScript = isTypeScript && error instanceof SyntaxError && !process.features.typescript;
  if (!loader && (CANNOT_READ.test(`${error?.code} ${error?.message}`) || isReadAsJavaScript)) {
    return `Node ${process.versions.node} cannot load this without a TypeScript loader`;
  }
  if (!loader && isTypeScript && /does not provide an export named/.test(error?.message)) {
    return "If that is a type, Node needs `import type` for it, or else tsx";
  }
  if (error?.code === "ERR_UNKNOWN_FILE_EXTENSION") return false; // such as Markdown, which only a bundler imports
  const mayBeBundled = isTypeScript || (file.endsWith(".js") && !/ '@?\w/.test(error?.message)); // and names no package
  return mayBeBundled && isUnresolved(error) && "If the import is right, but needs tsconfig's `paths` or has no extension, add tsx";
}

/** Returns the object that holds an export. Those of CommonJS, compiled from ESM or not, are under `default`. */
function exportsWith(module, name) {
  const inner = module?.default;
  if (name !== "default") {
    const isInner = name in Object(inner) && (!(name in module) || inner[name] === module[name]);
    return isInner ? inner : module;
  }
  if (inner?.__esModule) return inner;
  const isNamespace = module?.__esModule || module?.[Symbol.toStringTag] === "Module";
  return isNamespace || inner !== undefined ? module : { default: module };
}

module.exports = { loadExport };
