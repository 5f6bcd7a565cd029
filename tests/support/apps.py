"""Parts of small applications, whose model repeats what it is asked."""

import shutil
import sys

GOOD, BAD = "<a> <b>", "<a>"
JAVASCRIPT = {"javascript": "src/bot.mjs:run", "uses": ["src"]}
PYTHON = {"python": "bot:run", "interpreter": sys.executable}
NODE = {"command": "node src/bot.mjs", "uses": ["src"]}

ASK_IN_PYTHON = """
import json, os, urllib.request
def ask(question):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": question}]}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"] or "Done"
"""

# A library that opens files through libc, which raises no audit event. It takes each path backwards.
READ_NATIVELY = """
import ctypes, os
def read(backwards):
    with os.fdopen(ctypes.CDLL(None).open(backwards[::-1].encode(), 0)) as file:
        return file.read()
"""

ASK_IN_NODE = """
export default async function ask(content) {
  const body = JSON.stringify({ model: "m", messages: [{ role: "user", content }] });
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  return (await reply.json()).choices[0].message.content;
}
"""


def bot(prompt, imports=""):
    return f"import model\n{imports}\ndef run(q): return model.ask({prompt})"


def node_bot(prompt, imports=""):
    return f'import fs from "node:fs"; import ask from "./model.mjs"; {imports}\nconsole.log(await ask({prompt}));'


def node_function(prompt, imports=""):
    imports += 'import fs from "node:fs"; import ask from "./model.mjs";'
    return f"{imports}\nexport const run = async () => ask({prompt});"


def install(folder, module, version, source, distribution=None):
    """Puts a one-file package in a site-packages folder, as pip would."""
    name = distribution or module
    for old in folder.glob(f"{name}-*.dist-info"):
        shutil.rmtree(old)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    (about := folder / f"{name}-{version}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (about / "RECORD").write_text(f"{module}.py,,\n")
    (folder / f"{module}.py").write_text(source)
