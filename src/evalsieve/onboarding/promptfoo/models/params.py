"""Converts a provider's settings to the request fields that promptfoo sends, with its defaults."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.project.documents import parse_document
from evalsieve.schema import as_dict

Settings = dict[str, Any]

_SHARED = {"temperature", "top_p", "tools", "tool_choice", "metadata", "service_tier"}
_OPENAI = _SHARED | {"response_format", "user", "reasoning_effort", "verbosity", "store", "prompt_cache_key"}
_ONLY_CHAT = {"max_tokens", "max_completion_tokens", "seed", "stop"}
CHAT = _OPENAI | _ONLY_CHAT | {"presence_penalty", "frequency_penalty", "functions", "function_call"}
_REASONS = re.compile(r"(^|/|ft:)(o[134]|gpt-[5-9])")
_REASONS_ON_AZURE = r"(^|-)(o[134]|gpt-[5-9])|deepseek.r1|mai-(thinking|ds-r1)|(phi-4|mai|grok).*reasoning"
_NO_SAMPLING = re.compile(r"claude-(opus-4-[7-9]|mythos|[a-z]+-[5-9](?![a-z0-9]))")


def without(fields: Settings, *names: str) -> Settings:
    return {name: value for name, value in fields.items() if name not in names}


def as_written(model: str, defaults: Settings, fields: Settings) -> Settings:
    return defaults | fields


def for_openai(model: str, defaults: Settings, fields: Settings, reasons: str = "") -> Settings:
    """Drops the fields that promptfoo does not send to this model. `reasons` matches other reasoning models."""
    if _REASONS.search(model):
        unsent = ["max_tokens", "temperature"]
    elif reasons and re.search(reasons, model):
        unsent = ["max_tokens"]
    else:
        unsent = ["max_completion_tokens"] + ([] if "gpt-oss" in model else ["reasoning_effort"])
    unsent += ["temperature", "top_p"] if _NO_SAMPLING.search(model) else []
    return without(defaults | fields, *unsent)


def for_cerebras(model: str, defaults: Settings, fields: Settings) -> Settings:
    merged = defaults | fields
    return without(merged, "max_tokens") if "max_completion_tokens" in fields else merged


def _for_azure(deployment: str, defaults: Settings, fields: Settings) -> Settings:
    """Like `for_openai`, but `max_tokens` also limits a reasoning model."""
    name = str(fields.pop("modelName", deployment)).lower()
    flags = [fields.pop(flag, None) for flag in ("isReasoningModel", "o1")]
    if not (any(flags) or re.search(_REASONS_ON_AZURE, name)):
        return for_openai(name, defaults, fields)
    usual = {"reasoning_effort": "medium", "max_completion_tokens": 1024}
    limit = {"max_completion_tokens": fields["max_tokens"]} if "max_tokens" in fields else {}
    return for_openai("o1", usual if defaults and "gpt-6" not in name else {}, limit | fields)


def _for_responses(model: str, defaults: Settings, fields: Settings) -> Settings:
    if isinstance(tools := fields.get("tools"), list):
        fields["tools"] = [
            {"type": "function", **t["function"]} if "function" in as_dict(t) else t for t in tools
        ]
    if not _REASONS.search(model):
        return without(defaults | fields, "reasoning_effort", *_ONLY_CHAT)
    return without(fields, *_ONLY_CHAT, *([] if "gpt-6" in model else ["temperature"]))


def _for_anthropic(model: str, _: Settings, fields: Settings) -> Settings:
    thinks = isinstance(thinking := fields.get("thinking"), dict) and thinking.get("type") != "disabled"
    fields = {"temperature": 0, "max_tokens": 2048 if thinks else 1024} | fields
    if _NO_SAMPLING.search(model):
        return without(fields, "temperature", "top_p", "top_k")
    return without(fields, *(["temperature", "top_k"] if thinks else ["temperature"] * ("top_p" in fields)))


def _for_google(model: str, _: Settings, fields: Settings) -> Settings:
    if isinstance(text := fields.get("systemInstruction"), str):
        fields["systemInstruction"] = {"parts": [{"text": text}]}
    if isinstance(schema := fields.get("responseSchema"), str) and not schema.startswith("file://"):
        fields["responseSchema"] = parse_document(schema, "`responseSchema`")
    return fields | {"responseMimeType": "application/json"} if schema else fields


def _for_bedrock(model: str, _: Settings, fields: Settings) -> Settings:
    """Claude's tools are given in Chat Completions' shape, which evalsieve translates for Converse."""
    tools, choice = fields.get("tools", []), as_dict(fields.get("tool_choice"))
    if not isinstance(tools, list) or not all("input_schema" in as_dict(tool) for tool in tools):
        raise Unconvertible(
            "these `tools` are not a list in Anthropic's shape. Write them as a `toolConfig`."
        )
    if tools:
        renamed = ({key.replace("input_schema", "parameters"): v for key, v in t.items()} for t in tools)
        fields["tools"] = [{"type": "function", "function": each} for each in renamed]
    if "type" in choice:
        fields["tool_choice"] = {choice["type"]: {"name": choice["name"]} if "name" in choice else {}}
    return fields


class Dialect(Struct):
    """Which of a provider's settings promptfoo sends to a kind of API, and how."""

    sent: set[str] | None  # None: all of them
    adjust: Callable[[str, Settings, Settings], Settings] = for_openai  # gets the model, defaults and fields
    defaults: Settings = field(default_factory=lambda: {"temperature": 0, "max_tokens": 1024})
    renamed: dict[str, str] = {}
    groups: tuple[str, ...] = ()  # settings that hold further ones

    def fields(self, model: str, settings: Settings) -> tuple[Settings, list[str]]:
        """Returns the request's fields, and the names of the settings that have no place among them."""
        settings = dict(settings)
        extra = _take(settings, "passthrough") | _take(settings, "extra_body")
        defaults = {} if settings.pop("omitDefaults", False) else self.defaults
        for group in self.groups:
            settings |= _take(settings, group)
        settings = {self.renamed.get(name, name): value for name, value in settings.items()}
        left = [name for name in settings if self.sent is not None and name not in self.sent]
        return self.adjust(model, defaults, without(settings, *left)) | extra, left


