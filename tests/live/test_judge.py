"""The real model as a judge. It is a poor one, so these test the plumbing and report the agreement."""

import json
import os
from pathlib import Path

import pytest

from benchmarks.llmbar import project_files
from tests.support.judges import cases, judged_project

pytestmark = pytest.mark.live


def test_the_real_model_gives_a_structured_verdict(repo, server, live_model):
    grader = {
        "base_url": live_model.url,
        "model": live_model.name,
        "params": {"max_tokens": 200},
        "timeout": 600,
    }
    repo.write(judged_project(server, cases(1), grader=grader))
    ran = repo.run("--samples", 1)
    assert ran.code in (0, 1), ran.text
    (grade,) = ran.case("c0")["head"]["records"][0]["checks"]
    assert (grade["judge"], grade["passed"]) == (live_model.name, grade["score"] >= 0.5)


def test_its_agreement_on_llmbar_is_measured(repo, live_model):
    if not (data := os.environ.get("EVALSIEVE_DATA")):
        pytest.skip("EVALSIEVE_DATA does not name the folder with LLMBar's texts")
    repo.write(project_files(Path(data), live_model.url, live_model.name, 10, 300))
    ran = repo.cli("judge", "calibrate", "--concurrency", 1, "--json", "found.json")
    print(ran.text)
    assert ran.code in (0, 1)
    (judge,) = json.loads((repo.path / "found.json").read_bytes())["judges"]
    assert (judge["false_pass"]["of"], judge["false_fail"]["of"]) == (5, 5)
    assert ran.code == (len(judge["disagreements"]) > 2)
