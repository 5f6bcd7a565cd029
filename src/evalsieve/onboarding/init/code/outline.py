"""What the search for entry points needs to know about a source file, in either language."""

import re
from typing import Literal, NamedTuple

# What takes a question in a form of its own: an exported `POST`, a FastAPI route, or a LangGraph graph of messages.
Handler = Literal["route", "fastapi", "graph"]

_MODEL_CALL = re.compile(
    r"(^|\.)((completions|responses|messages)\.(create|parse|stream)|(generate|stream)(Text|Object)"
    r"|generate_?[cC]ontent\w*|converse(_stream)?|invoke_model|litellm\.a?completion|ollama\.(chat|generate)"
    r"|Runner\.run\w*|chat\.(complete|stream)|ChatCompletion\.a?create|create_(react_|deep_)?agent)$"
)
_FRAMEWORK_CALL = re.compile(
    r"(^|\.)(a?invoke|a?stream|astream_events|streamEvents|generate|run|run_sync|a?completion|a?query|a?chat)$"
)
_FRAMEWORK = re.compile(
    r"lang(chain|graph)|pydantic_ai|litellm|llama_?index|@openai/agents|mastra|genkit|^ai$"
)
TARGET_PARAMETERS = {"vars", "history"}  # besides the input
MODEL_PATH = re.compile(r"/(chat/completions|v1/(messages|responses))\b")
TEXT_ATTRIBUTES = (
    "content",
    "text",
    "output_text",
    "outputText",
    "final_output",
    "finalOutput",
    "textStream",
)
TEXT_METHODS = (
    "strip",
    "trim",
    "join",
    "lower",
    "toLowerCase",
    "replace",
    "dumps",
    "stringify",
    "str",
    "String",
)

_QUESTION = re.compile(
    r"question|query|message$|input|text|prompt|request|content|email|ticket|^(q|msg)$", re.I
)
_NOT_A_QUESTION = re.compile(r"(^|_|(?<=[a-z])(?=[A-Z]))(?i:id|path|file|dir|url|key|name|model|token|slug)$")


class Definition(NamedTuple):
    """A function, a class or a constant at the top of a file."""

    path: str
    name: str
    mentions: frozenset[str]  # the names in it; an import is under its original name
    model_call: int  # the line on which it calls a model itself, or 0
    question: str = ""  # its parameter, if it is a public function that takes one text and returns something
    returns: tuple[
        bool | str, ...
    ] = ()  # for each `return`: whether it is text, or the function that it calls
    export: str = ""  # the name by which other files know it, if that may differ
    handler: Handler | None = None
    takes_object: bool = False  # `question` is a key of its parameter


class Outline(NamedTuple):
    definitions: list[Definition]
    imported: set[str]  # the names that come from other files


def is_model_call(callee: str, packages: set[str]) -> bool:
    """Whether a call goes to a model. A name such as `invoke` counts only in a file that imports a framework."""
    return bool(
        _MODEL_CALL.search(callee)
        or (_FRAMEWORK_CALL.search(callee) and any(map(_FRAMEWORK.search, packages)))
    )


def is_question(parameter: str, is_text: bool | None) -> bool:
    """Whether a parameter can take a case's input. `is_text` is None if it has no type."""
    fits = _QUESTION.search(parameter) if is_text is None else is_text
    return bool(fits) and not _NOT_A_QUESTION.search(parameter)
