// The writing end of an `EventLog`.
"use strict";

const { constants, openSync, writeSync } = require("node:fs");

const descriptors = new Map(); // by path

/** Writes one line at once, so that those of several processes never mix. */
exports.append = (path, event) => {
  try {
    if (!descriptors.has(path)) descriptors.set(path, openSync(path, constants.O_WRONLY | constants.O_APPEND));
  } catch (error) {
    if (error.code === "ENOENT") return; // the sample is over, and this process outlived it
    throw error;
  }
  writeSync(descriptors.get(path), JSON.stringify(event) + "\n");
};
