"""Finds, among a trace's spans, the request that a user made: what a case replays."""

import re
import string
from itertools import pairwise
from typing import Any

from msgspec import Struct

from evalsieve.answer import as_text
from evalsieve.digest import digest
from evalsieve.project.cases import Message
from evalsieve.project.foreign_messages import to_messages
from evalsieve.providers.formats.translation import SYSTEM_ROLES
from evalsieve.spelling import letters
from evalsieve.traces.sources.payloads import decoded, request_messages
from evalsieve.traces.span import Span
from evalsieve.traces.tool_use import ToolUse, paired, tool_uses
from evalsieve.traces.tree import Tree

NO_MODEL_CALL = "no model call"
NO_CONTENT = "no message from a user"
HAS_FILE = "an image or another file, which cannot be masked"

_QUESTION_NAMES = (
    *("question", "userinput", "usermessage", "userquery", "userprompt", "newmessage", "query", "input"),
    *("message", "prompt", "text", "args", "kwargs", "inputs"),
)
_NO_WORD = string.whitespace + string.punctuation
_PLACEHOLDER = re.compile(r"\{+[^{}]*\}+")


class Unusable(Exception):
    """The trace gives no case. The message says what it has."""


class Request(Struct, omit_defaults=True):
    trace_id: str
    question: str  # empty if the variables say it all
    history: list[Message] = []
    variables: dict[str, Any] = {}
    context: list[str] = []
    tools: list[ToolUse] = []
    correction: str = ""
    failed: bool = False
    disliked: bool = False
    system: str = ""  # a digest of the system prompt

    @property
    def earlier_questions(self) -> list[Any]:
        return [message["content"] for message in self.history if message["role"] == "user"]


def find_request(tree: Tree) -> Request:
    calls = [span for span in tree.steps if span.kind == "model" and _turn(span.request)]
    entry, asked = _entry(tree, calls)
    call = _main_call(calls, _text(asked))
    if not (sent := _turn(call.request) if call else []) and not asked:
        raise Unusable(NO_CONTENT if any(span.kind == "model" for span in tree.spans) else NO_MODEL_CALL)
    if any(isinstance(message["content"], list) for message in (*sent, *asked)):
        raise Unusable(HAS_FILE)
    history = asked[:-1] or sent[:-1]
    system = [m["content"] for m in call.request if m["role"] in SYSTEM_ROLES] if call else []
    variables = _variables(tree, entry, call, system)
    question = _text(asked) or _question(tree, _text(sent), variables)
    later = [span for span in tree.steps if not call or span.start >= call.start]
    return Request(
        tree.spans[0].trace_id,
        question,
        paired(history),
        {k: v for k, v in variables.items() if not (k in ("input", "question") and v == question)},
        list(dict.fromkeys(text for span in tree.steps for text in span.documents)),
        tool_uses(later),
        max(span.correction for span in tree.spans),
        tree.failed,
        system=digest(system).hex()[:8] if system else "",
    )


def _turn(messages: list[Message]) -> list[Message]:
    """Returns the conversation up to the user's last message, without the system prompt."""
    spoken = [message for message in messages if message["role"] not in SYSTEM_ROLES]
    while spoken and spoken[-1]["role"] != "user":
        spoken.pop()
    content = spoken[-1]["content"] if spoken else None
    return spoken if content and (isinstance(content, list) or content.strip()) else []


def _text(turn: list[Message]) -> str:
    return as_text(turn[-1]["content"]) if turn else ""


def _entry(tree: Tree, calls: list[Span]) -> tuple[Span | None, list[Message]]:
    """Returns the outermost span whose input is the user's, and that input.

    A prompt may wrap it in instructions, which are no part of the case. It counts only if a model was sent it.
    """
    sent = [_text(_turn(call.request)) for call in calls]
    parents = {span.parent_id for span in tree.spans}
    outer = [span for span in tree.steps if not span.kind and (span.id in parents or not tree.depth(span))]
    # Without one, a retriever's query is the question, if its documents were put into the user's message.
    searches = [
        span for span in tree.steps if span.documents and any(span.documents[0] in text for text in sent)
    ]
    for span in (*sorted(outer, key=tree.depth), *searches):
        turn = _turn(_asked(span.input))
        if turn and (not sent or any(_text(turn).strip() in text for text in sent)):
            return span, turn
    return None, []


