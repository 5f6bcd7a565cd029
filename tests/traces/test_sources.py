"""One agent's trace gives the same case from every source."""

import gzip
import json

import pytest

from tests.traces.exports import SYSTEM, as_csv, called, chat, lines, otlp, otlp_lines, said, span, user

EARLIER = [user("Do you sell tents?"), said("Yes."), user("Où est ma commande?")]
FIRST = [SYSTEM, *EARLIER]
SECOND = [*FIRST, *called("track", {"order": 7}, "Sent on Monday.")]
TIMES = ["2026-05-29 13:46:19.963000", "2026-05-29 13:46:21.001000"]
CALLS = list(zip("ab", TIMES, (FIRST, SECOND), strict=True))


def flat(messages, prefix, call_prefix, function=""):
    attributes = {}
    for number, message in enumerate(messages):
        start = prefix.format(number)
        attributes |= {f"{start}.{key}": value for key, value in message.items() if isinstance(value, str)}
        for call in message.get("tool_calls", ()):
            attributes[f"{start}.{call_prefix}.id"] = call["id"]
            attributes |= {f"{start}.{call_prefix}.{function}{k}": v for k, v in call["function"].items()}
    return attributes


def old(messages):
    return flat(messages, "gen_ai.prompt.{}", "tool_calls.0")


def openinference(messages):
    attributes = flat(messages, "llm.input_messages.{}.message", "tool_calls.0.tool_call", "function.")
    return {"openinference.span.kind": "LLM"} | attributes


def events(messages):
    return [
        {
            "name": f"gen_ai.{m['role']}.message",
            "attributes": span({"gen_ai.event.content": json.dumps(m)})["attributes"],
        }
        for m in messages
    ]


def serialised(message):
    kind = {"system": "System", "user": "Human", "assistant": "AI", "tool": "Tool"}[message["role"]]
    kwargs = {key: value for key, value in message.items() if key != "role"}
    return {"lc": 1, "type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": kwargs}


CURRENT = [chat(*messages[1:], trace="t") for messages in (FIRST, SECOND)]
JAEGER = [
    {
        "traceID": "t",
        "spanID": id,
        "startTime": 1.7e15 + len(m),
        "tags": [{"key": k, "value": v} for k, v in old(m).items()],
    }
    for id, _, m in CALLS
]
PHOENIX = [
    {
        "context": {"trace_id": "t", "span_id": id},
        "span_kind": "LLM",
        "start_time": time,
        "attributes": openinference(m),
    }
    for id, time, m in CALLS
]
FRAME = [
    {
        "context.trace_id": "t",
        "context.span_id": id,
        "span_kind": "LLM",
        "attributes.input.value": {"messages": m},
    }
    for id, _, m in CALLS
]
LANGFUSE = [
    {"id": id, "traceId": "t", "type": "GENERATION", "startTime": time, "input": m} for id, time, m in CALLS
]
BLOB = [
    {
        "id": id,
        "trace_id": "t",
        "type": "GENERATION",
        "start_time": time,
        "input": json.dumps({"messages": m}),
    }
    for id, time, m in CALLS
]
RUNS = [
    {
        "run_id": id,
        "trace_id": "t",
        "run_type": "llm",
        "start_time": time,
        "inputs": {"messages": [list(map(serialised, m))]},
    }
    for id, time, m in CALLS
]
EXPORTS = {
    "OTLP lines, last span first": otlp_lines(*reversed(CURRENT)),
    "OTLP document": otlp(*CURRENT),
    "gzip": gzip.compress(otlp_lines(*CURRENT).encode()),
    "UTF-16": otlp_lines(*CURRENT).encode("utf-16"),
    "two files, one twice": {"a": otlp(CURRENT[1]), "b": otlp(CURRENT[0]), "c": otlp(CURRENT[0])},
    "Tempo": json.dumps({"batches": [{"instrumentationLibrarySpans": [{"spans": CURRENT}]}]}),
    "older convention": otlp(*(span(old(m), "t") for m in (FIRST, SECOND))),
    "span events": otlp(
        *(span({"gen_ai.request.model": "m"}, "t", events=events(m)) for m in (FIRST, SECOND))
    ),
    "Jaeger": json.dumps({"data": [{"traceID": "t", "spans": JAEGER, "processes": {}}]}),
    "OpenInference": otlp(*(span(openinference(m), "t") for m in (FIRST, SECOND))),
    "Phoenix": json.dumps({"data": PHOENIX}),
    "console, amid other output": "Starting\n[INFO] up\n".join(
        json.dumps(s, indent=4) + "\n" for s in PHOENIX
    ),
    "Phoenix CSV": as_csv(FRAME),
    "Langfuse download": json.dumps({"observations": LANGFUSE, "scores": []}),
    "Langfuse table": json.dumps(LANGFUSE),
    "Langfuse CSV": "Export\n\n" + as_csv(LANGFUSE, ";"),
    "Langfuse blobs": {
        "export/observations/1.jsonl.gz": gzip.compress(lines(BLOB).encode()),
        "export/a.md": "Hi",
    },
    "LangSmith folder": {"runs/t.jsonl": lines(RUNS)},
    "LangSmith tree": json.dumps({"id": "t", "run_type": "chain", "child_runs": RUNS}),
    "LangSmith CSV": as_csv(RUNS),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_source_gives_the_same_case(imported, export):
    (case,) = imported(EXPORTS[export]).cases
    assert case.pop("id").startswith("où-est-ma-commande-")
    assert case == {
        "description": "Imported from trace t",
        "input": EARLIER,
        "tool_results": {"track": "Sent on Monday."},
        "checks": [{"pairwise": True}],
    }


def test_content_in_log_records_joins_its_span_from_another_file(imported):
    call = span({"gen_ai.operation.name": "chat"}, "t", status={"code": "STATUS_CODE_ERROR"})
    body = {"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": "Hello?"}}]}}
    record = {"traceId": "t", "spanId": call["spanId"], "eventName": "gen_ai.user.message", "body": body}
    logs = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})
    (case,) = imported({"spans": otlp(call), "logs": logs}).cases
    assert (case["input"], case["tags"]) == ("Hello?", ["error"])


def test_feedback_may_be_true_or_false(imported):
    records = []
    for id, question, score in (("a", "Is it waterproof?", False), ("b", "How heavy is it?", True)):
        records.append(
            {"id": id, "run_type": "llm", "inputs": {"messages": [{"role": "user", "content": question}]}}
        )
        records.append({"run_id": id, "key": "thumbs", "score": score})
    found = [(case["input"], case.get("tags")) for case in imported(json.dumps(records)).cases]
    assert found == [("Is it waterproof?", ["bad-feedback"]), ("How heavy is it?", None)]


def test_a_table_of_traces_gives_its_inputs_and_scores(imported):
    rows = [
        {"id": "a", "timestamp": TIMES[0], "input": {"question": "Is it waterproof?"}, "rating": [1]},
        {"id": "b", "timestamp": TIMES[0], "input": "How heavy is it?", "rating": [4], "tags": ["bad"]},
    ]
    found = [(case["input"], case.get("tags")) for case in imported(as_csv(rows)).cases]
    assert found == [("Is it waterproof?", ["bad-feedback"]), ("How heavy is it?", None)]
