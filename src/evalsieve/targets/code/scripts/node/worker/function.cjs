// Calls the user's function as a target, a check or a tool.
"use strict";

const { pausedFor } = require("./clock.cjs");
const { hasParameter, nameAmong, parametersOf, watched } = require("./parameters.cjs");
const { NEEDS_FIELDS, SetupError } = require("./protocol.cjs");
const { asResult, readReply } = require("./replies.cjs");
const { describeType } = require("./values.cjs");

const NO_FILES = "it does not take the case's files. Add a parameter after its first, as in `run(input, { files })`.";
const LATE_HISTORY = "it reads `history` only after the first turn. Declare it, as in `run(input, { history })`.";
// On offer to some functions, so that a parameter of this name never gets the whole context instead.
const NAMES = ["vars", "files", "history", "turns", "fields"];

function callable({ value }) {
  if (typeof value === "function") return value;
  throw new SetupError(`it is ${describeType(value)}, not a function.`);
}

/** Calls the export with exactly these arguments. */
const apply = (loaded, args) => Reflect.apply(callable(loaded), loaded.owner, args);

/**
 * Calls it with `first`. A later parameter that is named after a key of `context` gets that value, and a second
 * that is not gets the whole context, unless it has a default of another type. `read` collects what it took.
 * A target's parameters are the application's own: those that show no use for the context get their `ownValue`.
 */
function invoke(loaded, first, context, read, ownValue) {
  const [view, names] = [watched(context, read), [...Object.keys(context), ...NAMES]];
  const [, second = { name: "" }, ...others] = parametersOf(callable(loaded));
  const takesContext = !second.name ||
    ([undefined, "{"].includes(second.fallback) && (!ownValue || usesAsContext(loaded.value, second)));
  const valueOf = (parameter, takesAll) => {
    const name = nameAmong(parameter, names);
    return name ? view[name] : takesAll ? view : ownValue?.(parameter);
  };
  return apply(loaded, [first, valueOf(second, takesContext), ...others.map((each) => valueOf(each, false))]);
}

/** TypeScript's `system?: string` compiles to a plain parameter, and an object in it would displace the default. */
function usesAsContext(target, parameter) {
  if (nameAmong(parameter, ["context", "ctx"])) return true;
  const [name, key] = [`(?<![\\w$.])${parameter.name.replaceAll("$", "\\$")}`, `\\b(${NAMES.join("|")})\\b`];
  return new RegExp(`${name}\\s*(\\??\\.|\\[["'])${key}|\\{[^;=]*${key}[^;]*\\}\\s*=\\s*${name}\\b`).test(String(target));
}

/** Whether it may take the value. Only a call can show that it does. */
function declares(loaded, name) {
  const source = String(callable(loaded));
  return loaded.value.length > 1 || new RegExp(`${name}|\\.\\.\\.|arguments|native code`).test(source) ||
    parametersOf(loaded.value).length > 1;
}

/** Calls a check or a tool: the first of `values` goes by position. */
async function call(loaded, values, files) {
  const [[, first], ...others] = Object.entries(values);
  const [context, read] = [{ ...Object.fromEntries(others), files }, new Set()];
  if ("tool_calls" in context) context.toolCalls = context.tool_calls;
  if ("arguments" in context) context.args = context.arguments; // a module cannot name a parameter `arguments`
  if (context.fields) context.fields = guarded(context.fields);
  const lacksFields = () => context.fields === null && read.has("fields"); // the answer has none on record
  try {
    const result = await invoke(loaded, first, context, read);
    return lacksFields() ? NEEDS_FIELDS : result;
  } catch (error) {
    if (lacksFields()) return NEEDS_FIELDS;
    throw error;
  }
}

/** Returns the fields as a check gets them. Reading one that was lost is an error. */
function guarded({ kept, lost }) {
  for (const [name, why] of Object.entries(lost)) {
    const get = () => {
      throw new Error(`the field \`${name}\` was not kept: ${why}`);
    };
    Object.defineProperty(kept, name, { get });
  }
  return kept;
}

/** Returns the function's reply to each of the case's user turns. Only the last has its fields. */
async function runConversation(loaded, { input, vars, turns, field_bytes: fieldBytes }, files) {
  pausedFor(() => Response); // Node loads `fetch` on first use
  const [replies, read] = [[], new Set()];
  let [history, takesHistory] = [[], false];
  const last = Array.isArray(input) && input.at(-1);
  const has = (name) => hasParameter(callable(loaded), name);
  if (last?.role === "user" && typeof last.content === "string" && has("history") && !has("turns")) {
    [history, input, takesHistory] = [input.slice(0, -1), last.content, true];
  }
  const variableFor = (each) => (each.fallback === undefined ? vars[nameAmong(each, Object.keys(vars))] : undefined);
  for (const turn of [input, ...turns]) {
    const messages = [...history, ...(Array.isArray(turn) ? turn : [{ role: "user", content: turn }])];
    const context = { vars, files: [...files], history: [...history], turns: [...turns] };
    const asked = history.length && !takesHistory ? [...messages] : turn;
    const reply = await readReply(invoke(loaded, asked, context, read, variableFor));
    if (!history.length) takesHistory = read.has("history");
    else if (read.has("history") && !takesHistory) throw new SetupError(LATE_HISTORY);
    replies.push(reply);
    if (!history.length && read.has("turns")) break; // it has held the conversation itself
    history = [...messages, { role: "assistant", content: (typeof reply === "string" ? reply : reply.output) ?? "" }];
  }
  if (files.length && !read.has("files")) throw new SetupError(NO_FILES);
  return replies.map((reply, at) => asResult(reply, at === replies.length - 1 ? fieldBytes : 0));
}

module.exports = { apply, call, declares, runConversation };
