"""Blame on code targets, whose variants run from copies of the repository."""

import re
import shutil
import subprocess

import pytest

from tests.commands.test_blame import CASES, named, rules, search
from tests.support.packages import make_venv, pip_install, wheel
from tests.support.projects import config

CHAIN = """\
import json
import os
import pathlib
import urllib.request

STYLE = "plain"


def ask(system, user):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = json.dumps({"model": "m", "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def policy(topic):
    return pathlib.Path(topic + ".md").read_text()


def answer(question):
    topic = ask("prompt", question)

    text = policy(topic)

    return ask(STYLE + text[:5000], question)
"""
TYPESCRIPT = """\
import { policy } from "./policy.ts";

const greeting: string = "Hello.";

export async function answer(question: string): Promise<string> {
  const messages = [{ role: "system", content: greeting + policy }, { role: "user", content: question }];
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "m", messages }),
  });
  return (await reply.json()).choices[0].message.content;
}
"""


def start(repo, server, target, files):
    suite = {**target, "cases": "cases.json", "env": {"OPENAI_BASE_URL": server.url}}
    repo.commit({"evalsieve.yaml": config(server, suites={"bot": suite}), "cases.json": CASES[:1], **files})


def reworked(*replacements):
    """The chain with a function renamed, so that two of its hunks do not run apart."""
    text = CHAIN.replace("policy(", "rules_for(").replace('"plain"', '"warm"')
    for old, new in replacements:
        text = text.replace(old, new)
    return text


@pytest.fixture
def chain(repo, server):
    start(repo, server, {"python": "app:answer"}, {"app.py": CHAIN, "prompt.md": rules("mind")})


def test_a_python_chain_is_traced_to_a_line_of_its_code(repo, server, chain):
    repo.write({"app.py": reworked(("[:5000]", "[:20]")), "prompt.md": rules("mind", r1="One.", r9="Nine.")})
    ran = repo.check()
    assert (ran.code, named(ran)) == (1, [("app.py", 26, 26, ["refund"])])
    assert repo.git("status", "--porcelain").split() == ["M", "app.py", "M", "prompt.md"]
    server.calls.clear()
    assert (named(repo.check()), server.calls) == (named(ran), [])


def test_a_file_that_the_chain_opens_at_run_time_is_searched_too(repo, server, chain):
    repo.write({"app.py": reworked(), "prompt.md": rules("mind", r1="One.", r3="Rule 3: no.", r9="Nine.")})
    assert named(repo.check()) == [("prompt.md", 5, 5, ["refund"])]


def test_a_crash_on_head_is_traced_to_its_line(repo, server, chain):
    repo.write({"app.py": reworked(("[:5000]", "[5000]"))})
    ran = repo.check()
    assert (ran.code, named(ran)) == (1, [("app.py", 26, 26, ["refund"])])


def test_a_one_line_change_to_code_needs_no_call(repo, server, chain):
    repo.write({"app.py": CHAIN.replace("[:5000]", "[:20]")})
    ran = repo.check()
    assert (named(ran), search(ran)["calls"]) == ([("app.py", 26, 26, ["refund"])], 0)


def test_a_binary_file_is_named_whole(repo, server):
    app = "WORD = 'a'\n\ndef answer(q):\n    return open('index.bin').read()[1:]\n"
    start(repo, server, {"python": "app:answer"}, {"app.py": app, "index.bin": b"\0<refund>"})
    repo.write({"app.py": app.replace("'a'", "'b'"), "index.bin": b"\0nothing"})
    ran = repo.check()
    assert (named(ran), ran.result["blame"][0]["file"]) == ([("index.bin", 1, 1, ["refund"])], "binary")


def test_a_prompt_that_python_computes(repo, server):
    def source(text):
        return f'def system():\n    return """\\\n{text}""".strip()\n'

    start(repo, server, {}, {})
    own = config(server, {"prompt": "prompts.py:system"})
    repo.commit({"evalsieve.yaml": own, "prompts.py": source(rules("mind"))})
    repo.write({"prompts.py": source(rules("mind", r1="One.", r3="Rule 3: no.", r9="Nine."))})
    assert named(repo.check()) == [("prompts.py", 7, 7, ["refund"])]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("suffix", ["ts", "mjs"])
def test_a_typescript_or_javascript_target(repo, server, suffix):
    feature = subprocess.check_output(["node", "-p", "process.features.typescript"], text=True)
    if suffix == "ts" and "strip" not in feature:
        pytest.skip("needs a Node that runs TypeScript")

    def files(bot, text):
        typed = {"bot": bot, "policy": f"export const policy: string = `\n{text}`;\n"}
        untyped = {name: re.sub(r": (Promise<)?string>?", "", code) for name, code in typed.items()}
        chosen = typed if suffix == "ts" else untyped
        return {f"{name}.{suffix}": code.replace(".ts", f".{suffix}") for name, code in chosen.items()}

    start(repo, server, {"javascript": f"bot.{suffix}:answer"}, files(TYPESCRIPT, rules("mind")))
    repo.write(files(TYPESCRIPT.replace("Hello", "Hi"), rules("mind", r1="One.", r3="No.", r9="Nine.")))
    assert named(repo.check()) == [(f"policy.{suffix}", 6, 6, ["refund"])]


@pytest.mark.parametrize(("upgrade", "path"), [("nothing", "requirements.txt"), ("<refund>", "app.py")])
def test_each_variant_has_the_packages_of_its_manifest(repo, server, tmp_path, upgrade, path):
    """The upgrade does the harm, or else the edit to the code does."""
    old, new = (
        wheel(tmp_path, "words", version, {"words.py": f"WORD = '{word}'"})
        for version, word in (("1", "<refund>"), ("2", upgrade))
    )
    app = "from words import WORD\n\ndef answer(question):\n    return WORD\n"
    files = {"app.py": app, "requirements.txt": f"words @ {old.as_uri()}\n", ".gitignore": ".venv"}
    start(repo, server, {"python": "app:answer"}, files)
    make_venv(repo.path)
    pip_install(repo.path, new)
    edited = app.replace("return WORD", "return WORD[1:]" if path == "app.py" else "return str(WORD)")
    repo.write({"requirements.txt": f"words @ {new.as_uri()}\n", "app.py": edited})
    ran = repo.check()
    assert [each[0] for each in named(ran)] == [path], ran.text
