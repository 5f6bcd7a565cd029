"""Datasets load as they are, or get the mapping to add."""

import csv
import io
import json
import re

import pytest
import yaml

from evalsieve.errors import InputError
from evalsieve.project.project import open_project
from tests.support.projects import config

Q, A = "Capital of France?", "Paris"
SYSTEM, USER = {"role": "system", "content": "Old prompt"}, {"role": "user", "content": Q}
REPLY = {"role": "assistant", "content": A}
CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"city": "{{ x }}"}'}}


def saved(name, rows):
    if name.endswith(".jsonl"):
        return "".join(json.dumps(row) + "\n" for row in rows)
    if not name.endswith(".csv") or isinstance(rows, str):
        return rows
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in r.items()} for r in rows
    )
    return text.getvalue()


@pytest.fixture
def load(repo, server):
    def cases(name, rows, fields=None, judge="chat", **suite):
        suite = {"cases": name if fields is None else {"file": name, "fields": fields}, **suite}
        settings = config(server, suite, judge=judge)
        repo.write({"evalsieve.yaml": settings, name: saved(name, rows), "prompt.md": "Hi"})
        return open_project(repo.path).suites["bot"].cases

    return cases


def checks(case):
    return [check.describe() for check in case.checks]


LANGFUSE = {
    "id": "1",
    "status": "ACTIVE",
    "datasetName": "d",
    "sourceTraceId": None,
    "createdAt": "2025-01-01",
}
EVERY_FORMAT = {
    "question and answer": ({"Question": Q, "ANSWER": A, "plan": "pro"}, {"plan": "pro"}),
    "query": ({"query": Q, "Ground Truth": A}, {}),
    "with ids": ({"id": "1", "question": Q, "answer": A}, {}),
    "classes": ({"text": Q, "label": A}, {}),
    "evals": ({"input": Q, "ideal": [A]}, {}),
    "legacy": ({"prompt": Q, "completion": f" {A} END"}, {}),
    "chat": ({"messages": [SYSTEM, USER, REPLY], "tools": []}, {"system": "Old prompt"}),
    "alpaca": ({"instruction": Q, "input": "", "output": A}, {}),
    "deepeval": (
        {"input": Q, "actual_output": "Lyon", "expected_output": A, "context": "a|b", "source_file": None},
        {"context": ["a", "b"]},
    ),
    "ragas": (
        {"user_input": Q, "response": "Lyon", "reference": A, "retrieved_contexts": ["a"]},
        {"retrieved_contexts": ["a"]},
    ),
    "ragas with sources": (
        {"user_input": Q, "reference": A, "reference_contexts": "['a|b']", "source_file": "f"},
        {"reference_contexts": ["a|b"], "source_file": "f"},
    ),
    "reinforcement fine-tuning": ({"messages": [USER], "correct_label": A}, {}),
    "old ragas": (
        {"question": Q, "answer": "Lyon", "ground_truth": A, "contexts": ["a"]},
        {"contexts": ["a"]},
    ),
    "langfuse": ({**LANGFUSE, "input": {"text": Q, "plan": "pro"}, "expectedOutput": REPLY}, {"plan": "pro"}),
    "langsmith": ({"inputs": {"question": Q}, "outputs": {"answer": A, "sources": ["x"]}}, {}),
    "langsmith's columns": (
        {"input_question": Q, "input_plan": "pro", "output_answer": A, "output_sources": "x"},
        {"plan": "pro"},
    ),
    "phoenix": ({"id": "1", "input": {"q": Q}, "output": {"a": A}, "metadata": ""}, {"metadata": ""}),
}


@pytest.mark.parametrize("name", ["d.json", "d.jsonl", "d.csv"])
@pytest.mark.parametrize("shape", EVERY_FORMAT)
def test_a_usual_shape_needs_no_mapping(load, shape, name):
    row, variables = EVERY_FORMAT[shape]
    (case,) = load(name, [row])
    assert (case.input, case.expected, case.vars, checks(case)) == (Q, A, variables, ['must answer "Paris"'])


