"""Reads spans and log records in OTLP JSON, and as Tempo, Jaeger, Phoenix and the console exporters write them."""

from typing import Any

from evalsieve.project.foreign_messages.parts import Json, first
from evalsieve.traces.sources.conventions import KINDS, add_attributes, add_event
from evalsieve.traces.sources.payloads import decoded, mapping
from evalsieve.traces.span import Span, seconds

_CONVENTIONS = ("gen_ai.", "openinference.", "llm.")


def is_record(record: Json, fields: Json) -> bool:
    has_id = "spanid" in fields or "context.spanid" in fields or "context" in fields
    return (has_id and bool(_trace_id(fields))) or _is_bare(record) or _is_log(fields)


def _source_of(attributes: Json) -> str:
    is_openinference = "openinference" in attributes or any(
        key.startswith("openinference.") for key in attributes
    )
    return "OpenInference" if is_openinference else "OpenTelemetry"


def read(record: Json, fields: Json) -> tuple[str, Span]:
    context = mapping(fields.get("context"))
    span = Span(
        trace_id=_trace_id(fields),
        id=_id(first(fields, "spanid", "context.spanid") or context.get("span_id")),
    )
    attributes = record if _is_bare(record) else _attributes(first(fields, "attributes", "tags"))
    if _is_log(fields):
        times = ("timeunixnano", "observedtimeunixnano", "timestamp", "observedtimestamp")
        span.start = next(filter(None, (seconds(fields.get(key)) for key in times)), 0.0)
        body = _value(fields.get("body"))
        add_event(span, str(fields.get("eventname") or attributes.get("event.name")), attributes, body)
        return "OpenTelemetry", span
    for column, cell in record.items():  # a Phoenix data frame
        if column.startswith("attributes.") and cell is not None:
            attributes[column[11:]] = decoded(cell) if column.endswith(("messages", "documents")) else cell
    parents = [reference["spanID"] for reference in fields.get("references") or ()]
    parents.append(mapping(fields.get("parentspancontext")).get("spanId"))
    span.parent_id = _id(first(fields, "parentspanid", "parentid") or parents[0])
    span.start = seconds(first(fields, "starttimeunixnano", "starttime", "timestamp"))
    span.name = str(first(fields, "name", "operationname") or "")
    span.kind = KINDS.get(str(fields.get("spankind")).lower(), "")
    status = first(mapping(fields.get("status")), "code", "status_code") or fields.get("statuscode")
    span.failed = str(status).upper().endswith(("2", "ERROR")) or attributes.get("error") is True
    add_attributes(span, attributes)
    events = decoded(first(fields, "events", "logs"))
    for event in events if isinstance(events, list) else ():
        values = _attributes(first(event, "attributes", "fields"))
        add_event(span, str(event.get("name") or values.get("event")), values)
    return "OpenInference" if "spankind" in fields else _source_of(attributes), span


def _is_bare(record: Json) -> bool:
    """Whether the record is one span's attributes, with nothing around them."""
    return any(key.startswith(_CONVENTIONS) for key in record)


def _is_log(fields: Json) -> bool:
    return "eventname" in fields or ("body" in fields and "spanid" in fields)


def _trace_id(fields: Json) -> str:
    return _id(first(fields, "traceid", "context.traceid") or mapping(fields.get("context")).get("trace_id"))


def _id(written: Any) -> str:
    text = str(written or "").removeprefix("0x")
    return text if text.strip("0") else ""


def _attributes(written: Any) -> Json:
    if isinstance(written, list):
        return {pair["key"]: _value(pair.get("value")) for pair in written}
    return mapping(written)


def _value(value: Any) -> Any:
    """Unwraps OTLP's `{"stringValue": …}` and its kin. Jaeger's values are bare."""
    if not isinstance(value, dict):
        return value
    for wrapper, inner in value.items():
        if wrapper in ("stringValue", "string_value"):
            return inner
        if wrapper in ("arrayValue", "array_value"):
            return [_value(item) for item in inner.get("values", ())]
        if wrapper in ("kvlistValue", "kvlist_value"):
            return _attributes(inner.get("values", []))
        if wrapper.endswith(("Value", "_value")):
            return int(inner) if wrapper.startswith("int") else inner
    return value or None