def _asked(value: Any) -> list[Message]:
    """Returns the user's messages in a function's arguments."""
    value = decoded(value)
    if isinstance(value, list) and value and not to_messages(value):
        return next(filter(None, map(_asked, value)), [])
    if not isinstance(value, dict) or to_messages(value):
        return request_messages(value)
    named = {letters(key): item for key, item in value.items()}
    found = (_asked(named[name]) for name in ("messages", *_QUESTION_NAMES) if name in named)
    return next(filter(None, found), None) or request_messages(value)


def _main_call(calls: list[Span], question: str) -> Span | None:
    """Returns the first model call that answers the user, as a guard or a router may come before it."""
    if question:
        holding = [call for call in calls if question.strip() in _text(_turn(call.request))]
        own = [call for call in holding if not _continues(_turn(call.request), _turn(holding[0].request))]
        return max(own, key=lambda call: _directness(_turn(call.request)), default=None)
    if not calls:
        return None
    main = calls[0]
    for call in calls[1:]:
        old, new = _turn(main.request), _turn(call.request)
        is_unwrapped = _text(new) in _text(old) and _directness(new) > _directness(old)
        if is_unwrapped or (_continues(new, old) and not _text(new).startswith("Observation")):
            main = call
    return main


def _continues(turn: list[Message], earlier: list[Message]) -> bool:
    return len(turn) > len(earlier) and turn[: len(earlier)] == earlier


def _directness(turn: list[Message]) -> tuple[int, int]:
    """The call that answers has the most of the conversation, and the least around the user's words."""
    return len(turn), -len(_text(turn))


def _question(tree: Tree, sent: str, variables: dict[str, Any]) -> str:
    """Returns the user's message, or the variable that holds the user's words if a template made the message."""
    texts = {letters(name): value for name, value in variables.items() if isinstance(value, str) and value}
    if sent in texts.values() or not variables or not any(_renders(span, sent) for span in tree.steps):
        return sent
    return next((texts[name] for name in _QUESTION_NAMES if name in texts and texts[name] in sent), "")


def _renders(span: Span, message: str) -> bool:
    if span.kind == "prompt" and span.output:
        return _text(_turn(span.output)) == message
    wording = max(_PLACEHOLDER.split(span.template), key=len).strip()
    return len(wording) > 3 and wording in message


def _variables(tree: Tree, entry: Span | None, call: Span | None, system: list[Any]) -> dict[str, Any]:
    """Returns the templates' variables, or else those arguments of the entry that are seen in the prompt."""
    found: dict[str, Any] = {}
    for span in tree.steps:
        found = span.variables | found
    if not found and entry and call and isinstance(entry.input, dict):
        prompt = "\n".join(
            as_text(m["content"]) for m in call.request if m["role"] in (*SYSTEM_ROLES, "user")
        )
        question = _text(_turn(_asked(entry.input)))
        arguments = entry.input["kwargs"] if isinstance(entry.input.get("kwargs"), dict) else entry.input
        for name, value in arguments.items():
            is_plain = type(value) in (str, int, float) and str(value).strip()
            if is_plain and _has_phrase(prompt.replace(question, ""), str(value)):
                found[name] = value
    return {
        name: value
        for name, value in found.items()
        if value not in system
        and value != []
        and not letters(name).startswith("system")
        and not to_messages(value)
    }


def _has_phrase(text: str, phrase: str) -> bool:
    """Whether the text holds the phrase as whole words."""
    pieces = f" {text} ".split(phrase)
    return any(not (before[-1:] + after[:1]).strip(_NO_WORD) for before, after in pairwise(pieces))