def _take(settings: Settings, name: str) -> Settings:
    if not isinstance(value := settings.pop(name, None) or {}, dict):
        raise Unconvertible(f"`{name}` must be a mapping. Check the indentation.")
    return value


def chat(*further: str, **keys: Any) -> Dialect:
    """Returns Chat Completions with a vendor's further fields."""
    return Dialect(CHAT | set(further), **keys)


VERBATIM = Dialect(None, as_written)
AZURE = chat("modelName", "isReasoningModel", "o1", adjust=_for_azure)
ANTHROPIC = Dialect(_SHARED | {"top_k", "max_tokens", "stop_sequences", "thinking"}, _for_anthropic)
_ONLY_RESPONSES = {"max_output_tokens", "instructions", "reasoning", "include", "truncation"}
RESPONSES = Dialect(
    _OPENAI | _ONLY_CHAT | _ONLY_RESPONSES | {"parallel_tool_calls", "max_tool_calls"},
    _for_responses,
    {"temperature": 0, "max_output_tokens": 1024},
)
# For these two, evalsieve puts each field in its place in the request.
GOOGLE = Dialect(
    {"temperature", "maxOutputTokens", "topP", "topK", "stopSequences", "generationConfig"}
    | {"safetySettings", "toolConfig", "tools", "systemInstruction", "responseSchema"},
    _for_google,
    renamed={"tool_config": "toolConfig"},
)
BEDROCK = Dialect(
    {"temperature", "maxTokens", "max_tokens", "max_completion_tokens", "topP", "top_p", "top_k", "stop"}
    | {"stopSequences", "thinking", "reasoningConfig", "reasoning_effort", "additionalModelRequestFields"}
    | {"tools", "tool_choice", "toolConfig"},
    _for_bedrock,
    renamed=dict.fromkeys(("max_gen_len", "max_new_tokens", "maxTokenCount"), "maxTokens"),
    groups=("inferenceConfig", "interfaceConfig", "textGenerationConfig"),  # each model family has its own
)
