// Chooses how to import a file: with the project's own TypeScript loader, or else with Node alone.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const clock = require("./clock.cjs");
const hooks = require("./hooks.cjs");

const copy = process.env.EVALSIEVE_COPY;
const NEEDS_LOADER = /\.([cm]?ts|[jt]sx)$/;
// Other hooks, such as OpenTelemetry's `register`, compile nothing.
const GIVEN_LOADER = /[\s=/@](tsx|jiti|tsimp|ts-node|swc-node|oxc-node|esbuild[\w-]*|babel\/register)(\/[\w./-]+)?"?(\s|$)/;
const CLASHES_WITH_COMMONJS = [5095, 5109, 5110]; // TypeScript's errors about `moduleResolution`
const INSTALLERS = { "pnpm-lock.yaml": "pnpm add -D", "yarn.lock": "yarn add -D", "bun.lock": "bun add -D" };

const importFile = (file) => import(pathToFileURL(file).href);

/** Returns the file of that name in the nearest folder of the repository at or above `folder`. */
function nearest(folder, name) {
  for (let at = folder; at.startsWith(copy); at = path.dirname(at)) {
    if (fs.existsSync(path.join(at, name))) return path.join(at, name);
  }
  return undefined;
}

/** Returns a package's file as the code or the config's folder sees it, if it is installed. */
function installed(request, file) {
  for (const from of [file, path.resolve("package.json")]) {
    try {
      return Module.createRequire(from).resolve(request);
    } catch {
      continue;
    }
  }
  return undefined;
}

async function withTsx(found, file, tsconfig) {
  if (tsconfig) process.env.TSX_TSCONFIG_PATH ??= tsconfig; // it would take the working folder's
  await importFile(found);
  return importFile;
}

function withTsNode(found, file, tsconfig) {
  if (tsconfig) process.env.TS_NODE_PROJECT ??= tsconfig;
  process.env.TS_NODE_TRANSPILE_ONLY ??= "true"; // checking types would read, and so depend on, every file
  const manifest = nearest(path.dirname(file), "package.json");
  const isModule = /\.m[jt]s$/.test(file) || (!/\.c[jt]s$/.test(file) && manifest && require(manifest).type === "module");
  if (isModule) {
    Module.register(pathToFileURL(installed("ts-node/esm", file)));
    return importFile;
  }
  const moduleTypes = { [`${copy}/**`]: "cjs" }; // a tsconfig.json that is written for a bundler asks for ESM
  require(found).register({ experimentalResolver: true, moduleTypes, ignoreDiagnostics: CLASHES_WITH_COMMONJS });
  const paths = tsconfig && installed("tsconfig-paths/register", file);
  if (paths) require(paths);
  return require;
}

function withJiti(found, file, tsconfig) {
  const cache = path.join(path.dirname(copy), "jiti"); // its default is in the user's node_modules
  const alias = Object.fromEntries(hooks.STAND_INS);
  const options = { alias, cache, fsCache: cache, interopDefault: false, jsx: true, tsconfigPaths: tsconfig };
  const extensions = [".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".jsx", ".json"];
  const jiti = require(found)(file, { ...options, extensions });
  return (each) => (jiti.import ? jiti.import(each, {}) : jiti(each));
}

// The first that is installed applies. tsx also serves JavaScript, which may import TypeScript or use `paths`.
const LOADERS = [
  { name: "tsx", start: withTsx, isForJavaScriptToo: true },
  { name: "ts-node", start: withTsNode },
  { name: "jiti", start: withJiti },
];

function addHooks() {
  const { _load: load, _resolveFilename: resolveFilename } = Module;
  Module._resolveFilename = function (request, ...others) {
    return hooks.STAND_INS.get(request) ?? resolveFilename.call(this, request, ...others);
  };
  Module._load = function (...parameters) {
    return clock.pausedFor(() => load.apply(this, parameters));
  };
  // Before Node 25, hooks in this thread fail on CommonJS when a loader has hooks in another.
  if (parseInt(process.versions.node) >= 25) Module.registerHooks({ resolve: hooks.resolve, load: hooks.load });
  else Module.register?.(pathToFileURL(require.resolve("./hooks.cjs")), { data: clock.counter });
}

/** Returns the function that imports the file, and the loader's name if there is one. */
async function startLoader(file) {
  process.setSourceMapsEnabled(true);
  let loader = { load: importFile, name: GIVEN_LOADER.test(process.env.NODE_OPTIONS ?? "") && "NODE_OPTIONS" };
  for (const { name, start, isForJavaScriptToo } of LOADERS) {
    const found = !loader.name && (isForJavaScriptToo || NEEDS_LOADER.test(file)) && installed(name, file);
    if (found) loader = { name, load: await start(found, file, nearest(path.dirname(file), "tsconfig.json")) };
  }
  addHooks();
  return loader;
}

/** Returns the command that gives the file's project a loader. */
function installLine(file) {
  const lock = Object.keys(INSTALLERS).find((name) => nearest(path.dirname(file), name));
  return `${INSTALLERS[lock] ?? "npm install -D"} tsx`;
}

module.exports = { NEEDS_LOADER, installLine, startLoader };
