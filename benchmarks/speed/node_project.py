"""A target and a check for Node. promptfoo runs the same two functions, through its own signatures."""

import shutil
import subprocess

APP = """import { readFileSync } from "node:fs";

const system = readFileSync("prompt.md", "utf8");

export async function answer(text: string) {
  const messages = [{ role: "system", content: system }, { role: "user", content: text }];
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ model: "m", messages }),
  });
  return (await reply.json()).choices[0].message.content;
}

export const answerLocally = async (text: string) => `${system} ${text}`;

export const check = (output: string) => output.includes("14 days");
"""
PROVIDER = """import { FUNCTION as answer } from "./app.mjs";

export default class {
  id = () => "app";
  callApi = async (prompt) => ({ output: await answer(prompt) });
}
"""
LOOP = """import { answer, check } from "./app.mjs";

const ask = async () => {
  for (let n = 0; n < 250; n++) check(await answer(`Question ${n}`));
};
await Promise.all([ask(), ask(), ask(), ask()]);
"""


def add_to(space, function, with_tsx, node_modules=None):
    """Writes the functions in both languages. tsx is copied from `node_modules`, or else installed."""
    space.write({"app.ts": APP, "app.mjs": APP.replace(": string", "")})
    space.write({"provider.mjs": PROVIDER.replace("FUNCTION", function)})
    space.write({"loop.mjs": LOOP, "package.json": '{"type": "module"}', ".gitignore": "node_modules"})
    if with_tsx and node_modules:
        shutil.copytree(node_modules, space.folder / "node_modules", symlinks=True)
    elif with_tsx:
        subprocess.run(["npm", "install", "--silent", "tsx@4"], cwd=space.folder, check=True)


def promptfoo_config(space):
    """Its cases have the two substring checks too, as ours do."""
    checks = [
        {"type": "javascript", "value": "file://app.mjs:check"},
        {"type": "icontains", "value": "14 days"},
        {"type": "not-icontains", "value": "30 days"},
    ]
    return {
        "prompts": ["{{input}}"],
        "providers": ["file://provider.mjs"],
        "tests": [{"vars": {"input": case["input"]}, "assert": checks} for case in space.cases],
    }
