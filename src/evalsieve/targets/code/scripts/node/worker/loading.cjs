// Imports what a reference names.
"use strict";

const { existsSync } = require("node:fs");
const { NEEDS_LOADER, installLine, startLoader } = require("./loaders.cjs");
const { SetupError } = require("./protocol.cjs");

const CANNOT_READ = /^ERR_(UNKNOWN_FILE_EXTENSION|UNSUPPORTED_(TYPESCRIPT_SYNTAX|NODE_MODULES_TYPE_STRIPPING))$/;
const CANNOT_FIND = /^(ERR_)?(MODULE_NOT_FOUND|UNSUPPORTED_DIR_IMPORT)$/;

/** Returns the export's `value`, and the `owner` that is `this` when it is called. */
async function loadExport(file, name) {
  if (!existsSync(file)) throw new SetupError(`there is no file ${file}.`);
  void new Response(); // Node loads `fetch` on first use, which would count as the first sample's latency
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
    const isTypeScript = NEEDS_LOADER.test(file);
    const cannotRead = CANNOT_READ.test(error?.code) || (isTypeScript && error instanceof SyntaxError && !error.code);
    if (name === "tsx" || !((cannotRead && !name) || (isTypeScript && CANNOT_FIND.test(error?.code)))) throw error;
    const advice = cannotRead
      ? `Node ${process.versions.node} cannot load this without a TypeScript loader`
      : "If that path needs tsconfig.json or has no extension, use tsx";
    const message = `${error.message.split("\n")[0].replace(/\.$/, "")}. ${advice}: \`${installLine(file)}\`.`;
    throw new SetupError(message, { cause: error });
  }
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
