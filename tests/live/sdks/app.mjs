// Offers a model one tool, through the SDK that the case names. `UPSTREAM` is the test's server.
import dns from "node:dns";
import { readFileSync } from "node:fs";
import { ProxyAgent, fetch as undiciFetch, setGlobalDispatcher } from "undici";

const { lookup } = dns;
dns.lookup = (host, ...rest) => {
  if (host !== "127.0.0.1") throw new Error(`A request to ${host} missed the test's proxy.`);
  return lookup(host, ...rest);
};

const { UPSTREAM } = process.env;
const [GPT, CLAUDE] = ["gpt-4o-mini", "claude-haiku-4-5"];
const { input, vars } = JSON.parse(readFileSync(0, "utf8"));
const messages = [{ role: "user", content: input }];
const parameters = { type: "object", properties: { order: { type: "string" } } };
const chat = { model: GPT, messages, tools: [{ type: "function", function: { name: "look_up", parameters } }] };

async function vercel(model, streamed) {
  setGlobalDispatcher(new ProxyAgent(UPSTREAM));
  const { generateText, jsonSchema, streamText } = await import("ai");
  const options = { model, messages, tools: { look_up: { inputSchema: jsonSchema(parameters) } } };
  if (!streamed) return generateText(options);
  for await (const part of streamText(options).fullStream) if (part.type === "error") throw part.error;
}

async function openai(fetch) {
  const { OpenAI } = await import("openai");
  return new OpenAI({ baseURL: `${UPSTREAM}/v1`, fetch }).chat.completions.create(chat);
}

const sdks = {
  async azure() {
    const { AzureOpenAI } = await import("openai");
    const client = new AzureOpenAI({ endpoint: UPSTREAM, apiKey: "azure-key", apiVersion: "2024-10-21" });
    await client.chat.completions.stream({ ...chat, stream_options: { include_usage: true } }).done();
  },
  undici: () => openai(undiciFetch),
  node_fetch: async () => openai((await import("node-fetch")).default),
  vercel_openai: async () => vercel((await import("@ai-sdk/openai")).openai(GPT), false),
  vercel_openai_stream: async () => vercel((await import("@ai-sdk/openai")).openai(GPT), true),
  vercel_anthropic: async () => vercel((await import("@ai-sdk/anthropic")).anthropic(CLAUDE), true),
  async bedrock() {
    // This client speaks HTTP/2 alone, so the application serves it. The first call is throttled.
    const { createServer } = await import("node:http2");
    const statuses = [429, 200];
    const output = { message: { role: "assistant", content: [{ text: "Hi" }] } };
    const usage = { inputTokens: 7, outputTokens: 2, totalTokens: 9 };
    const body = JSON.stringify({ output, usage, stopReason: "end_turn" });
    const server = createServer((request, reply) => reply.writeHead(statuses.shift()).end(body));
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening).unref());
    const { BedrockRuntime } = await import("@aws-sdk/client-bedrock-runtime");
    const client = new BedrockRuntime({ endpoint: `http://127.0.0.1:${server.address().port}` });
    (await client.converse({ modelId: "amazon.nova-lite-v1:0", messages: [] })).output.message;
    client.destroy();
  },
};

await sdks[vars.sdk]();
console.log("done");
