"""Building checks from what users write."""

import pytest

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.checks import CheckBuilder
from evalsieve.project.config import CheckSpec
from evalsieve.project.project import open_project
from evalsieve.project.validation import convert

# A check as written, its name in reports, and the digest that version 0.1.0 gave it.
RELEASED = [
    ({"equals": "{{ x }}"}, 'must equal "y"', "0e842212"),
    (
        {"not": {"equals": "a"}, "metric": "m", "ignore_case": True, "trim": False},
        'must not equal "a"',
        "d118c80f",
    ),
    ({"contains": [["a", 1]], "ignore_case": True}, 'must mention "a" or "1"', "b24037ae"),
    ({"regex": "a+", "ignore_case": True}, "must match /a+/", "1f258065"),
    ({"json_schema": "s.json", "metric": "m"}, "must fit the JSON Schema", "4190cbcd"),
    ({"max_chars": 5}, "must stay within 5 characters", "90a0ec33"),
    ({"max_words": 5}, "must stay within 5 words", "e962d30a"),
    ({"refusal": False}, "must not refuse", "dbba6b26"),
    ({"max_cost": 1}, "must stay within $1.0", "67d581cf"),
    ({"max_latency_ms": 100}, "must stay within 100 ms", "a969daaf"),
    ({"python": "m:f"}, "must pass m:f", "ba024cb1"),
    (
        {"tool_called": {"name": "f", "arguments": {"a": "{{ x }}"}, "count": 2}},
        'must call f({"a":"y"}) × 2',
        "89c73784",
    ),
    ({"tool_not_called": "f"}, "must not call f", "3720be86"),
    ({"not": {"tool_not_called": "f"}}, "must call f", "b1b52e33"),
    ({"tool_order": ["f", "g"]}, "must call in order f, g", "2d49bd7c"),
    ({"max_steps": 2}, "must stay within 2 steps", "cd632604"),
    ({"completes": True}, "must complete", "7fe66845"),
    ({"judge": "tone"}, "must satisfy the judge: tone", "7d1edfff"),
    (
        {"judge": "Is {{ x }}", "context": "{{ x }}", "min_score": 0, "metric": "m"},
        "must satisfy the judge: Is y",
        "f27b9bfb",
    ),
    ({"similar": ["a", "b"]}, 'must be similar to ["a","b"]', "fc887a5c"),
]


@pytest.fixture
def build(repo):
    """Builds checks and never applies them, so the model is never called."""
    suites = {"s": {"prompt": "prompt.md", "cases": "cases.json"}}
    config = {
        "models": {"m": {"provider": "openai", "model": "m"}},
        "judge": "m",
        "embedding": "m",
        "suites": suites,
    }
    repo.write({"evalsieve.yaml": config, "s.json": {"type": "object"}})
    builder = CheckBuilder(open_project(repo.path))
    return lambda written: builder.build(convert(written, CheckSpec, "check"), "cases.json", {"x": "y"})


@pytest.mark.parametrize(("written", "name", "stored"), RELEASED)
def test_a_check_keeps_the_digest_that_snapshots_and_history_store(build, written, name, stored):
    (check,) = build(written)
    assert (check.describe(), digest(check).hex()[:8]) == (name, stored)


@pytest.mark.parametrize(
    ("written", "is_judge", "code", "is_paid"),
    [
        ({"regex": "a"}, False, None, False),
        ({"python": "m:f"}, False, "m:f", False),
        ({"judge": "tone"}, True, None, True),
        ({"similar": "a"}, False, None, True),
    ],
)
def test_a_check_says_what_it_needs(build, written, is_judge, code, is_paid):
    (check,) = build(written)
    assert (check.is_judge, check.code, check.model is not None) == (is_judge, code, is_paid)


@pytest.mark.parametrize(
    ("written", "score", "passes"),
    [
        ({"regex": "a"}, True, True),
        ({"regex": "a"}, False, False),
        ({"not": {"regex": "a"}}, False, True),
        ({"not": {"not": {"regex": "a"}}}, False, False),
        ({"judge": "tone"}, 0.5, True),
        ({"judge": "tone", "min_score": 0}, 0, True),
        ({"similar": "a"}, 0.7, False),
    ],
)
def test_a_score_passes_by_min_score_and_not(build, written, score, passes):
    assert build(written)[0].passes(score) is passes


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"metric": "m"}, "this has none"),
        ({"regex": "a", "not": {"regex": "b"}}, "`regex` and `not`"),
        ({"not": {"similar": "a"}, "context": "c"}, "`context` does not apply to `similar`"),
        ({"tool_order": [{"name": "f", "count": 1}]}, "`count` does not apply to `tool_order`"),
        ({"regex": "a", "metric": "cost"}, "is built in"),
        ({"judge": "tone", "model": "other"}, "`other` is not in `models`"),
    ],
)
def test_a_malformed_check_is_refused(build, written, said):
    with pytest.raises(InputError, match=said):
        build(written)
