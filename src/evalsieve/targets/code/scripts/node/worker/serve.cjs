// The Node worker's main loop. Requests come on descriptor 3, and replies go to 4.
"use strict";

const { writeSync } = require("node:fs");
const { Socket } = require("node:net");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { protectCheckout } = require("./checkout.cjs");
const clock = require("./clock.cjs");
const { describe } = require("./errors.cjs");
const { call, declares, runConversation } = require("./function.cjs");
const { loadExport } = require("./loading.cjs");
const { evaluatePrompt } = require("./prompt.cjs");
const { REPLY } = require("./protocol.cjs");
const { encode } = require("./values.cjs");

// Each gets what `loadExport` returned, the request's argument, and the paths of the case's files.
const METHODS = { call, declares, run_conversation: runConversation, evaluate_prompt: evaluatePrompt };

const [file, name] = process.argv.splice(2);
let loaded;
let isAsked = false;

function send(text) {
  if (!isAsked) return;
  isAsked = false;
  const line = Buffer.from(`\n${REPLY}${text}\n`);
  for (let at = 0; at < line.length; ) at += writeSync(4, line, at);
}

async function answer({ method, argument, files }) {
  isAsked = true;
  let reply;
  try {
    loaded ??= await loadExport(file, name);
    const started = clock.milliseconds();
    const value = method && (await METHODS[method](loaded, argument, files));
    reply = encode({ value: value ?? null, ms: Math.round((clock.milliseconds() - started) * 10) / 10 });
  } catch (error) {
    const described = describe(error, file);
    if (!loaded && error instanceof SyntaxError && !described.trace) return crashWith(error);
    reply = encode(described);
  }
  await nextTurn(); // Node reports a rejection that nothing handled only after the microtasks
  send(reply);
}

/** Node shows the place of a module's syntax error only when the process dies of it. */
function crashWith(error) {
  isAsked = false;
  for (const event of ["uncaughtException", "unhandledRejection"]) process.removeAllListeners(event);
  throw error;
}

/** What would end the application fails the call that is running. Between calls, nothing depends on it. */
function watchStrayErrors() {
  const fail = (error, what) => {
    const described = describe(error, file);
    send(encode(loaded ? { ...described, kind: "stray", error: what + described.error } : described));
  };
  process.on("uncaughtException", (error, origin) => {
    if (process.listenerCount("uncaughtException") > 1) return; // the application deals with it
    fail(error, origin === "unhandledRejection" ? "nothing handled a rejected promise: " : "nothing caught ");
  });
  process.on("exit", (status) => {
    fail(new Error(`it called process.exit(${status}).`), "");
  });
}

function serve() {
  let pieces = [];
  const requests = new Socket({ fd: 3, writable: false }).setEncoding("utf8");
  requests.on("data", (piece) => {
    pieces.push(piece);
    if (!piece.endsWith("\n")) return; // there is one request at a time
    const request = JSON.parse(pieces.join(""));
    pieces = [];
    answer(request);
  });
  requests.on("close", () => process.exit());
}

Error.stackTraceLimit = 50; // an SDK's own frames come before the user's
protectCheckout();
watchStrayErrors();
serve();
