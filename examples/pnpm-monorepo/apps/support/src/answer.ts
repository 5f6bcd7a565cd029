import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { supportPrompt } from "@shop/prompts";
import { generateText, stepCountIs } from "ai";
import { lookUpOrder } from "@/orders";

const model = process.env.SUPPORT_PROVIDER === "anthropic" ? anthropic("claude-haiku-5-5") : openai("gpt-6-luna");

export function answer(question: string, { vars }: { vars: { plan?: string } }) {
  return generateText({
    model,
    system: supportPrompt(vars.plan ?? "free"),
    prompt: question,
    tools: { lookUpOrder },
    stopWhen: stepCountIs(4),
  });
}
