"""The TypeScript example on its real packages, with a scripted model that does what its prompt says."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.model_server import Raw, Say
from tests.targets.upstream import responses

pytestmark = [pytest.mark.live, pytest.mark.skipif(not shutil.which("npx"), reason="needs Node")]

EXAMPLE = Path(__file__).parents[2] / "examples/pnpm-monorepo"
PROMPT = "packages/prompts/src/index.ts"


def reply(call):
    request = call.raw.decode()
    order, status = re.search(r"order ([A-Z]\d+)", request), re.search("shipped|cancelled", request)
    calls = [("lookUpOrder", {"id": order[1]})] if order and not status and "Look an order" in request else []
    text = f"It is {status[0]}." if status else "You have 30 days." if "30 days" in request else "Who knows."
    if call.path.endswith("/messages"):
        return Say(None if calls else text, calls)
    whole, _ = responses(call.body, text, json.dumps(calls[0][1]) if calls else None)
    whole["output"][0] |= {"name": "lookUpOrder"} if calls else {}
    return Raw(200, whole)


@pytest.fixture
def shop(repo, server, monkeypatch):
    server.script = reply
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_BASE_URL", server.url)
        monkeypatch.setenv(f"{provider}_API_KEY", "a-key-for-loopback")
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules"))
    pinned = json.loads((EXAMPLE / "package.json").read_text())["packageManager"]
    install = ["npx", "--yes", pinned, "install", "--frozen-lockfile"]
    subprocess.run(install, cwd=repo.path, check=True, capture_output=True)
    repo.commit()
    return repo


def edit(repo, name, old, new):
    text = (repo.path / name).read_text()
    assert old in text
    repo.write({name: text.replace(old, new)})


def test_a_harmful_edit_to_the_workspace_packages_prompt_is_blocked(shop):
    edit(shop, PROMPT, "Look an order up before you say anything about it.\n", "")
    ran = shop.check("--concurrency", "2")
    assert ran.code == 1, ran.text
    for suite in ("openai", "anthropic"):
        base, head = (ran.case("shipped-order", suite)[side]["records"][0] for side in ("base", "head"))
        assert ran.suite(suite)["status"] == "fail"
        assert base["answer"]["tool_calls"] == [{"name": "lookUpOrder", "arguments": {"id": "A17"}}]
        assert head["answer"]["tool_calls"] == []
        assert base["answer"]["cost"] > head["answer"]["cost"] > 0


def test_an_edit_to_the_other_app_costs_no_call(shop, server):
    edit(shop, "apps/status/src/page.ts", "The shop", "Our shop")
    ran = shop.check()
    assert (ran.code, server.calls) == (0, []), ran.text
