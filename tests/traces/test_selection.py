"""Which traces become cases."""

import json
import random

import pytest

from tests.traces.exports import called, chat, lines, otlp, otlp_lines, said

LONG = "How long does the delivery of tents to Norway take?"


@pytest.mark.parametrize(
    ("one", "other", "cases"),
    [
        (LONG, "hi, how long does the delivery of tents to norway take, please", 1),
        (LONG, LONG.replace("take", "usually take"), 1),
        (LONG, LONG.replace("delivery", "delivrey"), 1),
        ("Where is order A-10234? I am ana@shop.org", "Where is order B-99871? I am bo@shop.org", 1),
        (LONG, LONG.replace("Norway", "Chile"), 2),
        ("I do want to cancel my yearly plan", "I do not want to cancel my yearly plan", 2),
        ("Please activate my account for me right now", "Please deactivate my account for me right now", 2),
        ("What is 2+2?", "What is 2*2?", 2),
        ("我想退货", "我想换货", 2),
    ],
)
def test_near_duplicates_are_dropped_and_different_questions_kept(imported, one, other, cases):
    ran = imported(otlp(chat(one), chat(other)))
    assert (len(ran.cases), ran.counts["duplicates"]) == (cases, 2 - cases)


def test_the_same_words_in_another_conversation_are_another_case(imported):
    assert (
        len(
            imported(otlp(chat("Refund?", said("Sure?"), "Yes"), chat("Delete?", said("Sure?"), "Yes"))).cases
        )
        == 2
    )


def test_of_duplicates_the_failed_one_is_kept_or_else_the_one_with_tool_results(imported):
    spans = [
        chat("Why?"),
        chat("why", status={"code": 2}),
        chat("How?"),
        chat("How?", *called("find", {}, "So")),
    ]
    assert [(c["input"], "tool_results" in c) for c in imported(otlp(*spans)).cases] == [
        ("why", False),
        ("How?", True),
    ]


def test_rare_topics_are_picked_beside_a_common_one_whatever_the_order(imported):
    rng = random.Random(1)
    things, times = (
        ["tent", "stove", "lamp", "boots", "jacket", "mat", "rope", "knife"],
        ["today", "yesterday", "again", "twice", "early"],
    )
    spans = [chat(f"I want a refund for the {a} that I bought {b}") for a in things for b in times]
    rare = ["Do you ship to Peru?", "My discount code fails at checkout", "Delete all data about me"]
    spans += map(chat, rare)
    first = imported(otlp_lines(*spans), "--count", 5)
    assert set(rare) < set(first.inputs)
    assert (len(first.cases), first.counts["not_chosen"]) == (5, 38)
    rng.shuffle(spans)
    assert imported(otlp_lines(*spans), "--count", 5).cases == first.cases


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("thumbs", 0, 1),
        ("vote", -1, 1),
        ("stars", 2, 4),
        ("toxicity", 0.9, 0.1),
        ("verdict", "Incorrect", "Correct"),
    ],
)
def test_errors_and_bad_feedback_come_first(imported, name, bad, good):
    topics = ["tents", "stoves", "lamps", "boots", "ropes", "mats", "knives", "maps"]
    records = [{"id": t, "traceId": t, "type": "GENERATION", "input": f"About {t}"} for t in topics]
    records[0]["level"] = "ERROR"
    records += [{"traceId": t, "name": name, "value": bad if t == "maps" else good} for t in topics]
    records += [{"traceId": t, "name": "cost", "value": 0.01} for t in topics]
    records += [{"traceId": t, "name": "asks_follow_up", "value": int(t == "mats")} for t in topics]
    ran = imported(lines(records), "--count", 2)
    assert {case["input"]: case["tags"] for case in ran.cases} == {
        "About tents": ["error"],
        "About maps": ["bad-feedback"],
    }


def test_langsmith_s_feedback_and_langfuse_s_corrections_count(imported):
    run = {
        "id": "a",
        "run_type": "llm",
        "inputs": {"prompts": ["Why?"]},
        "feedback_stats": {"user": {"avg": 0}},
    }
    scores = [{"traceId": "b", "name": "output", "dataType": "CORRECTION", "value": 0, "stringValue": "So."}]
    download = {
        "observations": [{"id": "o", "traceId": "b", "type": "GENERATION", "input": "How?"}],
        "scores": scores,
    }
    cases = imported({"a": json.dumps(run), "b": json.dumps(download)}).cases
    assert {c["input"]: (c["tags"], c.get("expected")) for c in cases} == {
        "Why?": (["bad-feedback"], None),
        "How?": (["bad-feedback"], "So."),
    }


def test_one_feature_or_only_first_turns_can_be_taken(imported):
    traces = otlp(
        chat("Why?", name="support"), chat("A", said("B"), "C", name="support"), chat("Title", name="title")
    )
    assert "import each with --name: support (2), title (1)" in imported(traces).text
    assert imported(traces, "--name", "sup*", "--single-turn").inputs == ["Why?"]
    ran = imported(traces, "--name", "search")
    assert (ran.code, "`support`, `title`" in ran.text) == (2, True)
