"""Reads Langfuse's traces, observations and scores, from downloads, table exports, blob exports and the API."""

from contextlib import suppress
from typing import Any

from evalsieve.project.foreign_messages.parts import Json, first
from evalsieve.traces.sources.conventions import KINDS, add_attributes
from evalsieve.traces.sources.payloads import add_payloads, decoded, mapping
from evalsieve.traces.span import Span, seconds

# A table export has a column for each score, which holds a list. These hold lists too.
_NOT_SCORES = {"input", "output", "metadata", "tags", "tracetags", "toolcallnames", "observations", "scores"}


def is_record(record: Json, fields: Json) -> bool:
    if "traceid" in fields and "id" in fields and ("type" in fields or "starttime" in fields):
        return True
    return _is_score(fields) or ("id" in fields and "timestamp" in fields and "traceid" not in fields)


def read(record: Json, fields: Json) -> tuple[str, Span]:
    if _is_score(fields):
        return "Langfuse", _score(fields)
    is_trace = "traceid" not in fields
    name = str(fields.get("name") or "")
    span = Span(
        trace_id=str(fields["id" if is_trace else "traceid"] or ""),
        id="" if is_trace else str(fields["id"]),
        parent_id=str(fields.get("parentobservationid") or ""),
        start=0.0 if is_trace else seconds(fields.get("starttime")),
        name=name,
        kind="prompt" if name.endswith("PromptTemplate") else KINDS.get(str(fields.get("type")).lower(), ""),
        failed=str(fields.get("level")).upper() == "ERROR",
        scores=_score_columns(fields | mapping(fields.get("scores"))),
        trace_name=name if is_trace else str(fields.get("tracename") or ""),
    )
    attributes = {} if is_trace else mapping(mapping(fields.get("metadata")).get("attributes"))
    if "openinference.span.kind" in attributes:  # Langfuse's own reading of these can lose the messages
        add_attributes(span, attributes)
    add_payloads(span, fields.get("input"), fields.get("output"))
    return "Langfuse", span


def _is_score(fields: Json) -> bool:
    return "traceid" in fields and "name" in fields and bool(fields.keys() & {"value", "stringvalue"})


def _score(fields: Json) -> Span:
    span, kind = Span(trace_id=str(fields["traceid"] or "")), str(fields.get("datatype")).upper()
    if kind == "CORRECTION":
        span.correction = str(fields.get("stringvalue") or "")
    elif kind != "TEXT":
        keys = ("stringvalue", "value") if kind == "CATEGORICAL" else ("value", "stringvalue")
        span.scores = [(str(fields["name"]), _number_or_label(first(fields, *keys)))]
    return span


def _score_columns(fields: Json) -> list[tuple[str, float | str]]:
    lists = ((name, decoded(cell)) for name, cell in fields.items() if name not in _NOT_SCORES)
    return [
        (name, _number_or_label(value))
        for name, values in lists
        if isinstance(values, list)
        for value in values
        if isinstance(value, int | float | str)
    ]


def _number_or_label(value: Any) -> float | str:
    with suppress(TypeError, ValueError):
        return float(value)
    return str(value)
