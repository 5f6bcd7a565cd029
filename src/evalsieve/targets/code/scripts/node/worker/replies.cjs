// Reads what a target returned: text, a stream of it, an object with `output`, or a result of the AI SDK.
"use strict";

const { IF_UNRECORDED, LOST_FIELDS, RESULT_KEYS, tooLarge } = require("./protocol.cjs");
const { describeType, encode } = require("./values.cjs");

const isStream = (value) => Boolean(value?.[Symbol.asyncIterator]) || value?.[Symbol.toStringTag] === "Generator";
const isSdkResult = (value) =>
  ["finishReason", "usage", "warnings"].every((key) => key in value) && ("text" in value || "object" in value);
const isMessage = (value) => typeof value?._getType === "function"; // LangChain's
const textOf = ({ content }) =>
  typeof content === "string" ? content : content.map((part) => (part.type === "text" ? part.text : "")).join("");
const unwrapped = (part) => part.payload ?? part; // Mastra's results are the AI SDK's, with each part in a `payload`

/** Returns text, or a plain object whose `output` has been read to its end. */
async function readReply(returned) {
  const reply = await returned;
  if (typeof reply === "string") return reply;
  if (reply instanceof Response) return readResponse(reply);
  if (typeof reply !== "object" || !reply || Array.isArray(reply)) {
    throw new TypeError(`the target returned ${describeType(reply)}. Return text, or an object with \`output\`.`);
  }
  if (isMessage(reply)) return textOf(reply);
  if (isSdkResult(reply)) return readSdkResult(reply);
  if (isStream(reply)) return readStream(reply);
  const { toolCalls, ...result } = reply;
  const output = await reply.output;
  const isNested = typeof output === "object" && output && (isStream(output) || isSdkResult(output) || isMessage(output));
  const inner = isNested ? await readReply(output) : output;
  return { tool_calls: toolCalls, ...result, ...(isNested && typeof inner === "object" ? inner : { output: inner }) };
}

async function readStream(stream) {
  const decoder = new TextDecoder();
  let text = "";
  for await (const piece of stream) {
    if (typeof piece === "string") text += piece;
    else if (isMessage(piece)) text += textOf(piece);
    else if (piece instanceof Uint8Array) text += decoder.decode(piece, { stream: true });
    else throw new TypeError(`the target's stream holds ${describeType(piece)}. Yield text.`);
  }
  return text + decoder.decode();
}

async function readResponse(response) {
  const text = await response.text();
  if (!response.ok) {
    const message = `the target returned a response with status ${response.status}: ${text.slice(0, 500)}`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  if (response.headers.has("x-vercel-ai-ui-message-stream")) return readUiMessages(text);
  if (response.headers.get("content-type")?.includes("event-stream") || response.headers.has("x-vercel-ai-data-stream")) {
    throw new TypeError("the target returned a stream of events. Read it, and return or yield its text.");
  }
  return text;
}

/** Returns the text of the last step in what `toUIMessageStreamResponse` sends, as `streamText`'s `text` is. */
function readUiMessages(events) {
  let text = "";
  for (const [, data] of events.matchAll(/^data: (\{[^\n]*)/gm)) {
    const part = JSON.parse(data);
    if (part.type === "error") throw new Error(part.errorText);
    if (part.type === "start-step") text = "";
    if (part.type === "text-delta") text += part.delta;
  }
  return text;
}

/** The result of generateText, streamText, generateObject or streamObject. A stream reports its errors as parts. */
async function readSdkResult(result) {
  for await (const part of result.fullStream ?? []) {
    if (part.type === "error") throw unwrapped(part).error;
  }
  const output = JSON.stringify(await result.object) ?? (await result.text);
  const calls = ((await result.steps) ?? []).flatMap((step) => step.toolCalls).map(unwrapped);
  const usage = (await result.totalUsage) ?? (await result.usage);
  const tokens = { input: usage.inputTokens ?? usage.promptTokens, output: usage.outputTokens ?? usage.completionTokens };
  const figures = {
    tool_calls: calls.map(({ toolName, input, args }) => ({ name: toolName, arguments: input ?? args })),
    usage: Object.values(tokens).every(Number.isFinite) ? tokens : null,
  };
  return { output, [IF_UNRECORDED]: figures };
}

/** Returns a reply as it is sent. A field that cannot be sent must not cost the case its answer. */
function asResult(reply, fieldBytes) {
  if (typeof reply === "string") return reply;
  const [result, lost] = [{}, {}];
  for (const [name, value] of Object.entries(reply)) {
    if (RESULT_KEYS.includes(name) || name === IF_UNRECORDED) result[name] = value;
    else if (fieldBytes && value !== undefined) {
      try {
        const text = encode(value, { isField: true });
        if (text.length > fieldBytes) lost[name] = tooLarge(fieldBytes);
        else result[name] = JSON.parse(text);
      } catch (error) {
        lost[name] = `it is not JSON (${String(error?.message).split("\n")[0]}). Return text, numbers, arrays and objects.`;
      }
    }
  }
  return { ...result, [LOST_FIELDS]: lost };
}

module.exports = { asResult, readReply };