@pytest.mark.parametrize(
    "data",
    [
        [{"item": {"question": Q, "answer": A}, "sample": {"output_text": "Lyon"}}],
        [
            {
                "input": {"messages": [USER], "tools": []},
                "preferred_output": [REPLY],
                "non_preferred_output": [USER],
            }
        ],
        [{"messages": [USER, REPLY, USER, REPLY | {"content": "Lyon", "weight": 0}]}],
        [{"conversations": [{"from": "human", "value": Q}, {"from": "gpt", "value": A}]}],
        [{"question": Q, "answers": {"text": [A, A], "answer_start": [1, 9]}}],
        [{**LANGFUSE, "input": Q, "expectedOutput": A}, {**LANGFUSE, "input": "Old", "status": "ARCHIVED"}],
        {"version": 2, "data": [{"question": Q, "answer": A}]},
        {"question": [Q], "answer": [A]},
    ],
)
def test_other_json_shapes(load, data):
    assert [(case.input, case.expected, case.vars) for case in load("d.json", data)] == [(Q, A, {})]


def test_system_messages_stay_where_they_are_part_of_the_case(load):
    rows = [{"messages": [SYSTEM | {"content": text}, USER, REPLY]} for text in ("Doc 1", "Doc 2")]
    assert [case.input[0]["content"] for case in load("d.jsonl", rows)] == ["Doc 1", "Doc 2"]
    (case,) = load("d.jsonl", [{"input": [SYSTEM, USER], "ideal": [A, "Paree"]}])
    assert (case.input, checks(case)) == ([SYSTEM, USER], ['must answer "Paris" or "Paree"'])


def test_expected_tool_calls_are_checked_and_never_rendered(load):
    calls = {"role": "assistant", "tool_calls": [CALL]}
    wanted = 'must call find({"city":"{{ x }}"})'
    assert checks(load("d.jsonl", [{"messages": [USER, calls]}])[0]) == [wanted]
    result = {"role": "tool", "tool_call_id": "c", "content": "ok"}
    (case,) = load("d.jsonl", [{"messages": [USER, calls, result, REPLY]}])
    assert (len(case.input), case.expected) == (3, A)
    golden = {"input": Q, "expected_tools": [{"name": "find", "inputParameters": {"city": "{{ x }}"}}]}
    assert checks(load("d.csv", [golden], checks=[{"max_words": 9}])[0])[1:] == [wanted]
    assert len(load("d.csv", [golden], {"checks": None}, checks=[{"max_words": 9}])[0].checks) == 1


def test_tool_calls_among_an_example_s_outputs_are_checked(load):
    outputs = [{"expected_trajectory": ["find"]}, {"response": A, "expected_tools": ["find"]}]
    rows = [{"inputs": {"question": f"Q{n}"}, "outputs": each} for n, each in enumerate(outputs)]
    assert list(map(checks, load("d.json", rows))) == [
        ["must call find"],
        ['must answer "Paris"', "must call find"],
    ]


@pytest.mark.parametrize("name", ["d.jsonl", "d.csv"])
def test_a_follow_up_is_asked_after_its_history(load, name):
    row = {"question": "And of Peru?", "chat_history": [USER, REPLY], "answer": "Lima"}
    assert load(name, [row])[0].input == [USER, REPLY, USER | {"content": "And of Peru?"}]
    assert load(name, [row], {"vars": {"chat_history": "chat_history"}})[0].input == "And of Peru?"
    assert load(name, [row], prompt="chat.yaml")[0].input == "And of Peru?"


def test_an_instruction_is_joined_to_its_input_and_nan_is_no_answer(load):
    (case,) = load("d.csv", [{"instruction": "Translate", "input": "Hola", "ground_truth": "nan"}])
    assert (case.input, case.expected) == ("Translate\n\nHola", None)


def test_a_played_out_conversation_is_cut_at_the_last_question(load):
    first, second = ({"name": name, "args": {}} for name in ("first", "second"))
    turns = [("human", "One", None), ("ai", "", [first]), ("tool", "ok", None), ("human", "Two", None)]
    turns += [("ai", "", [second]), ("tool", "ok", None), ("ai", "An earlier answer", None)]
    played = [{"type": kind, "content": text, "tool_calls": calls} for kind, text, calls in turns]
    (case,) = load(
        "d.jsonl", [{"user_input": played, "reference": "Booked", "reference_tool_calls": [first, second]}]
    )
    assert case.input[-1] == {"role": "user", "content": "Two"}
    assert "reaches the outcome" in checks(case)[0]
    assert checks(case)[1:] == ["must call second"]


