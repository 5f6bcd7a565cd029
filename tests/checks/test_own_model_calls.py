"""The model calls that a check's function makes itself are counted as the judge's, and capped."""

import pytest

from tests.support.apps import ASK_IN_PYTHON
from tests.support.model_server import Raw, Say

JUDGE = """
import model
def judge(output): return model.ask(output) == "Yes."
def crash(output): raise ValueError(model.ask(output))
def free(output): return True
"""


@pytest.fixture
def start(repo, server, monkeypatch):
    """Each of the judge's calls costs $1, and the target's nothing."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.script = lambda call: Say("Yes.", tokens=(1_000_000, 0))

    def commit(cases, *functions):
        model = {
            "provider": "openai",
            "model": "m",
            "base_url": server.url,
            "price": {"input": 1, "output": 1},
        }
        checks = [{"python": f"rules:{name}"} for name in functions]
        suite = {"python": "bot:run", "cases": "c.json", "checks": checks}
        repo.commit(
            {
                "evalsieve.yaml": {"models": {"m": model}, "suites": {"bot": suite}},
                "model.py": ASK_IN_PYTHON,
                "rules.py": JUDGE,
                "bot.py": "def run(question): return {'output': question, 'cost': 0}",
                "c.json": [{"id": f"c{n}", "input": f"Question {n}"} for n in range(cases)],
            }
        )

    return commit


def test_they_are_counted_and_a_free_check_runs_even_at_the_cap(start, repo, server):
    start(1, "judge", "free")
    ran = repo.run("--samples", 1, "--max-spend", 1)
    assert (ran.code, len(server.calls), ran.result["calls"]["judge"]) == (0, 1, 1), ran.text
    assert (ran.result["spend"]["target"], ran.result["spend"]["judge"]) == (0, 1)


def test_max_spend_is_not_passed(start, repo, server):
    start(20, "judge")
    ran = repo.run("--samples", 1, "--max-spend", 3.5)
    assert (ran.code, len(server.calls)) == (2, 3) and "max_spend" in ran.text


def test_a_check_that_crashes_has_still_paid(start, repo):
    start(1, "crash")
    ran = repo.run("--samples", 1)
    assert (ran.code, ran.result["spend"]["judge"]) == (2, 1)


def test_a_retired_model_is_the_checks_fault(start, repo, server):
    start(1, "judge")
    server.script = lambda call: Raw(404, {"error": {"message": "No such model", "code": "model_not_found"}})
    ran = repo.run("--samples", 1)
    assert ran.code == 2 and "could not be graded: rules:judge cannot run" in " ".join(ran.text.split())
