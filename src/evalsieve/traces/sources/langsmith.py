"""Reads LangSmith's runs and feedback, from its SDKs, its API and its command line."""

from evalsieve.project.foreign_messages.parts import Json, first
from evalsieve.traces.sources.conventions import KINDS
from evalsieve.traces.sources.payloads import add_payloads, mapping
from evalsieve.traces.span import Span, seconds


def is_record(record: Json, fields: Json) -> bool:
    return "runtype" in fields or {"runid", "key"} <= fields.keys()


def read(record: Json, fields: Json) -> tuple[str, Span]:
    if "runtype" not in fields:
        score = first(fields, "score", "value")
        scores = [(str(fields["key"]), score)] if isinstance(score, int | float | str) else []
        return "LangSmith", Span(trace_id=str(first(fields, "traceid", "runid")), scores=scores)
    run_id = str(first(fields, "id", "runid") or "")
    span = Span(
        trace_id=str(first(fields, "traceid", "parentrunid") or run_id),
        id=run_id,
        parent_id=str(fields.get("parentrunid") or ""),
        start=seconds(fields.get("starttime")),
        name=str(fields.get("name") or ""),
        kind=KINDS.get(str(fields["runtype"]).lower(), ""),
        failed=bool(fields.get("error")) or fields.get("status") == "error",
    )
    for name, stats in mapping(fields.get("feedbackstats")).items():
        values = [stats["avg"]] if stats.get("avg") is not None else list(stats.get("values") or ())
        span.scores += [(name, value) for value in values]
    add_payloads(span, fields.get("inputs"), fields.get("outputs"))
    if isinstance(span.output, dict) and span.output.keys() == {"output"}:  # how it stores any other value
        span.output = span.output["output"]
    return "LangSmith", span
