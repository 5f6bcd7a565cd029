// Logs that a Node process of a target starts a program whose reads cannot be seen.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { before, emit } = require("./events.cjs");

const SHELL = /(^|\/)(ba|da|z)?sh$/;
const NODE = /(^|\/)node(js)?$/;
const NODE_SCRIPT = /^#!.*\bnode\b|^\s*exec\s+\S*node"?\s/m; // or a package manager's wrapper of one
const READS_NOTHING = /^(cd|echo|exit|export|mkdir|rm|set|true)$/;

/** Returns the programs that a shell line runs, or null if the shell may read a file or run others too. */
function programsIn(line) {
  const active = line.replace(/"[^"]*"|'[^']*'/g, (quoted) => (quoted[0] === '"' ? quoted.replace(/[<*]/g, "") : ""));
  if (/[`<*]|\$\(/.test(active)) return null;
  const steps = line.replace(/\d?>&\d/g, "").match(/("[^"]*"|'[^']*'|[^&|;\n])+/g) ?? [];
  const words = steps.map((step) => step.match(/("[^"]*"|'[^']*'|\S)+/g) ?? []);
  return words.flatMap((each) => each.find((word) => !/^(\w+=|exec$|env$)/.test(word))?.replace(/["']/g, "") ?? []);
}

function runsOnNode(program, cwd, env) {
  if (NODE.test(program) || program === process.execPath) return true;
  const folders = program.includes(path.sep) ? [""] : (env.PATH ?? "").split(path.delimiter);
  const file = folders.map((folder) => path.resolve(cwd, folder, program)).find(fs.existsSync);
  if (!file) return false;
  const [descriptor, start] = [fs.openSync(file), Buffer.alloc(8192)];
  try {
    return NODE_SCRIPT.test(start.toString("latin1", 0, fs.readSync(descriptor, start, 0, start.length, 0)));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Whether all that it runs is Node, with these hooks. `node_wrapper.py` puts them back into NODE_OPTIONS. */
function isTraced(file, args, cwd, env) {
  if (/esbuild/.test(file) && args[0]?.startsWith("--service=")) return true; // a loader such as tsx hands it source
  const isWrapped = env.PATH?.includes("evalsieve-node-") && file !== process.execPath;
  if (!env.EVALSIEVE_READS || !(isWrapped || env.NODE_OPTIONS?.includes(__dirname))) return false;
  const programs = SHELL.test(file) && args[0] === "-c" ? programsIn(args[1]) : [file];
  return Boolean(programs?.every((each) => READS_NOTHING.test(each) || runsOnNode(each, cwd, env)));
}

function observe(file, args, { cwd, env = process.env, shell } = {}) {
  const folder = path.resolve(String(cwd ?? ""));
  if (shell) [file, args] = ["sh", ["-c", [file, ...args].join(" ")]];
  if (!isTraced(file, args, folder, env)) emit("spawn", "");
}

exports.watch = () => {
  for (const method of ["spawnSync", "execFileSync"]) {
    before(childProcess, method, (file, args, options) =>
      Array.isArray(args) ? observe(file, args, options) : observe(file, [], args ?? options),
    );
  }
  before(childProcess, "execSync", (line, options) => observe(line, [], { ...options, shell: true }));
  before(childProcess.ChildProcess.prototype, "spawn", ({ file, args, cwd, envPairs }) => {
    const env = Object.fromEntries(envPairs.map((pair) => pair.split(/=(.*)/s)));
    observe(file, args.slice(1), { cwd, env });
  });
  syncBuiltinESMExports();
};
