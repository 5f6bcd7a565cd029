// Describes an error of the user's code for a reply.
"use strict";

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");
const { SetupError } = require("./protocol.cjs");

const copy = process.env.EVALSIEVE_COPY;
const FRAMES = 4;
const UNRESOLVED =
  /^(ERR_)?(MODULE_NOT_FOUND|UNKNOWN_FILE_EXTENSION|UNSUPPORTED_DIR_IMPORT|PACKAGE_PATH_NOT_EXPORTED|PACKAGE_IMPORT_NOT_DEFINED)$/;
const FRAME = /^\s*(?:at (?:async )?(?:(.+?) \()?)?((?:file:\/\/)?\/.+?)(?:\?[^:]*)?:(\d+)(?::\d+)?\)?(?:: ERROR.*)?$/;

const isUnresolved = (error) => UNRESOLVED.test(error?.code) || /^Cannot find (module|package) '/.test(error?.message);
const isUsers = (file) => file.startsWith(copy) && !file.slice(copy.length).includes("node_modules");
const asPath = (place) => (place.startsWith("file:") ? fileURLToPath(place) : place);

/** Returns the error's text, and its last few stack frames in the repository's own files. */
function describe(error, entry) {
  const chain = [...causesOf(error)];
  const unresolved = chain.filter(isUnresolved).at(-1);
  const frames = [unresolved ? importFrames(unresolved, entry) : [], ...chain.map(framesOf)].find((each) => each.length);
  const text = error instanceof SetupError ? error.message : headline(error).replace(/\nRequire stack:[^]*/, "");
  return {
    error: text,
    trace: (frames ?? []).slice(0, FRAMES).reverse().map(withSource).join("\n"),
    causes: chain.map((each) => `${headline(each).slice(0, 1000)}\n  status: ${statusOf(each)}`).join("\n"),
    ...((error instanceof SetupError || isUnresolved(error)) && { kind: "setup" }),
  };
}

/** The SDKs' errors have the name `Error`, and tell their kind by their class. */
function headline(error) {
  if (typeof error?.message !== "string") return typeof error === "string" ? error : inspect(error);
  const name = error.name && error.name !== "Error" ? error.name : error.constructor?.name;
  return `${name}: ${error.message}`;
}

const statusOf = (error) => error.status ?? error.statusCode ?? error.$metadata?.httpStatusCode ?? error.code;

function* causesOf(error, depth = 0) {
  if (error === undefined || error === null || depth >= 2 * FRAMES) return;
  yield error;
  const several = Array.isArray(error.errors) ? error.errors.slice(-FRAMES) : [];
  for (const cause of [error.cause, ...several]) yield* causesOf(cause, depth + 1);
}

/** Also finds the places that a syntax error names above its stack. */
function framesOf(error) {
  const found = String(error.stack).split("\n").map((line) => FRAME.exec(line)).filter(Boolean);
  const frames = found.map(([, name, place, line]) => ({ name, file: asPath(place), line: Number(line) }));
  return frames.filter(({ file }) => isUsers(file));
}

/** Node names the importing file at most, so the line is found by the last part of what it looked for. */
function importFrames(error, entry) {
  const importer = /imported from (\S.*?)(\n|$)/.exec(error.message)?.[1] ?? error.requireStack?.[0] ?? entry;
  const wanted = (/extension ".*" for (.+)/.exec(error.message) ?? /['"](.+?)['"]/.exec(error.message))?.[1] ?? "";
  const [file, stem] = [asPath(importer), path.parse(wanted).name];
  const lines = isUsers(file) ? linesOf(file) : [];
  for (const name of [wanted, stem]) {
    const isNamed = (line) => [...line.matchAll(/\b(?:from|import|require)\s*\(?\s*['"`](.+?)['"`]/g)].some(
      ([, specifier]) => specifier === name || specifier.startsWith(`${name}/`) || path.parse(specifier).name === name,
    );
    if (lines.some(isNamed)) return [{ file, line: lines.findIndex(isNamed) + 1 }];
  }
  return [];
}

function linesOf(file) {
  try {
    return readFileSync(file, "utf8").split("\n");
  } catch {
    return [];
  }
}

function withSource({ name, file, line }) {
  return `  ${file}:${line}${name ? ` in ${name.replace(/^(Module|Object)\./, "")}` : ""}: ${(linesOf(file)[line - 1] ?? "").trim().slice(0, 200)}`;
}

module.exports = { describe, isUnresolved };
