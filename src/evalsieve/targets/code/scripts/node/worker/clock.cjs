// Measures latency without time spent on loading modules, which code may put off until its first call.
"use strict";

const now = process.hrtime.bigint; // before an application fakes it
let paused = new BigInt64Array(new SharedArrayBuffer(8)); // in nanoseconds; module hooks may have a thread of their own
let [pauses, since] = [0, 0n];

/** Runs `action`, and stops the clock until it has returned or its promise has settled. */
function pausedFor(action) {
  if (!pauses++) since = now();
  const resume = () => --pauses || Atomics.add(paused, 0, now() - since);
  let result;
  try {
    return (result = action());
  } finally {
    if (result instanceof Promise) result.then(resume, resume);
    else resume();
  }
}

module.exports = {
  milliseconds: () => Number(now() - Atomics.load(paused, 0)) / 1e6,
  pausedFor,
  counter: paused,
  useCounter: (shared) => void (paused = shared),
};
