"""A case with no id gets one from what it asks."""

import random

import pytest

from evalsieve.project.project import open_project
from tests.support.projects import config, prompt


def asks(word, **keys):
    return {"input": f"Say {word}", "mustMention": [f"<{word}>"], **keys}


@pytest.fixture
def ids(repo, server):
    def load(cases):
        repo.write({"evalsieve.yaml": config(server), "cases.json": cases, "prompt.md": "Hi"})
        return [case.id for case in open_project(repo.path).suites["bot"].cases]

    return load


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"input": "How long do I have to ask for my money back?"}, "how-long-do-i-have"),
        ({"input": "Où est l’été?"}, "où-est-lété"),
        ({"input": "退款需要多久？"}, "退款需要多久"),
        ({"input": "मेरा पैसा कब?"}, "मेरा-पैसा-कब"),
        ({"input": "Mail jo@example.com key sk-abc123def card 4111111111111111"}, "mail-key-card"),
        ({"input": "?!"}, "case"),
        ({"input": [{"role": "user", "content": "One"}, {"role": "user", "content": "Two"}]}, "two"),
        ({"vars": {"plan": "pro", "topic": "Late refunds"}}, "late-refunds"),
    ],
)
def test_a_derived_id_is_readable(ids, keys, words):
    assert ids([{"mustMention": "x", **keys}])[0].rpartition("-")[0] == words


def test_the_derivation_is_fixed_since_stored_files_hold_the_ids(ids):
    assert ids([asks("a")]) == ["say-a-28aef0"]


def test_only_the_question_counts(ids):
    edited = asks("a", expected="A", mustMention="b", tags="t", critical=True, vars={"note": "new"})
    assert ids([edited]) == ids([asks("a")]) != ids([asks("A")])


def test_spacing_and_the_encoding_of_accents_do_not_count(ids):
    assert ids([asks("café")]) == ids([asks("cafe\u0301", input=" Say\xa0cafe\u0301\n")])


def test_repeated_inputs_get_their_own_ids_in_any_order(ids):
    cases = [asks("a"), asks("a", vars={"plan": "pro"}), asks("a", expected="A"), asks("b"), asks("b", id=7)]
    first = ids(cases)
    assert len(set(first)) == 5
    assert len(set(ids([asks("a")] * 3))) == 3
    for seed in range(5):
        order = random.Random(seed).sample(range(5), 5)
        assert ids([cases[at] for at in order]) == [first[at] for at in order]


def test_a_change_cannot_hide_a_regression_by_editing_the_case(repo, server, ids):
    cases = [asks(word, critical=True) for word in "abc"]
    name = ids(cases)[0]
    repo.commit({"prompt.md": prompt(*"abc")})
    repo.write({"cases.json": cases[::-1]})
    assert not repo.check().suite()["edits"]

    repo.write({"prompt.md": prompt(*"bc"), "cases.json": [*cases[1:], asks("a", mustMention="<b>")]})
    ran = repo.check()
    assert ran.code == 1
    assert [(edit["kind"], edit["name"]) for edit in ran.suite()["edits"]] == [("edited", name)]
    assert repo.check("--case", name).code == 1

    repo.write({"evalsieve.yaml": config(server, accept=[{"suite": "bot", "case": name, "reason": "Meant"}])})
    assert repo.check().code == 0


def test_a_held_out_id_shows_no_words_and_clashes_with_no_case(repo, server):
    files = {"cases.json": [asks("a")], "held.json": [asks("a", vars={"plan": "pro"})], "prompt.md": "<a>"}
    repo.commit({"evalsieve.yaml": config(server, {"holdout": "held.json"}), **files})
    assert "say" not in open_project(repo.path).suites["bot"].holdout[0].id
    assert repo.run().code == 0
    repo.write({"held.json": [asks("a")]})
    assert "also in the held-out set" in repo.run().text
