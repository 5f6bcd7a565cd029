// Logs what a Node process of a target loads.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { before, emit } = require("./events.cjs");

const { EVALSIEVE_COPY: copy, EVALSIEVE_CHECKOUT: checkout } = process.env;
const MODULES = `${path.sep}node_modules${path.sep}`;
const ENV_LOADER = /node_modules.(dotenv|@dotenvx|env-cmd)/;
const MODULE_LOADER = /node_modules.(tsx|jiti|ts-node|tsconfig-paths)[\\/]|node:internal.modules.package_json_reader/;
const CALLS = {
  read: ["readFileUtf8", "copyFile", "cpSyncOverrideFile", "internalModuleReadJSON"],
  list: ["readdir", "readdirRecursive"],
  look: ["stat", "access", "existsSync", "internalModuleStat"],
};

const injected = new Set(JSON.parse(process.env.EVALSIEVE_INJECTED ?? "[]"));
const packageRoots = new Map();
const started = Date.now();

function note(kind, file) {
  const absolute = path.resolve(String(file).replace(/^\\\\\?\\/, ""));
  const at = absolute.lastIndexOf(MODULES);
  if (at >= 0) return noteInPackage(kind, absolute, at + MODULES.length);
  const isOurs = [copy, checkout].some((root) => (absolute + path.sep).startsWith(root + path.sep));
  if (isOurs && kind === "read" && path.basename(absolute) === "package.json" && isCalledByLoader()) emit("resolve", absolute);
  else if (isOurs || path.basename(absolute).includes(".env")) emit(kind, absolute);
  else if (kind === "read" && ENV_LOADER.test(new Error().stack)) emit("env file", absolute);
  else if (kind === "write") emit("outside write", absolute);
  else if (kind === "read" && isCalledByOwnCode()) noteOutsideRead(absolute);
}

const noteAppend = (file) => emit("outside change", path.resolve(String(file)));

function noteOutsideRead(file) {
  const found = fs.existsSync(file) && fs.statSync(file, { throwIfNoEntry: false });
  if (!found) return emit("outside write", file);
  if (found.isDirectory()) return;
  if (found.ctimeMs >= started) emit("outside change", file);
  emit("outside read", file);
}

/** A library's files, such as a model's weights, are not made from the repository. */
function isCalledByOwnCode() {
  const frame = caller() ?? "";
  return [copy, pathToFileURL(copy).href].some((root) => frame.includes(root)) && !frame.includes(MODULES);
}

const isCalledByLoader = () => MODULE_LOADER.test(caller());

/** Returns the stack frame that called `fs`. */
const caller = () => stack().find((frame) => !frame.includes(__dirname) && !/node:(internal.)?fs|<anonymous>\)/.test(frame));

function stack() {
  const limit = Error.stackTraceLimit;
  Reflect.set(Error, "stackTraceLimit", 20);
  const frames = String(new Error().stack).split("\n").slice(1);
  Reflect.set(Error, "stackTraceLimit", limit);
  return frames;
}

/** A workspace package is a link from node_modules to the repository's own files, or is injected as a copy of them. */
function noteInPackage(kind, absolute, start) {
  const parts = absolute.slice(start).split(path.sep);
  const name = parts.slice(0, parts[0].startsWith("@") ? 2 : 1).join("/");
  const root = absolute.slice(0, start + name.length);
  if (!packageRoots.has(root)) packageRoots.set(root, fs.existsSync(root) ? fs.realpathSync(root) : root);
  const real = packageRoots.get(root);
  if (!real.includes(MODULES)) return note(kind, real + absolute.slice(root.length));
  if (injected.has(real)) return emit(kind, real + absolute.slice(root.length));
  if (kind === "read") emit("installed file", absolute);
  if (name.startsWith(".")) return;
  emit("package", `node:${name}`);
  if (kind === "read") emit("installed", real.slice(0, real.indexOf(MODULES) + MODULES.length - 1));
}

function noteOpen(file, flags) {
  const { O_TRUNC, O_EXCL, O_WRONLY } = fs.constants;
  if (flags & (O_TRUNC | O_EXCL)) note("write", file);
  else if (flags & O_WRONLY) noteAppend(file);
  else note("read", file);
}

const isPath = (value) => typeof value === "string" || value instanceof Uint8Array;

/** Watches the binding below `fs`, since the module loaders and `fs/promises` go straight to it. */
function watchFiles() {
  const quiet = process.noDeprecation;
  Reflect.set(process, "noDeprecation", true);
  const binding = process.binding("fs");
  Reflect.set(process, "noDeprecation", quiet);
  for (const method of ["open", "openFileHandle"]) before(binding, method, noteOpen);
  before(binding, "writeFileUtf8", (file, _, flags) => isPath(file) && noteOpen(file, flags));
  for (const [kind, methods] of Object.entries(CALLS)) {
    const observe = (...args) => args.slice(0, 2).some((each) => isPath(each) && (note(kind, each), true));
    for (const method of methods) before(binding, method, observe);
  }
  before(binding, "rename", (_, to) => emit("outside write", path.resolve(String(to))));
  before(binding, "mkdtemp", (prefix) => emit("temporary", path.resolve(String(prefix).replace(/X{6}$/, ""))));
  before(binding, "cpSyncCopyDir", () => emit("spawn", "")); // native code reads the files, as another program would
  watchJobs(binding);
}

/** In Node 26, an asynchronous read, write or copy is one native job. A job does not show its flags. */
function watchJobs(binding) {
  const beforeJob = (name, observe) => binding[name] && before(binding[name].prototype, "run", observe);
  beforeJob("ReadFileJob", (file) => note("read", file));
  beforeJob("WriteFileJob", (file) => (stack().some((frame) => frame.includes("appendFile")) ? noteAppend(file) : note("write", file)));
  beforeJob("CpDirJob", () => emit("spawn", ""));
}

/** Node reads these natively, and they may have any name. */
function watchEnvFiles() {
  const noteEnvFile = (file = ".env") => {
    const absolute = file instanceof URL ? fileURLToPath(file) : path.resolve(String(file));
    emit("env file", absolute);
    note("read", absolute);
  };
  before(process, "loadEnvFile", noteEnvFile);
  for (const option of process.execArgv.join("\0").matchAll(/--env-file(?:-if-exists)?[=\0]([^\0]+)/g)) {
    noteEnvFile(option[1]);
  }
}

/** A copy of the whole environment, as for a child process, reads no variable in particular. */
function watchVariables() {
  let copying = new Set();
  process.env = new Proxy(process.env, {
    ownKeys: (env) => [...(copying = new Set(Reflect.ownKeys(env)))],
    set: (env, name, value) => Reflect.set(env, name, value),
    get(env, name) {
      if (typeof name === "string" && !copying.delete(name)) emit("variable", name);
      return env[name];
    },
  });
}

function watchConnections() {
  before(net.Socket.prototype, "connect", (first) => {
    const options = Array.isArray(first) ? first[0] : first;
    if (typeof options === "number" || options?.port) emit("online", "");
  });
}

function watch() {
  emit("start", "node");
  watchFiles();
  watchEnvFiles();
  watchConnections();
  before(process, "dlopen", () => emit("native", ""));
  if (process.env.EVALSIEVE_WATCH_VARIABLES) watchVariables();
}

module.exports = { watch };
