"""Builds trace files as each source writes them."""

import csv
import io
import json
from itertools import count

SYSTEM = {"role": "system", "content": "You are production's assistant."}
_ids = count(1)


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def called(name, arguments, result, call_id="call_1"):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def span(attributes, trace=None, name="chat", parent="", **keys):
    """An OTLP span. Each starts after the one before."""
    number = next(_ids)
    return {
        "traceId": trace or f"{number:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": parent,
        "name": name,
        "startTimeUnixNano": str(1_700_000_000 * 10**9 + number * 10**6),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
        **keys,
    }


def chat(*messages, **keys):
    messages = [SYSTEM, *(user(each) if isinstance(each, str) else each for each in messages)]
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(messages, ensure_ascii=False),
    }
    return span(attributes | keys.pop("attributes", {}), **keys)


def otlp(*spans):
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {}, "spans": list(spans)}]}]}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def otlp_lines(*spans):
    return lines(map(otlp, spans))


def as_csv(rows, separator=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: 0 for row in rows for key in row}), delimiter=separator)
    writer.writeheader()
    for row in rows:
        writer.writerow({k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()})
    return text.getvalue()
