"""Converts a provider's settings to the request fields that promptfoo sends, with its defaults."""

import re
from typing import Any

from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.project.documents import parse_document

Settings = dict[str, Any]

CHAT_FIELDS = frozenset(
    {"temperature", "top_p", "max_tokens", "max_completion_tokens", "presence_penalty", "frequency_penalty"}
    | {"seed", "stop", "response_format", "tools", "tool_choice", "functions", "function_call", "user"}
    | {"reasoning_effort", "verbosity", "service_tier", "metadata", "store", "prompt_cache_key"}
)
_ANTHROPIC_FIELDS = frozenset(
    {"temperature", "top_p", "top_k", "max_tokens", "stop_sequences", "thinking", "tools", "tool_choice"}
    | {"metadata", "service_tier"}
)
_RESPONSES_FIELDS = frozenset(
    {
        "temperature",
        "top_p",
        "max_output_tokens",
        "instructions",
        "reasoning",
        "reasoning_effort",
        "verbosity",
    }
    | {"response_format", "tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "include"}
    | {"truncation", "store", "user", "metadata", "service_tier", "prompt_cache_key"}
)
_NOT_SENT_TO_RESPONSES = ("max_tokens", "max_completion_tokens", "seed", "stop")
_NATIVE_FIELDS = {  # evalsieve puts each in its place in the request
    "google": frozenset(
        {"temperature", "maxOutputTokens", "topP", "topK", "stopSequences"}
        | {"generationConfig", "safetySettings", "toolConfig", "tools", "systemInstruction", "responseSchema"}
    ),
    "bedrock": frozenset(
        {"temperature", "maxTokens", "max_tokens", "max_completion_tokens", "topP", "top_p", "top_k", "stop"}
        | {"stopSequences", "thinking", "reasoningConfig", "reasoning_effort", "additionalModelRequestFields"}
        | {"tools", "tool_choice", "toolConfig"}
    ),
}
_OWN_FIELDS = {
    "openrouter": ("provider", "transforms", "models", "route", "reasoning"),
    "xai": ("search_parameters",),
    "groq": ("reasoning_format", "include_reasoning"),
    "perplexity": (
        *(f"search_{what}_filter" for what in ("domain", "recency", "after_date", "before_date")),
        *("return_related_questions", "return_images", "web_search_options"),
    ),
    "mistral": ("safe_prompt", "random_seed"),
}
# All else that promptfoo reads for `openai:chat`. It ignores any other setting.
ALSO_READ_FOR_CHAT = frozenset(
    {"audio", "modalities", "functionToolCallbacks", "mcp", "reasoning", "tool_resources", "organization"}
    | {"prompt_cache_options", "prompt_cache_retention", "safety_identifier", "useDefaultApiKey", "headers"}
)
_RENAMED = {
    "ollama": {"num_predict": "max_tokens"},
    "cohere": {"p": "top_p"},
    "google": {"tool_config": "toolConfig"},
    "bedrock": dict.fromkeys(("max_gen_len", "max_new_tokens", "maxTokenCount"), "maxTokens"),
}
_BEDROCK_GROUPS = (
    "inferenceConfig",
    "interfaceConfig",
    "textGenerationConfig",
)  # each model family has its own
_DEFAULTS = {"temperature": 0, "max_tokens": 1024}
_REASONS = re.compile(r"(^|/|ft:)(o[134]|gpt-[5-9])")
_ALSO_REASONS = {"xai": r"grok-(3-mini|4|code)(?!.*non-reasoning)", "groq": r"deepseek-r1|gpt-oss|qwen"}
_REASONS_ON_AZURE = re.compile(
    r"(^|-)(o[134]|gpt-[5-9])|deepseek.r1|mai-(thinking|ds-r1)|(phi-4|mai|grok).*reasoning"
)
_NO_SAMPLING = re.compile(r"claude-(opus-4-[7-9]|mythos|[a-z]+-[5-9](?![a-z0-9]))")


def request_fields(vendor: str, dialect: str, model: str, settings: Settings) -> tuple[Settings, list[str]]:
    """The fields, and the names of the settings that have no place among them."""
    settings = dict(settings)
    extra = {**_mapping(settings, "passthrough"), **_mapping(settings, "extra_body")}
    defaults = {} if settings.pop("omitDefaults", False) else _DEFAULTS
    if vendor == "deepseek":
        defaults = {name: value for name, value in defaults.items() if name != "max_tokens"}
    if vendor == "azure":
        model, settings = _for_azure(model, settings, defaults)
    for group in _BEDROCK_GROUPS if dialect == "bedrock" else ():
        settings |= _mapping(settings, group)
    settings = {_RENAMED.get(dialect, {}).get(name, name): value for name, value in settings.items()}
    known = {*(_ANTHROPIC_FIELDS if dialect == "anthropic" else CHAT_FIELDS), *_OWN_FIELDS.get(vendor, ())}
    known = set(_NATIVE_FIELDS.get(dialect, known))
    fields = {name: value for name, value in settings.items() if name in known or dialect == "verbatim"}
    left = [name for name in settings if name not in fields]
    if dialect == "anthropic":
        fields = _for_anthropic(model, fields)
    elif dialect == "google":
        fields = _for_google(fields)
    elif dialect == "bedrock":
        fields = _for_bedrock(fields)
    elif dialect == "cohere":
        fields = {"temperature": 0.3, "top_p": 0.75} | fields
    elif dialect == "mistral":
        fields = defaults | {"top_p": 1} | fields
    elif dialect == "verbatim":
        fields = defaults | fields
        if vendor == "cerebras" and "max_completion_tokens" in fields:
            del fields["max_tokens"]
    elif dialect == "openai" or vendor == "litellm":
        fields = _for_openai(vendor, model, (defaults if dialect == "openai" else {}) | fields)
    return fields | extra, left


def for_responses(model: str, settings: Settings, shape: Any) -> tuple[Settings, list[str]]:
    """As `request_fields`. `shape` is the `response_format`, read from its file if it has one."""
    settings, reasons = dict(settings), bool(_REASONS.search(model))
    extra, defaults = _mapping(settings, "passthrough"), {"temperature": 0, "max_output_tokens": 1024}
    fields: Settings = {} if settings.pop("omitDefaults", False) or reasons else defaults
    fields |= {name: value for name, value in settings.items() if name in _RESPONSES_FIELDS}
    fields.pop("temperature" if reasons and "gpt-6" not in model else "", None)
    fields.pop("" if reasons else "reasoning_effort", None)
    if isinstance(tools := fields.get("tools"), list):
        fields["tools"] = [
            {"type": "function", **t["function"]} if "function" in t and isinstance(t, dict) else t
            for t in tools
        ]
    if isinstance(shape, dict) and shape.get("type") == "json_schema":
        inner = shape.get("json_schema") or shape
        if not (
            inner.get("strict") and "name" in inner and inner is not shape
        ):  # promptfoo always asks for that
            name, schema = inner.get("name") or "response_schema", shape.get("schema") or inner.get("schema")
            fields["text"] = {
                "format": {"type": "json_schema", "name": name, "schema": schema, "strict": True}
            }
            del fields["response_format"]
    return fields | extra, [
        name for name in settings if name not in {*_RESPONSES_FIELDS, *_NOT_SENT_TO_RESPONSES}
    ]


def _for_google(fields: Settings) -> Settings:
    if isinstance(text := fields.get("systemInstruction"), str):
        fields = fields | {"systemInstruction": {"parts": [{"text": text}]}}
    if isinstance(schema := fields.get("responseSchema"), str) and not schema.startswith("file://"):
        fields = fields | {"responseSchema": parse_document(schema, "`responseSchema`")}
    return fields | {"responseMimeType": "application/json"} if schema else fields


def _for_azure(deployment: str, settings: Settings, defaults: Settings) -> tuple[str, Settings]:
    """Returns a name that shows whether the model reasons, and the settings. Here `max_tokens` limits one that does."""
    name = str(settings.pop("modelName", deployment)).lower()
    flags = [settings.pop(flag, None) for flag in ("isReasoningModel", "o1")]
    if not (any(flags) or _REASONS_ON_AZURE.search(name)):
        return name, settings
    usual = (
        {"reasoning_effort": "medium", "max_completion_tokens": 1024}
        if defaults and "gpt-6" not in name
        else {}
    )
    limit = {"max_completion_tokens": settings["max_tokens"]} if "max_tokens" in settings else {}
    return "o1", usual | limit | settings


def _for_bedrock(fields: Settings) -> Settings:
    """Claude's tools are given in Chat Completions' shape, which evalsieve translates for Converse."""
    fields, tools, choice = dict(fields), fields.get("tools", []), fields.get("tool_choice")
    if not isinstance(tools, list) or not all(isinstance(t, dict) and "input_schema" in t for t in tools):
        raise Unconvertible(
            "these `tools` are not a list in Anthropic's shape. Write them as a `toolConfig`."
        )
    if tools:
        renamed = ({key.replace("input_schema", "parameters"): v for key, v in t.items()} for t in tools)
        fields["tools"] = [{"type": "function", "function": each} for each in renamed]
    if isinstance(choice, dict) and "type" in choice:
        fields["tool_choice"] = {choice["type"]: {"name": choice["name"]} if "name" in choice else {}}
    return fields


def _mapping(settings: Settings, name: str) -> Settings:
    value = settings.pop(name, None) or {}
    if not isinstance(value, dict):
        raise Unconvertible(f"`{name}` must be a mapping. Check the indentation.")
    return value


def _for_openai(vendor: str, model: str, fields: Settings) -> Settings:
    """promptfoo holds back what it thinks that a model would refuse."""
    if _REASONS.search(model):
        unsent = {"max_tokens", "temperature"}
    elif vendor in _ALSO_REASONS and re.search(_ALSO_REASONS[vendor], model):
        unsent = {"max_tokens"}
    else:
        unsent = {"max_completion_tokens"} | (set() if "gpt-oss" in model else {"reasoning_effort"})
    if _NO_SAMPLING.search(model):
        unsent |= {"temperature", "top_p"}
    return {name: value for name, value in fields.items() if name not in unsent}


def _for_anthropic(model: str, fields: Settings) -> Settings:
    thinking = fields.get("thinking")
    thinks = isinstance(thinking, dict) and thinking.get("type") != "disabled"
    fields = {"temperature": 0, "max_tokens": 2048 if thinks else 1024} | fields
    unsent = {"temperature", "top_k"} if thinks else {"temperature"} if "top_p" in fields else set()
    if _NO_SAMPLING.search(model):
        unsent = {"temperature", "top_p", "top_k"}
    return {name: value for name, value in fields.items() if name not in unsent}
