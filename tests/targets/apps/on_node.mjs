// An agent on plain fetch, as a command.
import { readFileSync } from "node:fs";

const { input, vars } = JSON.parse(readFileSync(0, "utf8"));
const parameters = { type: "object", properties: { order: { type: "string" } } };

async function ask(tools) {
  const streaming = vars.api === "chat-stream" && { stream: true, stream_options: { include_usage: true } };
  const messages = [{ role: "user", content: input }];
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({ model: process.env.APP_MODEL, messages, tools, max_tokens: 32, ...streaming }),
  });
  if (!streaming) return (await response.json()).choices[0].message.content;
  const chunks = (await response.text()).match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line));
  return chunks.map((chunk) => chunk.choices[0]?.delta.content ?? "").join("");
}

await ask([{ type: "function", function: { name: "look_up", parameters } }]);
console.log(await ask());
