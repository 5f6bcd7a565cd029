"""The RAG example, with a scripted model that quotes its first article and a judge that looks for that quote."""

import re
from pathlib import Path

import pytest

from tests.support.judges import answer_in, verdict

EXAMPLE = Path(__file__).parents[2] / "examples/help-search"


def reply(call):
    if "Criteria:" in call.user:
        context = re.search(r"<context-(\w+)>\n(.*)\n</context-\1>", call.user, re.DOTALL)[2]
        return verdict(1 if answer_in(call) in context else 0.6)
    quote = call.system.split("\n\n")[1]
    return quote if "only these" in call.system else f"{quote} We also have a sale on."


@pytest.fixture
def shop(repo, server):
    server.script = reply
    files = (file for file in EXAMPLE.rglob("*") if file.suffix in (".py", ".md", ".yaml"))
    texts = {file.relative_to(EXAMPLE): file.read_text(encoding="utf-8") for file in files}
    repo.commit({name: text.replace("http://127.0.0.1:18434/v1", server.url) for name, text in texts.items()})
    return repo


def edit(repo, name, old, new):
    text = (repo.path / name).read_text()
    assert old in text
    repo.write({name: text.replace(old, new)})


def test_a_worse_retriever_is_blocked(shop):
    edit(shop, "app/search.py", "TOP_K = 3", "TOP_K = 1")
    ran = shop.check()
    assert ran.code == 1, ran.text
    assert "Blocked: recall fell from 1.00 to 0.80 in help" in ran.out
    lowered = {case["id"] for case in ran.suite()["cases"] if case.get("pulls_down") == "recall"}
    assert lowered == {"return-and-refund", "torn-tent", "shipping-abroad", "voucher-refund"}
    assert "`recall` 1.00 → 0.50" in ran.comment
    assert "Field&nbsp;before" in ran.comment
    assert "missed" in ran.comment


def test_an_unfaithful_prompt_is_blocked(shop):
    edit(shop, "app/answer.py", "using only these", "drawing on these")
    ran = shop.check()
    assert ran.code == 1, ran.text
    assert "Blocked: faithfulness fell from 1.00 to 0.60 in help" in ran.out


def test_a_harmless_edit_and_a_run_pass(shop):
    assert shop.run("--samples", 1).code == 0
    edit(shop, "app/answer.py", "in one sentence", "briefly")
    ran = shop.check()
    assert ran.code == 0, ran.text
    assert "recall 1.00 → 1.00" in ran.out
