import json

import pytest

from evalsieve.answer import Answer
from evalsieve.checks.kinds.json_match import JsonMatch
from tests.support.projects import config
from tests.support.scores import mean

WANTED = {"paid": True, "items": [{"sku": "a"}, {"sku": "b"}], "notes": []}


@pytest.mark.parametrize(
    ("answer", "score", "reason"),
    [
        (json.dumps(WANTED | {"extra": 1}), 1, ""),
        (json.dumps(WANTED | {"paid": 1}), 0.75, "paid is 1, not true"),
        (json.dumps(WANTED | {"items": [{"sku": "a"}]}), 0.75, "items[1].sku is missing"),
        (json.dumps(WANTED | {"items": None, "notes": ["x"]}), 0.25, 'notes is ["x"], not []'),
        ("[]", 0, "paid is missing"),
        ("Sure!", 0, "the answer is not JSON"),
        (f"```json\n{json.dumps(WANTED)}\n```", 0, "code fence"),
    ],
)
def test_the_share_of_leaves_that_match(answer, score, reason):
    found = JsonMatch(WANTED).score(Answer(answer))
    assert found.value == score
    assert reason in found.reason


def run(repo, server, value):
    case = {"id": "a", "input": "Q", "vars": {"n": 2}, "expected": {"a": 1, "b": 3}}
    suite = {"checks": [{"json_match": value, "min_score": 1}], "template": False}
    repo.write(
        {"evalsieve.yaml": config(server, suite), "prompt.md": '{"a": 1, "b": 2}', "cases.json": [case]}
    )
    return repo.run()


def test_the_value_can_come_from_the_case(repo, server):
    ran = run(repo, server, "{{ expected }}")
    assert (ran.code, mean(ran, "json_match")["head"]) == (1, 0.5)
    assert "b is 2, not 3" in ran.comment
    assert run(repo, server, {"b": "{{ n }}"}).code == 0


@pytest.mark.parametrize("value", [{}, [], "text", 3])
def test_a_value_without_parts_is_refused(repo, server, value):
    ran = run(repo, server, value)
    assert (ran.code, "needs a mapping or a list" in ran.text, server.calls) == (2, True, [])
