// Calls code that was written for promptfoo with promptfoo's arguments, and reads its results by promptfoo's rules.
// Each export gets evalsieve's arguments, then the user's module unless the code is inline, then any fixed settings.
import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";

const SEMICOLON_OR_LITERAL =
  /;|(["'`])(?:\\.|(?!\1)[^\\])*\1|(?<=[(,=:!&|?]\s*)\/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\])+\//g;
const require = (name) => createRequire(`${process.cwd()}/`)(name);
const shim = Object.create(process, { mainModule: { value: { require } } });
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const failed = (error) => ({ pass: false, score: 0, reason: `it threw ${error}` });

/** Returns the export of that name, which may be a path with dots, or else the default one. */
export function exported(module, name) {
  const main = module.default?.default ?? module.default ?? module;
  const within = (root) => name.split(".").reduce((owner, key) => owner?.[key], root);
  const found = name ? (within(main) ?? within(module)) : main;
  if (found === undefined) throw new Error(`there is no export \`${name}\`.`);
  return found;
}

function functionOf(module, { function: name, code }, ...parameters) {
  const found = module ? exported(module, name) : compiled(code, parameters);
  if (typeof found !== "function") throw new Error(`the export \`${name ?? "default"}\` is not a function.`);
  return found;
}

/** Compiles inline code. One line is an expression, after any declarations; several are a function's body. */
export function compiled(code, parameters) {
  const line = code.trim().replace(/;+$/, "");
  const tokens = /^(const|let|var)\s/.test(line) ? [...line.matchAll(SEMICOLON_OR_LITERAL)] : [];
  const at = (tokens.filter(([token]) => token === ";").at(-1)?.index ?? -1) + 1;
  return new Function(
    ...parameters,
    "process",
    code.includes("\n") ? code : `${line.slice(0, at)} return ${line.slice(at)}`,
  );
}

/** Returns the answer to grade. A provider's answer that is not text is kept in the `response` field. */
const outputOf = (output, { args, fields }) => (args.transformed ? output : (fields?.response?.output ?? output));

/** Records each read of a property that evalsieve cannot supply. Throwing would not do: the code may catch it. */
function watchMissing(object, names, read) {
  for (const name of names.filter((each) => !(each in object))) {
    Object.defineProperty(object, name, { get: () => void read.push(name) });
  }
  return object;
}

export async function assertion(output, context, module) {
  const { args, vars, input: prompt, fields } = context;
  const [run, missing, value] = [functionOf(module, args, "output", "context"), [], outputOf(output, context)];
  const unknown = fields?.response ? [] : ["tokenUsage", "cost", "raw", "finishReason"];
  const providerResponse = watchMissing({ ...fields?.response, output: value }, unknown, missing);
  const given = { prompt, vars, config: args.config, providerResponse, metadata: providerResponse.metadata };
  const test = args.test && { test: { ...args.test, vars } };
  let result;
  try {
    result = graded(await run(value, watchMissing({ ...given, ...test }, ["test", "provider"], missing), shim), args);
  } catch (error) {
    if (/MODULE_NOT_FOUND/.test(error?.code)) throw error;
    result = failed(error);
  }
  if (missing.length) throw new Error(`the assertion reads \`${missing[0]}\`, which evalsieve does not supply.`);
  return reported(result, args);
}

function graded(result, { threshold, negated = false }) {
  if (typeof result === "boolean")
    return { pass: result !== negated, score: Number(result !== negated), reason: `returned ${result}` };
  if (Number.isFinite(result)) {
    return {
      pass: (threshold === undefined ? result > 0 : result >= threshold) !== negated,
      score: result,
      reason: `returned ${result}`,
    };
  }
  if (typeof result?.pass === "boolean" && Number.isFinite(result.score) && typeof result.reason === "string") {
    return { pass: result.pass !== negated, score: result.score, reason: result.reason };
  }
  return {
    pass: false,
    score: 0,
    reason: `returned ${asText(result)}, not a boolean, a number or {pass, score, reason}`,
  };
}

/** Leaves out the score unless the verdict depends on it, since promptfoo allows scores outside 0 to 1. */
const reported = ({ pass, score, reason }, args) => (args.scored ? { pass, score, reason } : { pass, reason });

async function transformed(run) {
  try {
    const output = await run();
    return output === undefined || output === null ? { error: "the transform returned nothing" } : { output };
  } catch (error) {
    return { error: `the transform threw ${error}` };
  }
}

export function transform(output, context, module) {
  const { args, vars, input, fields } = context;
  const run = functionOf(module, args, "output", "context");
  const given = { vars, prompt: { raw: input, label: input }, metadata: fields?.response?.metadata };
  const value = outputOf(output, context);
  const parts = args.part === "answer" ? value : { answer: value }; // a `contextTransform` makes two parts
  return transformed(async () => {
    const result = await run(parts.answer, given, shim);
    if (args.part === "context" && !result?.length) return null;
    return args.part && result !== undefined ? { ...parts, [args.part]: result } : result;
  });
}

/** The `transformResponse` of an HTTP provider. */
export function response(text, { args }, module) {
  const isFunction = /^(\(.*?\)\s*=>|function\s*\(.*?\))/.test(args.code?.trim());
  const code = `return (${args.code?.trim()})${isFunction ? "(json, text, context)" : ""};\n`;
  const run = functionOf(module, { ...args, code }, "json", "text", "context");
  return transformed(async () => {
    const result = await run(parsed(text), text, { response: { status: 200, data: parsed(text) ?? text } }, shim);
    if (result?.error) throw result.error;
    return typeof result === "object" && result && "output" in result ? result.output : result;
  });
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** An `assertScoringFunction`. */
export async function scoring(_, { args, scores }, module) {
  const run = functionOf(module, args);
  const sum = (parts, value) => parts.reduce((total, part) => total + part.weight * value(part), 0);
  const mean = (parts) => sum(parts, (part) => part.score) / sum(parts, () => 1);
  const names = args.metrics.filter(Boolean);
  const named = Object.fromEntries(
    names.map((name) => [name, mean(scores.filter((_, at) => args.metrics[at] === name))]),
  );
  try {
    const result = await run(named, { threshold: args.threshold, componentResults: scores });
    return reported(graded(typeof result === "object" ? result : undefined, {}), {});
  } catch (error) {
    return reported(failed(error), {});
  }
}

export async function prompt({ ...vars }, _, module, settings) {
  const result = await functionOf(
    module,
    settings,
  )({ vars, provider: settings.provider, config: settings.config ?? {} });
  const config = JSON.stringify(result?.config ?? {});
  if (!isDeepStrictEqual(JSON.parse(config), settings.returns ?? {})) {
    throw new Error(
      `it now returns the config ${config}. Put that in the model's \`params\`, and in \`returns\` in its adapter.`,
    );
  }
  const text = asText(typeof result === "object" && result && "prompt" in result ? result.prompt : result);
  if (!text) throw new Error("the prompt function returned nothing.");
  return text;
}

export async function variable(name, { prompt, vars }, module, settings) {
  const result = await functionOf(module, settings)(name, prompt, vars);
  if (result?.error || typeof result?.output !== "string") throw new Error(result?.error ?? "it returned no `output`.");
  return result.output;
}

const instances = new WeakMap();

async function ask(text, vars, module, settings) {
  if (!instances.has(settings)) {
    const fill = (_, item) =>
      typeof item === "string"
        ? item.replace(/\{\{\s*env\.(\w+)\s*\}\}/g, (all, name) => process.env[name] ?? all)
        : item;
    const [Found, options] = [exported(module, settings.function), JSON.parse(JSON.stringify(settings.options), fill)];
    const isClass = /^class\b/.test(String(Found)) || Found.prototype?.callApi;
    instances.set(settings, isClass ? new Found(options) : Found.callApi ? Found : { callApi: Found });
  }
  const context = { vars, prompt: { raw: text, label: text, config: {} }, test: { vars }, logger: console };
  const reply = await instances.get(settings).callApi(text, context, {});
  if (reply?.error || (reply?.output ?? null) === null)
    throw new Error(reply?.error || "the provider returned no `output`.");
  return reply;
}

export async function provider(input, { vars }, module, settings) {
  const { output, ...rest } = await ask(input, vars, module, settings);
  const tokens = { input: rest.tokenUsage?.prompt, output: rest.tokenUsage?.completion };
  const usage = Object.values(tokens).every(Number.isInteger) ? tokens : undefined;
  const response = typeof output === "string" ? rest : { ...rest, output };
  return { output: asText(output), usage, cost: rest.cost, response };
}

/** A provider as the judge of a rubric. */
export async function judge(output, { args, vars }, module, settings) {
  const reply = asText((await ask(`${args.request}\n\n${asText(output)}`, vars, module, settings)).output);
  const { pass, score, reason } = parsed(/\{[^]*\}/.exec(reply)?.[0]) ?? {};
  if (typeof pass !== "boolean" || !Number.isFinite(score))
    throw new Error(`the judge gave no verdict: ${reply.slice(0, 200)}`);
  const held = (pass || args.byScore) && score >= (args.threshold ?? 0);
  return reported(
    { pass: Boolean(held) !== Boolean(args.negated), score: args.negated ? 1 - score : score, reason },
    args,
  );
}
