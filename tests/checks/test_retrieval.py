import json

import pytest
from pytest import approx

from evalsieve.answer import Answer
from evalsieve.checks.kinds.retrieval import Relevance, Retrieval, ranking_score
from evalsieve.errors import Ungradable
from tests.support.scores import mean


@pytest.mark.parametrize(
    ("ranked", "relevant", "k", "expected"),
    [  # recall, precision, mrr and ndcg
        ("xayb", "abc", None, (2 / 3, 1 / 2, 1 / 2, 0.498189)),
        ("xayb", "abc", 2, (1 / 3, 1 / 2, 1 / 2, 0.386853)),
        ("ab", "ab", 5, (1, 2 / 5, 1, 1)),
        ("aaab", "ab", 3, (1 / 2, 1 / 3, 1, 0.613147)),
        ("xya", "a", 2, (0, 0, 0, 0)),
        ("", "a", None, (0, 0, 0, 0)),
    ],
)
def test_the_measures(ranked, relevant, k, expected):
    measures = ("recall", "precision", "mrr", "ndcg")
    assert [ranking_score(each, [*ranked], [*relevant], k) for each in measures] == approx(expected, abs=1e-6)


def score(retrieved):
    return Retrieval(Relevance(["7", "b"]), field="retrieved").score(Answer(json.dumps(retrieved)))


@pytest.mark.parametrize(
    "first",
    [
        7,
        "7",
        7.0,
        {"id": 7, "text": "…"},
        {"id": None, "metadata": {"id": "7"}, "page_content": "…"},
        {"node": {"id_": "7"}, "score": 0.5},
        {"_id": "7", "_source": {}},
        [{"id": 7}, 0.5],
    ],
)
def test_the_shapes_of_a_result(first):
    assert score([first, "x"])[:2] == (0.5, "retrieved 7, x; missed b")


@pytest.mark.parametrize("retrieved", ["7", {"id": 7}, [{"text": "…"}], [["7", "b"]], [None], [True]])
def test_results_without_ids_cannot_be_graded(retrieved):
    with pytest.raises(Ungradable, match="Return a list of ids"):
        score(retrieved)


def run(repo, name, cases, relevant="{{ docs }}"):
    suite = {
        "python": "app:ask",
        "cases": name,
        "checks": [{"retrieval": {"relevant": relevant}, "min_score": 0.1}],
    }
    app = "def ask(question):\n    return {'output': 'Hi', 'retrieved': [0, 'b']}\n"
    repo.write({"evalsieve.yaml": {"suites": {"bot": suite}}, "app.py": app, name: cases})
    return repo.run("--samples", 1)


@pytest.mark.parametrize("cell", ['"0, c"', "0|c|c", '"[0, ""c""]"'])
def test_relevant_ids_come_from_a_spreadsheet(repo, cell):
    assert mean(run(repo, "cases.csv", f"id,input,docs\na,Q,{cell}\n"), "retrieval")["head"] == 0.5


@pytest.mark.parametrize(("relevant", "docs"), [("{{ docs }}", ["0", "c, d"]), (["{{ docs }}", "c"], 0)])
def test_relevant_ids_come_from_a_variable(repo, relevant, docs):
    ran = run(repo, "cases.json", [{"id": "a", "vars": {"docs": docs}}], relevant)
    assert mean(ran, "retrieval")["head"] == 0.5


@pytest.mark.parametrize(
    ("variables", "said"), [({"docs": []}, "at least one id"), ({}, "'docs' is undefined")]
)
def test_a_case_needs_a_relevant_id(repo, variables, said):
    ran = run(repo, "cases.json", [{"id": "a", "vars": variables}])
    assert (ran.code, said in ran.text) == (2, True)
