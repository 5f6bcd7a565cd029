"""The model calls that `setup` makes are part of the run: counted, capped, and not allowed to fail unnoticed."""

import pytest

from tests.support.apps import ASK_IN_PYTHON, GOOD
from tests.support.model_server import Raw, Say
from tests.support.projects import case

BUILD = """
import contextlib, time, model
for chunk in range({chunks}):
    with contextlib.suppress(OSError):
        model.ask(f"chunk {{chunk}}")
    time.sleep({pause})
"""


@pytest.fixture
def start(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: Say(GOOD, tokens=(1_000_000, 0))

    def commit(chunks, pause=0):
        suite = {"python": "bot:run", "setup": "python build.py", "cases": "c.json"}
        priced = {
            "provider": "openai",
            "model": "m",
            "base_url": server.url,
            "price": {"input": 1, "output": 1},
        }
        repo.commit(
            {
                "evalsieve.yaml": {"models": {"m": priced}, "suites": {"bot": suite}},
                "model.py": ASK_IN_PYTHON,
                "build.py": BUILD.format(chunks=chunks, pause=pause),
                "bot.py": "import model\ndef run(q): return model.ask(q)",
                "c.json": [case("a")],
            }
        )

    return commit


def test_they_are_counted_in_the_run_but_not_in_an_answers_cost(start, repo, server):
    start(3)
    ran = repo.run("--samples", 1)
    assert (ran.code, len(server.calls), ran.result["calls"]["made"]) == (0, 4, 4)
    assert (ran.result["spend"]["target"], ran.suite()["overall"]["cost"]["head"]) == (4, 1)


def test_max_spend_stops_the_build(start, repo, server):
    start(200, pause=0.05)
    ran = repo.run("--samples", 1, "--max-spend", 2.5)
    assert ran.code == 2 and "max_spend" in ran.text and len(server.calls) < 100


def test_a_throttled_call_that_the_build_swallows_is_exit_2(start, repo, server):
    start(2)
    server.in_turn(Raw(429, {"error": {"message": "Slow down"}}), GOOD)
    ran = repo.run("--samples", 1)
    assert ran.code == 2 and "setup: python build.py" in ran.text and "Slow down" in ran.text
