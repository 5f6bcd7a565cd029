import pytest

from evalsieve.api import EvalFailed, Evals, EvalsieveError
from evalsieve.api.summary import record_test, summarise
from tests.support.judges import judged_project, script, verdict


@pytest.fixture
def evals(repo, server):
    app = "def ask(question):\n    return {'output': 'Hi', 'retrieved': ['a', 'x'], 'context': 'Hi.'}\n"
    repo.write(judged_project(server, []) | {"app.py": app})
    script(server, lambda call: verdict(4))
    with Evals(repo.path) as opened:
        yield opened


def test_scores_and_fields_are_there_to_assert_on(evals):
    asked = evals.python("app:ask").ask("Q", samples=1)
    asked.check({"retrieval": {"relevant": ["a", "b"]}}).satisfies("faithfulness", scale=(1, 5), min_score=4)
    assert (asked.answers[0].fields["retrieved"], asked.scores) == (
        ["a", "x"],
        {"judge": 0.75, "retrieval": 0.5},
    )
    asked.mean_at_least("retrieval", 0.5)
    with pytest.raises(EvalFailed, match=r"(?s)retrieval is 0\.5, below 0\.6.*missed b"):
        asked.mean_at_least("retrieval", 0.6)
    with pytest.raises(EvalsieveError, match="Did you mean `retrieval`"):
        asked.mean_at_least("retreival", 0.5)
    result = summarise([record_test(evals, "test", ("test_rag.py", 1), "passed", "", 1)])
    assert result.suites[0].overall.metrics["retrieval"].head == 0.5


def test_a_prompt_has_no_field_to_assert_on(evals):
    with pytest.raises(EvalsieveError, match="a prompt has no fields"):
        evals.suite("bot").ask("Q", samples=1).check({"not": {"contains": "x", "field": "intent"}})
