// Turns what the user's code returns into JSON.
"use strict";

const { stringify } = JSON;
const ESCAPE = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g; // half of a surrogate pair, as `slice` can leave, is not UTF-8

function describeType(value) {
  if (value === null || value === undefined) return String(value);
  return `a value of type ${typeof value === "object" ? (value.constructor?.name ?? "object") : typeof value}`;
}

/** Refuses what JSON.stringify would quietly turn into something else. In a field, NaN becomes null. */
function encode(whole, { isField = false } = {}) {
  const text = stringify(whole, (key, value) => {
    if (typeof value === "number" && !Number.isFinite(value) && !isField) {
      throw new RangeError("it returned NaN or Infinity. Return a finite number, such as 0.");
    }
    if (value instanceof Promise || (typeof value === "function" && ["", "value"].includes(key))) {
      throw new TypeError(`the result holds ${value instanceof Promise ? "a promise: add `await`" : "a function"}`);
    }
    if (typeof value === "bigint") return Number(value);
    if (value instanceof Map) return Object.fromEntries(value);
    return value instanceof Set || ArrayBuffer.isView(value) ? Array.from(value) : value;
  });
  return text.replace(ESCAPE, (found) => (found.length > 2 ? "\ufffd" : found));
}

module.exports = { describeType, encode };
