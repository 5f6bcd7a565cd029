import { tool } from "ai";
import { z } from "zod";

const STATUS: Record<string, string> = { A17: "shipped", B42: "cancelled" };

export const lookUpOrder = tool({
  description: "Returns the status of an order.",
  inputSchema: z.object({ id: z.string() }),
  execute: async ({ id }) => ({ id, status: STATUS[id] ?? "unknown" }),
});
