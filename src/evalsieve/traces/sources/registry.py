"""Tells a record's source from its keys. Each source has `is_record` and `read`."""

from evalsieve.digest import digest
from evalsieve.project.foreign_messages.parts import Json
from evalsieve.traces.sources import langfuse, langsmith, opentelemetry
from evalsieve.traces.sources.payloads import by_letters
from evalsieve.traces.span import Span

_SOURCES = (langsmith, opentelemetry, langfuse)

# For each source, why its traces may hold no content.
CAPTURE_ADVICE = {
    "OpenTelemetry": "Content capture is off by default. Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="
    "SPAN_ONLY and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or for OpenLLMetry "
    "TRACELOOP_TRACE_CONTENT=true. If the content is in log records, give their file too.",
    "OpenInference": "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_INPUT_MESSAGES and "
    "OPENINFERENCE_HIDE_INPUT_TEXT.",
    "Langfuse": "Export the observations with their `input` and `output`.",
    "LangSmith": "Export with `--full` or `--include-io`, and unset LANGSMITH_HIDE_INPUTS.",
}


def read_span(record: Json) -> tuple[str, Span] | None:
    """Returns the source's name and the span, or None for any other record."""
    fields = by_letters(record)
    for source in _SOURCES:
        if source.is_record(record, fields):
            name, span = source.read(record, fields)
            span.trace_id = span.trace_id or digest(record).hex()[:16]
            span.scores = [
                (key, float(each) if isinstance(each, bool) else each) for key, each in span.scores
            ]
            return name, span
    return None
