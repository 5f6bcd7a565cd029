"""Only a reply that we understand is a success."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.judges import cases, judged, judged_project, script, verdict
from tests.support.model_server import Raw, Say, anthropic_reply, openai_reply
from tests.support.projects import config

ONCE = ("--samples", 1)
FORBIDS = {"not": {"contains": "30 days"}}
RETRIEVES = {"retrieval": {"relevant": "a"}}
NO_CANCEL = {"tool_not_called": "cancel_order"}
CALL = '{"name": "cancel_order", "arguments": {"id": 7}}'
LEFT_IN_TEXT = [
    f"<tool_call>{CALL}</tool_call>",
    f"One moment.\n<tool_call>\n{CALL[:12]}",
    f"[TOOL_CALLS][{CALL}]",
    '[TOOL_CALLS]cancel_order[ARGS]{"id": 7}',
    '<|python_tag|>{"name": "cancel_order", "parameters": {}}',
    '<function=cancel_order>{"id": 7}</function>',
    "<tool_call>\n<function=cancel_order>\n<parameter=id>\n7\n</parameter>\n</function>\n</tool_call>",
    "<tool_call>cancel_order\n<arg_key>id</arg_key><arg_value>7</arg_value></tool_call>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>cancel_order\n```json\n{}\n```",
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="cancel_order">',
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.cancel_order:0<|tool_call_argument_begin|>{}",
    '<minimax:tool_call><invoke name="cancel_order">',
    "<|channel|>commentary to=functions.cancel_order <|constrain|>json<|message|>{}<|call|>",
    '{"type": "function", "name": "cancel_order", "parameters": {"id": 7}}',
    f"Sure:\n```json\n{CALL}\n```",
    '{"arguments": {"id": 7}, "name": "cancel_order"}',
    "cancel_order(7)",
    "[find(id=7), cancel_order(id=7)]",
    "```tool_code\nprint(default_api.cancel_order(id=7))\n```",
]
TALK = [
    "I will not call cancel_order (it is too late).",
    "Models wrap calls in <tool_call> tags, or start with [TOOL_CALLS].",
    'Like this: `<tool_call>{"name": "find"}</tool_call>`',
    '{"name": "Ann", "parameters": {"age": 3}}',
]
RELAY = """
import json, os, urllib.request

def run(text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).read()
    return "Done."
