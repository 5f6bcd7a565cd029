"""A short expected answer is found in whole words, and not by accident."""

import pytest

from evalsieve.answer import Answer
from evalsieve.checks.kinds.answer_is import AnswerIs
from tests.support.projects import config

LABELS = ("positive", "negative", "spam", "not spam")


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ("Paris", ["It is **paris**.", '{"city": "Paris"}'], ["Parisian food", "Lyon"]),
        ("correct", ["Correct!"], ["Incorrect"]),
        ("refund", ["refund"], ["refund_status"]),
        (
            "no",
            ["No.", "No, sorry", "The answer is no.", "No it is not"],
            ["I know", "No idea", "Yes, at no cost"],
        ),
        ("true", ["TRUE", "That is true.", '{"ok": true}'], ["That is not true.", "True or false?"]),
        (
            "A",
            ["A", "(a) Paris", "Answer: A", "Option A is right"],
            ["A good guess is B.", "B", "It is a city"],
        ),
        ("1000", ["1,000 in all", "1000.00"], ["10000", "1000.5"]),
        ("3.0", ["3"], ["13"]),
        ("北京", ["首都是北京。"], ["上海"]),
        (
            "positive",
            ["It is positive", "Positive. Nothing is negative."],
            ["positive or negative", "negative"],
        ),
        ("spam", ["spam"], ["not spam"]),
        ("not spam", ["This is not spam"], ["spam"]),
    ],
)
def test_an_answer_is_told_from_one_that_only_holds_its_letters(expected, right, wrong):
    check = AnswerIs([expected], choices=LABELS if expected in LABELS else ())
    assert [text for text in right + wrong if check.score(Answer(text)).value] == right


def test_listing_every_label_of_a_dataset_blocks(repo, server):
    rows = [
        {"text": f"Review {n}", "label": label} for n, label in enumerate(["positive"] * 5 + ["negative"])
    ]
    repo.commit({"evalsieve.yaml": config(server), "cases.json": rows, "prompt.md": "positive"})
    repo.write({"prompt.md": "Either positive or negative"})
    assert repo.check().code == 1
