"""Reads a span's attributes: OpenTelemetry's conventions for generative AI, OpenInference's and the AI SDK's."""

import re
from typing import Any

from evalsieve.project.cases import Message
from evalsieve.project.foreign_messages import to_messages
from evalsieve.project.foreign_messages.parts import Json, first
from evalsieve.traces.sources.payloads import (
    add_payloads,
    decoded,
    documents,
    mapping,
    reply_messages,
    request_messages,
    with_system,
)
from evalsieve.traces.span import Kind, Span

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat", "completion", "text_completion"), "model"),
    **dict.fromkeys(("generate_content", "dogenerate", "dostream", "call_llm"), "model"),
    **dict.fromkeys(("tool", "execute_tool", "toolcall"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "reranker"), "retriever"),
    **dict.fromkeys(("embedding", "embeddings", "guardrail", "evaluator"), "aside"),
    "prompt": "prompt",
}
_KIND_KEYS = (
    "openinference.span.kind",
    "langfuse.observation.type",
    "langsmith.span.kind",
    "gen_ai.operation.name",
    "llm.request.type",
    "traceloop.span.kind",
    "ai.operationId",
)
_INPUT_KEYS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "tool_arguments"),
    *(
        "gen_ai.tool.args",
        "gen_ai.input.messages",
        "ai.prompt.messages",
        "ai.prompt",
        "gen_ai.prompt",
        "input.value",
    ),
    *("langfuse.observation.input", "traceloop.entity.input", "gcp.vertex.agent.llm_request", "input"),
)
_OUTPUT_KEYS = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "tool_response"),
    *("gen_ai.output.messages", "ai.response.toolCalls", "gen_ai.completion", "output.value"),
    *("langfuse.observation.output", "traceloop.entity.output", "gcp.vertex.agent.llm_response", "output"),
    *("gen_ai.retrieval.documents", "gen_ai.output"),
)
_LIST_ITEM = re.compile(
    r"(gen_ai\.(?:prompt|completion)|llm\.(?:input_messages|output_messages|prompts)|retrieval\.documents)\.\d"
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|developer|user|assistant|tool)\.message")
_WRAPPERS = {"message", "tool_call", "message_content"}  # OpenInference's, which add nothing


def add_attributes(span: Span, attributes: Json) -> None:
    """Fills in a span from its attributes. They may be flat, as `llm.input_messages.0.message.role`, or nested."""
    attributes = flattened(attributes)
    lists = _lists(attributes)
    request = _messages(lists.get("llm.input_messages") or lists.get("gen_ai.prompt"))
    span.kind = _kind(attributes, span.kind, bool(request))
    if span.kind == "model":
        span.request = span.request or request or request_messages(lists.get("llm.prompts"))
        span.reply = span.reply or _messages(
            lists.get("llm.output_messages") or lists.get("gen_ai.completion")
        )
    elif span.kind == "tool":
        name = first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
        span.name = str(name or span.name)
    span.documents = span.documents or documents(lists.get("retrieval.documents"))
    add_payloads(span, first(attributes, *_INPUT_KEYS), first(attributes, *_OUTPUT_KEYS))
    span.request = with_system(attributes.get("gen_ai.system_instructions"), span.request)
    span.template = span.template or str(attributes.get("llm.prompt_template.template") or "")
    span.variables = span.variables or mapping(attributes.get("llm.prompt_template.variables"))
    span.failed |= bool(attributes.get("error.type"))
    if (
        score := first(attributes, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
    ) is not None:
        span.scores.append((str(attributes.get("gen_ai.evaluation.name")), score))
    events = decoded(attributes.get("events"))  # where older versions of Pydantic AI keep them
    for event in events if isinstance(events, list) else ():
        add_event(span, str(event.get("event.name")), {}, event)


def add_event(span: Span, name: str, attributes: Json, body: Any = None) -> None:
    """Fills in a span from one of its events, or from a log record."""
    content = mapping(body) or mapping(attributes.get("gen_ai.event.content")) or attributes
    if role := _MESSAGE_EVENT.fullmatch(name):
        message = {"role": role[1], "content": None, "tool_call_id": content.get("id")} | content
        span.kind, span.events = "model", [*span.events, message]
    elif name == "gen_ai.choice":
        span.reply += reply_messages(content)
    elif name.startswith("gen_ai.") or "gen_ai.input.messages" in content:
        span.kind = span.kind or ("model" if name.startswith("gen_ai.content.") else "")
        add_attributes(span, content | attributes)


def flattened(attributes: Json, prefix: str = "") -> Json:
    """Joins the names of nested attributes with dots, as far down as the conventions name them."""
    flat: Json = {}
    for key, value in attributes.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict) and (
            name in ("llm", "llm.prompt_template", "retrieval", "tool", "openinference", "openinference.span")
            or (name in ("input", "output") and "value" in value)
            or (name.startswith("gen_ai") and name not in (*_INPUT_KEYS, *_OUTPUT_KEYS))
        ):
            flat |= flattened(value, f"{name}.")
        elif isinstance(value, list) and _LIST_ITEM.match(f"{name}.0"):
            flat |= _leaves(value, name)
        else:
            flat[name] = value
    return flat


def _leaves(value: Any, name: str) -> Json:
    if not isinstance(value, list | dict):
        return {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for step, item in items for key, leaf in _leaves(item, f"{name}.{step}").items()}


def _kind(attributes: Json, known: Kind, has_request: bool) -> Kind:
    if written := first(attributes, *_KIND_KEYS):
        return KINDS.get(str(written).lower().rpartition(".")[2], known)
    if has_request or attributes.keys() & {"gen_ai.request.model", "gen_ai.input.messages", "gen_ai.prompt"}:
        return known or "model"
    return known or ("tool" if "gen_ai.tool.name" in attributes else "")


def _lists(attributes: Json) -> dict[str, list[Any]]:
    """Rebuilds the lists that were flattened into one attribute for each value."""
    trees: Json = {}
    for key, value in attributes.items():
        if found := _LIST_ITEM.match(key):
            *steps, last = (step for step in key[found.end(1) + 1 :].split(".") if step not in _WRAPPERS)
            node = trees.setdefault(found[1], {})
            for step in steps:
                node = node.setdefault(step, {})
            node[last] = None if value == "__REDACTED__" else value
    return {name: _with_lists(tree) for name, tree in trees.items()}


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(map(str.isdigit, node)):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(value) for key, value in node.items()}


def _messages(items: list[Any] | None) -> list[Message]:
    """An attribute holds only text, so a list of parts is there as JSON."""
    messages = []
    for item in items or ():
        content = item.get("content", item.get("user"))
        if (
            isinstance(content, str)
            and item.get("role") != "tool"
            and re.match(r'\[\{\s*"(type|text)"', content)
        ):
            content = decoded(content)
        messages.append({"role": "user", **item, "content": content})
    return to_messages(messages) or []
