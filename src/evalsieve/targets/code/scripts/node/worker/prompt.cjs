// Evaluates a prompt that a module exports. It returns what evalsieve_worker/prompt.py does.
"use strict";

const { apply } = require("./function.cjs");
const { nameAmong, parametersOf } = require("./parameters.cjs");

const ROLES = { human: "user", ai: "assistant" };
const ASKED_BY_THE_RUNTIME = ["then", "toJSON"];

const isTemplate = (value) => typeof value?.formatPromptValue === "function"; // LangChain's
const isMethod = (name) => typeof (""[name] ?? [][name]) === "function";
const gapsIn = (value) => JSON.stringify(value).split(/undefined|NaN/).length - 1;

/** `cause` may have nothing to do with the variable, so it is shown too. */
function noValue(name, cause) {
  const lack = `the case has no value for \`${name}\`. Add it to the case's \`vars\`.`;
  return new Error(cause ? `${cause.message}; ${lack}` : lack, { cause });
}

async function evaluatePrompt(loaded, { variables }) {
  const prompt = await loaded.value;
  const isConstant = typeof prompt !== "function" && !isTemplate(prompt);
  if (!variables) {
    if (isConstant) return { constant: plain(prompt) };
    return { parameters: prompt.inputVariables ?? parametersOf(prompt).map(({ name }) => name).filter(Boolean) };
  }
  const { value, read, missing } = await build(loaded, prompt, variables);
  // A variable may be optional, so one that is missing is an error only where it shows. Null would show differently.
  for (const name of gapsIn(value) ? missing : []) {
    const withNull = { named: { ...variables.named, [name]: null }, all: { ...variables.all, [name]: null } };
    const other = await build(loaded, prompt, withNull).catch(() => ({ value }));
    if (gapsIn(other.value) < gapsIn(value)) throw noValue(name);
  }
  return { value, read: [...read] };
}

/** Returns the prompt's `value`, and the names of the variables that were `read` or `missing`. */
async function build(loaded, prompt, variables, offersAll = true) {
  const use = { read: new Set(), missing: new Set(), isObject: false };
  const all = watchedVariables(variables.all, use);
  const parameters = isTemplate(prompt) ? [] : parametersOf(prompt);
  // One parameter that names no variable is either all of them, or an optional one. Only its use can tell.
  const isInDoubt = offersAll && parameters.length === 1 && isUnknown(parameters[0], variables.named);
  const passed = isInDoubt || !parameters.length ? [all] : parameters.map((each) => argumentFor(each, variables.named, all, use));
  try {
    let value = isTemplate(prompt) ? prompt : await apply(loaded, passed);
    if (isInDoubt && !use.isObject) return build(loaded, prompt, variables, false);
    if (isTemplate(value)) value = await fill(value, { ...variables.named }, all);
    return { ...use, value: plain(value) ?? null };
  } catch (error) {
    const last = [...use.missing].at(-1);
    if (isInDoubt && (!use.isObject || isMethod(last))) return build(loaded, prompt, variables, false);
    throw last && error instanceof TypeError ? noValue(last, error) : error;
  }
}

/** Returns all of a case's variables as one argument, which notes in `use` what is asked of it. */
function watchedVariables(values, use) {
  return new Proxy(values, {
    has: (_, name) => ((use.isObject = true), name in values),
    ownKeys: () => ((use.isObject = true), Reflect.ownKeys(values)),
    get(_, asked) {
      if (asked === Symbol.toPrimitive) throw new TypeError("an object with all of the case's variables was used as text.");
      if (typeof asked !== "string" || ASKED_BY_THE_RUNTIME.includes(asked)) return values[asked];
      const name = asked === "question" && !("question" in values) && "input" in values ? "input" : asked;
      use.isObject = true;
      (name in values ? use.read : use.missing).add(name);
      return values[name];
    },
  });
}

const takesAll = ({ name }) => !name || ["vars", "variables"].includes(name);
const isUnknown = (parameter, named) =>
  !takesAll(parameter) && !nameAmong(parameter, Object.keys(named)) && [undefined, "{"].includes(parameter.fallback);

function argumentFor(parameter, named, all, use) {
  const given = nameAmong(parameter, Object.keys(named));
  if (given) return named[given];
  if (takesAll(parameter)) return all;
  if (parameter.fallback === undefined) use.missing.add(parameter.name);
  return undefined;
}

/** Fills a LangChain template. A placeholder for messages may be optional. */
function fill(template, values, all) {
  const optional = (template.promptMessages ?? []).filter((each) => each.optional).map((each) => each.variableName);
  for (const name of template.inputVariables) {
    values[name] ??= all[name] ?? (optional.includes(name) ? [] : undefined);
    if (values[name] === undefined) throw noValue(name);
  }
  return template.formatPromptValue(values);
}

/** Turns LangChain's prompt values and messages, and the AI SDK's `{ system, prompt, messages }`, into messages. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || !value) return value;
  if (value.toChatMessages) return value.messages ? plain(value.messages) : value.value;
  if (value._getType) return fromLangChain(value);
  const { instructions, system = instructions, prompt, messages = [], ...others } = value;
  if (Object.keys(others).length) return value;
  const asMessages = (role, content) => (typeof content === "string" ? [{ role, content }] : (content ?? []));
  return [asMessages("system", system), asMessages("user", prompt), messages].flat();
}

function fromLangChain(message) {
  const calls = (message.tool_calls ?? []).map(({ id, name, args }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  return {
    role: message.role ?? ROLES[message._getType()] ?? message._getType(),
    content: message.content,
    tool_calls: calls.length ? calls : undefined,
    tool_call_id: message.tool_call_id,
  };
}

module.exports = { evaluatePrompt };