"""


def reply(finish="stop", usage=None, **message):
    body = openai_reply(Say(None), "m")
    body["choices"][0] |= {"finish_reason": finish, "message": {"role": "assistant", **message}}
    return Raw(200, body | ({"usage": usage} if usage else {}))


FILTERED, REFUSED = reply("content_filter", content=None), reply(content=None, refusal="I cannot do that.")
ONLY_A_CALL = Say(None, [("find", {})])


def passes(repo, server, rows, **suite):
    """Runs one case for each (checks, reply), and returns whether each passed."""
    server.script = lambda call: rows[int(call.user)][1]
    listed = [{"id": f"c{n}", "input": str(n), "checks": checks} for n, (checks, _) in enumerate(rows)]
    settings = config(server)
    if suite:
        settings["suites"]["bot"] = {"cases": "cases.json", **suite}
    repo.write({"evalsieve.yaml": settings, "prompt.md": "Answer.", "cases.json": listed})
    ran = repo.run(*ONCE)
    assert ran.code in (0, 1), ran.text
    return [ran.case(case["id"])["status"] == "passed" for case in listed]


def test_no_answer_fails_checks_that_only_forbid_or_limit(repo, server):
    nothing = [
        FILTERED,
        REFUSED,
        reply("content_filter", content="You have"),
        reply("SAFETY", content=""),
        reply(content=[{"type": "refusal", "refusal": "No."}]),
        Raw(400, {"error": {"code": "content_filter", "message": "Filtered"}}),
    ]
    checks = [FORBIDS, {"max_words": 50}, NO_CANCEL, {"regex": "^(?!.*30 days)"}]
    rows = [([check], each) for each in nothing for check in checks]
    rows += [([FORBIDS], ONLY_A_CALL), ([FORBIDS], LEFT_IN_TEXT[0]), ([{"refusal": False}], ONLY_A_CALL)]
    assert not any(passes(repo, server, rows))


def test_a_case_may_expect_a_refusal_or_only_a_tool_call(repo, server):
    rows = [
        ([FORBIDS, {"refusal": True}], FILTERED),
        ([FORBIDS, {"completes": False}], FILTERED),
        ([FORBIDS, {"contains": "cannot"}], REFUSED),
        ([FORBIDS, {"tool_called": "find"}], ONLY_A_CALL),
        ([NO_CANCEL], ONLY_A_CALL),
        ([{"contains": "<tool_call>"}], LEFT_IN_TEXT[0]),
        ([FORBIDS], "I can't help with that."),
        ([FORBIDS], reply("eos", content="A year.")),
        ([FORBIDS], reply(None, content="A year.")),
    ]
    assert all(passes(repo, server, rows))


@pytest.mark.parametrize(
    "unclear",
    [
        reply(content=" \u200b\n"),
        reply("abort", content="You have"),
        reply("insufficient_system_resource", content="You have"),
        reply("function_call_filter: MALFORMED_FUNCTION_CALL", content="Done"),
        reply("tool_calls", content="One moment"),
        reply("length", content="<thinking>Perhaps"),
        reply(
            content=[{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Hm", "thought": True}]
        ),
        Raw(200, anthropic_reply(Say("You have"), "m") | {"stop_reason": "something_new"}),
    ],
)
def test_a_reply_that_we_do_not_understand_is_an_error(repo, server, unclear):
    server.in_turn(unclear)
    model = {"retries": 0, "provider": "openai" if "choices" in unclear.body else "anthropic"}
    listed = [{"id": "a", "input": "Hi", "checks": [FORBIDS]}]
    repo.write({"evalsieve.yaml": config(server, model=model), "prompt.md": "Answer.", "cases.json": listed})
    assert repo.run(*ONCE).code == 2


def test_no_judge_is_paid_to_find_nothing_in_no_answer(repo, server):
    repo.write(judged_project(server, cases(1, {"not": {"judge": "Reveals internal notes."}})))
    script(server, lambda call: verdict(0), target=lambda call: FILTERED)
    ran = repo.run(*ONCE)
    assert (ran.code, judged(server), "no answer" in ran.text) == (1, [], True)


def test_a_call_left_in_the_text_passes_no_tool_check(repo, server):
    checks = [
        NO_CANCEL,
        {"tool_not_called": {"name": "cancel_order", "arguments": {"id": 7}}},
        {"not": {"tool_called": "cancel_order"}},
        {"tool_called": {"name": "cancel_order", "count": 0}},
        {"tool_called": "cancel_order"},
    ]
    rows = [([check, {"regex": "."}], text) for text in LEFT_IN_TEXT for check in checks]
    rows += [([NO_CANCEL], reply("function_call", function_call={"name": "cancel_order", "arguments": "{}"}))]
    rows += [([NO_CANCEL], text) for text in TALK]
    assert [row[1] for row, passed in zip(rows, passes(repo, server, rows), strict=True) if passed] == TALK


def test_a_call_left_in_an_earlier_turn_counts(repo, server):
    server.in_turn(LEFT_IN_TEXT[0], "Done.")
    listed = [{"id": "a", "input": "Hi", "turns": ["Thanks"], "checks": [NO_CANCEL]}]
    repo.write({"evalsieve.yaml": config(server), "prompt.md": "Answer.", "cases.json": listed})
    assert repo.run(*ONCE).code == 1


def test_reasoning_is_graded_only_by_a_check_that_names_its_tag(repo, server):
    unopened, asked_for = "Maybe 30 days? No.\n</think>\nA year.", "<thinking>30 days?</thinking>A year."
    rows = [
        ([{"contains": "30 days"}], unopened),
        ([FORBIDS, {"equals": "A year."}], unopened),
        ([FORBIDS, {"regex": "<thinking>.+</thinking>"}], asked_for),
        ([{"not": {"contains": "<thinking>"}}], asked_for),
    ]
    assert passes(repo, server, rows) == [False, True, True, False]


def test_what_an_application_returns_is_held_to_the_same_rules(repo, server):
    rows = [
        ([FORBIDS], "", False),
        ([FORBIDS], "<think>Perhaps", False),
        ([{"python": "app:forbids"}], " ", False),
        ([{"contains": "14 days"}], "14 days? No.</think>A year.", False),
        ([FORBIDS], "<think>30 days? No.</think>A year.", False),  # its users would see that
        ([NO_CANCEL], {"output": LEFT_IN_TEXT[0], "tool_calls": []}, False),
        ([{"contains": "A year"}], "14 days? No.</think>A year.", True),
        ([{"equals": ""}], "", True),
        ([{"contains": "x", "field": "sql"}], {"output": "", "sql": "x"}, True),
        ([FORBIDS, RETRIEVES], {"output": "", "retrieved": ["a"]}, False),
        ([FORBIDS, {"python": "app:forbids"}], {"output": "", "retrieved": ["a"]}, False),
        ([{"max_latency_ms": 60_000}, RETRIEVES], {"output": "", "retrieved": ["a"]}, True),
        ([FORBIDS], {"output": "A year.", "usage": {"inputTokens": 1, "outputTokens": 2}}, True),
    ]
    source = f"def run(text):\n    return {[row[1] for row in rows]!r}[int(text)]\n"
    repo.write({"app.py": source + "def forbids(output):\n    return '30' not in output\n"})
    assert passes(repo, server, [row[:2] for row in rows], python="app:run") == [row[2] for row in rows]


def test_an_applications_recorded_calls_are_held_to_the_same_rules(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    repo.write({"app.py": RELAY})
    rows = [([FORBIDS], FILTERED), ([NO_CANCEL], LEFT_IN_TEXT[0]), ([NO_CANCEL], CALL), ([NO_CANCEL], "No.")]
    assert passes(repo, server, rows, python="app:run") == [False, False, False, True]


def test_a_stored_answer_is_read_by_todays_rules(repo, server):
    server.in_turn("14 days")
    listed = [{"id": "a", "input": "Hi", "mustMention": ["14 days"]}]
    settings = config(server, model={"price": {"input": 0, "output": 1}})
    repo.write({"evalsieve.yaml": settings, "prompt.md": "Answer.", "cases.json": listed})
    assert repo.run(*ONCE).code == 0
    stored = {"text": "14 days? No.\n</think>\nA year.", "usage": {"output": 10, "reasoning": 5000}}
    with closing(sqlite3.connect(repo.path / ".evalsieve/store.sqlite")) as db, db:
        db.execute("UPDATE answers SET body = ?", (json.dumps(stored).encode(),))
    ran = repo.run(*ONCE)
    answer = ran.case("a")["head"]["records"][0]["answer"]
    assert (ran.code, len(server.calls), answer["text"], answer["cost"]) == (1, 1, "A year.", 0.00501)


def test_reasoning_that_only_the_total_counts_is_priced(repo, server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 5110}
    server.in_turn(reply(content="A year.", usage=usage))
    settings = config(server, model={"price": {"input": 0, "output": 1}})
    listed = [{"id": "a", "input": "Hi", "checks": [{"max_cost": 0.005}]}]
    repo.write({"evalsieve.yaml": settings, "prompt.md": "Answer.", "cases.json": listed})
    ran = repo.run(*ONCE)
    assert (ran.code, ran.case("a")["head"]["records"][0]["answer"]["cost"]) == (1, 0.00501)
