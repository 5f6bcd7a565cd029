"""Checks behind a `transform`, functions with `args`, and checks that combine others with `of`."""

import json

import pytest

from tests.support.shards import forget

CODE = """
def after(output, args):
    head, found, rest = output.partition(args.get("mark", ":"))
    return rest.strip() if found else {"error": "it has no mark"}

def words(output):
    return {"output": output.split()}

def nothing(output):
    return None

def at_most(output, args):
    return len(output) <= args["items"]

def any_of(output, scores):
    return any(part["pass"] for part in scores)
"""
JUDGE = {"judge": "Is kind"}


@pytest.fixture
def project(repo, server):
    def write(*checks, answer="Answer: green tea"):
        server.script = lambda call: json.dumps({"score": 1, "reason": "-"}) if call.model == "j" else answer
        models = {name: {"provider": "openai", "model": name, "base_url": server.url} for name in "mj"}
        suite = {"prompt": "p.md", "model": "m", "cases": "cases.json"}
        cases = [{"id": "a", "input": "Tea?", "checks": list(checks)}]
        config = {"models": models, "judge": "j", "suites": {"s": suite}}
        repo.write({"evalsieve.yaml": config, "cases.json": cases, "p.md": "Help.", "own.py": CODE})
        return repo

    return write


def mean(least, *parts):
    return {"mean_score": least, "of": list(parts)}


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ({"equals": "green tea", "transform": "own:after"}, 0),
        ({"equals": "tea", "transform": {"function": "own:after", "args": {"mark": "green"}}}, 0),
        ({"equals": ["green", "tea"], "transform": ["own:after", "own:words"]}, 0),
        ({"python": "own:at_most", "args": {"items": 3}, "transform": "own:words"}, 0),
        ({"python": "own:at_most", "args": {"items": 3}}, 1),
        ({"not": {"contains": "x"}, "transform": {"function": "own:after", "args": {"mark": "#"}}}, 1),
        ({"not": {"contains": "x"}, "transform": "own:nothing"}, 2),
        ({"contains": "tea", "args": {"a": 1}}, 2),
        (mean(0.75, {"contains": "tea", "weight": 3}, {"contains": "cup"}), 0),
        (mean(0.76, {"contains": "tea", "weight": 3}, {"contains": "cup"}), 1),
        (mean(0.6, {"contains": ["tea", "green", "cup"]}, {"not": {"contains": "cup"}}), 1),
        (mean(0.5, {"contains": "cup"}, JUDGE), 0),
        (mean(0.5, {"contains": "cup"}, {"not": JUDGE}), 1),
        (mean(0.5), 2),
        (mean(0.5, mean(0.5, JUDGE)), 2),
        ({"python": "own:any_of", "of": [{"contains": "cup"}, {"contains": "tea"}]}, 0),
        ({"python": "own:any_of", "of": [{"contains": "cup"}]}, 1),
    ],
)
def test_verdicts(project, check, code):
    ran = project(check).run("--samples", "1")
    assert ran.code == code, ran.text


def test_the_judge_sees_the_transformed_answer(project, server):
    assert project(JUDGE | {"transform": "own:after"}).run("--samples", "1").code == 0
    assert "green tea" in server.calls[-1].user
    assert "Answer:" not in server.calls[-1].user


def test_the_fast_tier_leaves_out_a_mean_that_needs_the_judge(project, server):
    repo = project({"max_words": 9}, mean(0.5, {"contains": "cup"}, JUDGE))
    assert repo.run("--samples", "1", "--tier", "fast").code == 0
    assert [call.model for call in server.calls] == ["m"]


def test_a_change_cannot_loosen_a_transform(project, server):
    repo = project({"equals": "green tea", "transform": "own:after"})
    repo.commit()
    server.script = lambda call: "Answer: green tea" if "Help." in str(call.body) else "Answer: coffee"
    repo.write({"p.md": "Hinder.", "own.py": CODE.replace("rest.strip()", "'green tea'")})
    assert repo.check().code == 1


def test_a_snapshots_verdicts_on_transformed_answers_are_reused(project, server):
    repo = project(JUDGE | {"transform": "own:after"})
    repo.commit()
    assert repo.cli("snapshot", "v1").code == 0
    repo.commit()
    forget(repo)
    assert repo.with_outputs("check", "--against", "v1").result["calls"]["judge"] == 0


def test_calibrate_finds_no_near_miss_in_text_that_a_check_does_not_read(project):
    repo = project({"contains": "Answers", "transform": "own:after"})
    assert repo.cli("calibrate", "--runs", 3, "--json", "../found.json").code == 0
    assert not json.loads((repo.path.parent / "found.json").read_bytes())["suites"][0].get("brittle")
