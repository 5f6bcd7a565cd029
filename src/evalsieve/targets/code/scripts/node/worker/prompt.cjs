// Evaluates a prompt that a module exports. It returns what evalsieve_worker/prompt.py does.
"use strict";

const { apply } = require("./function.cjs");
const { nameAmong, parametersOf } = require("./parameters.cjs");

const ROLES = { human: "user", ai: "assistant" };
const ASKED_BY_THE_RUNTIME = ["then", "toJSON"];

const isTemplate = (value) => typeof value?.formatPromptValue === "function"; // LangChain's
const noValue = (name, cause) => new Error(`the case has no value for \`${name}\`. Add it to the case's \`vars\`.`, { cause });

async function evaluatePrompt(loaded, { variables }) {
  const prompt = await loaded.value;
  const isConstant = typeof prompt !== "function" && !isTemplate(prompt);
  if (!variables) {
    if (isConstant) return { constant: plain(prompt) };
    return { parameters: prompt.inputVariables ?? parametersOf(prompt).map(({ name }) => name).filter(Boolean) };
  }
  const [read, missing] = [new Set(), new Set()];
  const all = watchedVariables(variables.all, read, missing);
  let value;
  try {
    value = isTemplate(prompt) ? prompt : await apply(loaded, argumentsFor(prompt, variables.named, all));
    if (isTemplate(value)) value = await fill(value, { ...variables.named }, all);
  } catch (error) {
    throw missing.size && error instanceof TypeError ? noValue([...missing].at(-1), error) : error;
  }
  // A variable may be optional, so one that is missing is an error only where it shows.
  const shows = (each) => /undefined|NaN/.test(JSON.stringify(each));
  if (missing.size && shows(value) && !shows(variables.all)) throw noValue([...missing].join("` or `"));
  return { value: plain(value) ?? null, read: [...read] };
}

/** Returns all of a case's variables as one argument, which notes those that are read. */
function watchedVariables(values, read, missing) {
  return new Proxy(values, {
    get(_, asked) {
      if (typeof asked !== "string") return values[asked];
      const name = asked === "question" && !("question" in values) && "input" in values ? "input" : asked;
      if (name in values) read.add(name);
      else if (!ASKED_BY_THE_RUNTIME.includes(name)) missing.add(name);
      return values[name];
    },
  });
}

/** Passes variables by name. A pattern, or one parameter that names none of them, gets them all. */
function argumentsFor(prompt, named, all) {
  const parameters = parametersOf(prompt);
  if (!parameters.length) return [all]; // it may be bound or wrapped
  return parameters.map((parameter) => {
    const [name, given] = [parameter.name, nameAmong(parameter, Object.keys(named))];
    if (given) return named[given];
    const isAlone = parameters.length === 1 && [undefined, "{"].includes(parameter.fallback);
    if (!name || ["vars", "variables"].includes(name)) return all;
    if (isAlone) return new Proxy(all, { get: (_, key) => (key === Symbol.toPrimitive ? refuse(name) : all[key]) });
    return parameter.fallback === undefined ? refuse(name) : undefined;
  });
}

function refuse(name) {
  throw noValue(name);
}

function fill(template, values, all) {
  for (const name of template.inputVariables) values[name] ??= all[name] ?? refuse(name);
  return template.formatPromptValue(values);
}

/** Turns LangChain's prompt values and messages, and the AI SDK's `{ system, prompt, messages }`, into messages. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || !value) return value;
  if (value.toChatMessages) return value.messages ? plain(value.messages) : value.value;
  if (value._getType) return { role: value.role ?? ROLES[value._getType()] ?? value._getType(), content: value.content };
  const { system, prompt, messages = [], ...others } = value;
  if (Object.keys(others).length) return value;
  const asMessages = (role, content) => (typeof content === "string" ? [{ role, content }] : (content ?? []));
  return [asMessages("system", system), asMessages("user", prompt), messages].flat();
}

module.exports = { evaluatePrompt };