@pytest.mark.parametrize("name", ["d.jsonl", "d.csv"])
def test_fields_map_columns_and_paths(load, name):
    row = {
        "Key": 7,
        "data": {"ask": Q, "gold": [{"text": A}], "plan": "pro"},
        "Kind": "geo",
        "must": "x",
        "n.b": "y",
    }
    fields = {"id": "key", "input": "data.ask", "expected": "data.gold[0].text", "tags": "kind"}
    (case,) = load(name, [row], fields | {"mustMention": "must", "vars": {"note": "n.b"}})
    assert (case.id, case.input, case.expected, case.tags) == ("7", Q, A, ["geo"])
    assert (case.vars, checks(case)) == (
        {"data": {"plan": "pro"}, "Kind": "geo", "note": "y"},
        ['must mention "x"'],
    )


def test_mappings_work_in_lists_globs_and_held_out_sets(repo, server):
    fields = {"input": "x", "expected": "y"}
    suite = {
        "cases": ["own.json", {"file": "*.csv", "fields": fields}],
        "holdout": {"file": "h.csv", "fields": fields},
    }
    files = {f"{name}.csv": f"x,y\nSay {name},{A}\n" for name in "abh"} | {
        "own.json": [{"input": Q, "expected": A}]
    }
    repo.commit({"evalsieve.yaml": config(server, suite), "prompt.md": A, **files})
    ran = repo.run("--samples", 1)
    assert (ran.code, [case["input"] for case in ran.suite()["cases"]]) == (0, [Q, "Say a", "Say b"])
    assert (len(server.calls), "Say h" in json.dumps(ran.result)) == (4, False)
    assert "sheet" in json.loads(repo.cli("schema").out)["$defs"]["CaseFile"]["properties"]


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("d.csv", {"Nr": "1", "Frage": Q, "Antwort": A}, A),
        ("d.jsonl", {"question": Q, "response": A}, A),
        ("d.jsonl", {"question": Q, "answer": A, "reference": "p. 4"}, A),
        ("d.jsonl", {"question": Q, "answer": A, "contexts": ["ragas"]}, A),
        ("d.jsonl", {"question": Q, "query": "SELECT 1", "answer": A}, A),
        ("d.jsonl", {"inputs": {"topic": "geo", "ask": Q}, "outputs": {"answer": A}}, A),
        ("d.jsonl", {"question": Q, "instances": [{"output": A}]}, A),
        ("d.jsonl", {"question": Q, "answerable": True, "expected_keywords": [A]}, None),
        ("d.csv", {"Kategorie": "geo", "Frage": Q, "Antwort": A}, A),
        ("d.csv", {"db": "geo", "query": A, "question": Q}, A),
        ("d.csv", {"question": Q, "__expected": A}, A),
        ("d.jsonl", {"messages": [USER], "right_answer": A}, A),
        ("my data.csv", {"Kunde: Text": Q, "Soll (de)": A}, A),
    ],
)
def test_an_ambiguous_file_gets_a_mapping_that_works(load, name, row, expected):
    with pytest.raises(InputError) as error:
        load(name, [row])
    entry = yaml.safe_load(re.search(r"write `(cases: .*?)`", str(error.value))[1])
    (case,) = load(name, [row], **entry)
    assert (case.input, case.expected, "Paris" in checks(case)[0]) == (Q, expected, True)


@pytest.mark.parametrize("name", ["d.jsonl", "d.csv"])
@pytest.mark.parametrize(
    ("row", "fields", "said"),
    [
        ({"question": Q, "answer": A, "mustMentoin": "x"}, None, "Did you mean `mustMention`"),
        (
            {"question": Q, "answer": A, "mustMentoin": "x"},
            {"input": "question"},
            "Did you mean `mustMention`",
        ),
        ({"question": Q, "answer": A, "should_not_contain": "x"}, None, "`mustNotMention`"),
        ({"question": Q, "answer": A, "regex": "x"}, None, "a kind of check"),
        ({"question": Q, "expectd": A}, None, "Did you mean `expected`"),
        ({"question": Q, "answer": A}, {"input": "qestion"}, "Did you mean `question`"),
        ({"question": Q, "answer": A}, {"inptu": "question"}, "Did you mean `input`"),
        ({"question": "", "answer": A}, None, "`question` is empty"),
        ({"inputs": {"q": Q}, "run_type": "llm"}, None, "cases import"),
    ],
)
def test_a_mistake_is_an_error(load, name, row, fields, said):
    with pytest.raises(InputError, match=said):
        load(name, [row], fields)


