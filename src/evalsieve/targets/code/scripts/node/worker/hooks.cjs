// Module hooks that go in front of the project's loader. They run in this thread or in one of their own.
"use strict";

const { pathToFileURL } = require("node:url");
const { pausedFor, useCounter } = require("./clock.cjs");

const STAND_INS = new Map([["server-only", require.resolve("./server_only.cjs")]]);

exports.STAND_INS = STAND_INS;
exports.initialize = useCounter;
exports.resolve = (specifier, context, next) =>
  STAND_INS.has(specifier)
    ? { url: pathToFileURL(STAND_INS.get(specifier)).href, shortCircuit: true }
    : pausedFor(() => next(specifier, context));
exports.load = (url, context, next) => pausedFor(() => next(url, context));
