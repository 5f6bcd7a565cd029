// What evalsieve and its workers say to each other. evalsieve_worker/protocol.py describes it.
"use strict";

/** The code cannot run as it is set up, which says nothing about its answers. */
class SetupError extends Error {}

module.exports = {
  REPLY: "\x1eevalsieve ",
  RESULT_KEYS: ["output", "tool_calls", "usage", "cost"],
  LOST_FIELDS: "\x1elost",
  IF_UNRECORDED: "\x1eunrecorded",
  NEEDS_FIELDS: { evalsieve: "needs fields" },
  SetupError,
  tooLarge: (bytes) => `an answer's fields are limited to ${bytes >> 20} MB in all. Return less.`,
};