def test_a_table_with_ids_and_checks_keeps_its_columns_as_variables(load):
    row = {"id": "a", "input": Q, "question": "Other", "answer": A, "response": "Lyon"}
    (case,) = load("d.csv", [row], checks=[{"equals": "{{ answer }}"}])
    assert (case.input, case.expected, list(case.vars)) == (Q, None, ["question", "answer", "response"])
    (case,) = load("d.csv", [{"id": "a", "question": Q, "mustMention": A}], prompt="chat.yaml")
    assert (case.input, case.vars) == ("", {"question": Q})


def test_a_function_is_asked_the_question_of_a_table_with_ids_and_checks(repo):
    repo.commit(
        {
            "evalsieve.yaml": {"suites": {"bot": {"python": "app:answer", "cases": "d.csv"}}},
            "app.py": "def answer(text, vars):\n    return f'{text} and {vars[\"question\"]}'",
            "d.csv": "id,question,mustMention\na,Why?,Why? and Why?\n",
        }
    )
    ran = repo.run("--samples", 1)
    assert ran.code == 0, ran.text


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Questions\nHello, you\nBye\n", ["Hello, you", "Bye"]),
        ("Our set,\n\nquestion,kind\nOne,answer\nTwo,id\n", ["One", "Two"]),
        ("```csv\nquestion,kind\nOne,x\n```\n", ["One"]),
        (",question\n0,One\n1,Two\n", ["One", "Two"]),
    ],
)
def test_the_header_is_found(load, text, asked):
    assert [case.input for case in load("d.csv", text)] == asked


LONG = "You have 14 days from delivery to ask for a refund."


def test_the_default_check_suits_the_expected_answer(load):
    rows = [{"question": str(n), "answer": each} for n, each in enumerate([LONG, {"size": "L"}, 14, None])]
    kinds = [case.checks[0].kind_name() for case in load("d.jsonl", rows)]
    assert kinds == ["judge", "json_match", "answer_is", "pairwise"]
    assert checks(load("d.jsonl", rows[:1], checks=[{"contains": "{{ answer }}"}])[0]) == [
        f'must mention "{LONG}"'
    ]


@pytest.mark.parametrize("row", [{"question": Q, "answer": LONG}, {"input": Q, "actual_output": A}])
def test_without_a_judge_the_line_to_add_is_named(load, row):
    with pytest.raises(InputError, match="Add the line `judge: chat` to evalsieve"):
        load("d.jsonl", [row], judge=None)


@pytest.mark.parametrize(
    ("file", "prompt"),
    [
        ("chat.yaml", "- {role: user, content: 'Q: {{ query }}'}"),
        ("chat.prompty", "---\nname: q\n---\nuser:\nQ: {{ query }}"),
    ],
)
def test_a_prompt_may_call_the_input_by_its_column(repo, server, file, prompt):
    suite = {"cases": "d.csv", "prompt": file}
    repo.write({"evalsieve.yaml": config(server, suite), file: prompt, "d.csv": f"Query,answer\n{Q},{A}\n"})
    repo.run("--samples", 1)
    assert server.calls[0].body["messages"] == [{"role": "user", "content": f"Q: {Q}"}]


@pytest.mark.parametrize(
    "fields",
    [{"expected": "easy"}, {"input": "other", "expected": "easy"}, {"expected": None}, {"id": "easy"}],
)
def test_a_change_cannot_loosen_its_gate_by_editing_the_mapping(repo, server, fields):
    rows = [{"question": f"Q{n}", "other": f"R{n}", "answer": A, "easy": f"e{n}"} for n in range(6)]
    easy = " ".join(row["easy"] for row in rows)
    files = {"d.csv": saved("d.csv", rows), "prompt.md": f"{A} {easy}"}
    repo.commit({"evalsieve.yaml": config(server, {"cases": "d.csv"}), **files})
    suite = {"cases": {"file": "d.csv", "fields": fields}, "checks": [{"max_words": 50}]}
    repo.write({"evalsieve.yaml": config(server, suite), "prompt.md": easy})
    assert repo.check().code == 1
