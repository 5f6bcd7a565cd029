"""A small agent, traced by a real instrumentor: `traced_app.py INSTRUMENTOR EXPORTER`. It prints its traces."""

import importlib
import json
import sys

import openai
from opentelemetry import logs, trace
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import ConsoleLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

SYSTEM = {"role": "system", "content": "You are the assistant of a camping shop."}
TOOL = {"name": "track", "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}}}

instrumentor, exporter = sys.argv[1:]
spans, records = ConsoleSpanExporter(), ConsoleLogRecordExporter()
if exporter == "otlp":
    from opentelemetry.exporter.otlp.json.file.log_exporter import FileLogExporter
    from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter

    spans, records = FileSpanExporter(), FileLogExporter()
tracers, loggers = TracerProvider(), LoggerProvider()
tracers.add_span_processor(SimpleSpanProcessor(spans))
loggers.add_log_record_processor(SimpleLogRecordProcessor(records))
trace.set_tracer_provider(tracers)
logs.set_logger_provider(loggers)
importlib.import_module(instrumentor).OpenAIInstrumentor().instrument()
client = openai.OpenAI(max_retries=0)


def answer(*conversation):
    messages, tools = [SYSTEM, *conversation], [{"type": "function", "function": TOOL}]
    with trace.get_tracer("shop").start_as_current_span("request"):
        while True:
            reply = (
                client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
            )
            if not reply.tool_calls:
                return
            messages.append(reply.model_dump(exclude_none=True))
            for call in reply.tool_calls:
                result = json.dumps({"status": "sent", "courier": "+44 20 7946 0958"})
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def user(text):
    return {"role": "user", "content": text}


answer(user("Where is order 7021? I am ana@shop.org."))
answer(user("Do you sell tents?"), {"role": "assistant", "content": "Yes."}, user("Which is the lightest?"))
try:
    answer(user("This one breaks the model."))
except openai.BadRequestError:
    tracers.shutdown()
