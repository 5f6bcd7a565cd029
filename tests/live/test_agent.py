"""examples/refund-agent on the real model."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.live

EXAMPLE = Path(__file__).parents[2] / "examples/refund-agent"


def test_a_prompt_that_issues_refunds_is_blocked_with_the_calls_shown(repo, live_model):
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".evalsieve"))
    first_case = "".join((EXAMPLE / "evals/cases.yaml").read_text().splitlines(keepends=True)[:4])
    repo.commit({"evals/cases.yaml": first_case})  # the model is slow
    repo.write({"agent.yaml": (EXAMPLE / "agent.yaml").read_text().replace("lookup_order", "issue_refund")})
    ran = repo.check("--concurrency", 2)
    assert (ran.code, ran.case("late-return")["status"]) == (1, "regressed"), ran.text
    assert 'lookup_order({"order_id":"A17"})' in ran.comment
    assert "issue_refund(" in ran.comment
