"""Turns a side's conversation and requests into the plain text that the page's script shows and compares."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsieve.answer import ToolCall, as_text
from evalsieve.report.examples import call_text
from evalsieve.report.figures import count
from evalsieve.result.model import CaseResult
from evalsieve.result.transcript import Transcript, Turn


class Step(NamedTuple):
    """One thing that was said or done in a conversation."""

    kind: str  # a role, or "call"
    text: str
    tool: str = ""


def asked(case: CaseResult) -> list[Step]:
    """Returns the conversation as far as the case itself gives it: without the model's replies."""
    given = [Step("user", case.input)] if isinstance(case.input, str) else map(_message, case.input)
    steps = [step for step in given if step.text or not case.files]
    for turn in case.turns:
        steps += [Step("gap", "The reply was not kept for this sample."), Step("user", turn)]
    return steps


def _message(message: dict[str, Any]) -> Step:
    rest = {key: value for key, value in message.items() if key != "role"}
    return Step(
        as_text(message.get("role", "")), as_text(rest["content"] if list(rest) == ["content"] else rest)
    )


def calls(made: list[ToolCall] | None) -> list[Step]:
    return [Step("call", call_text(call), call.name) for call in made or ()]


def transcript_entry(transcript: Transcript, has_answer: bool) -> dict[str, Any]:
    """Its steps leave out the answer's text, which the sample has, and the system prompt, if a request has it."""
    turns = [turn for turn in transcript.conversation if not (turn.role == "system" and transcript.requests)]
    if has_answer and turns and turns[-1].role == "assistant":
        turns[-1] = Turn("assistant", tool_calls=turns[-1].tool_calls)
    return {
        "sample": transcript.sample,
        "steps": [step for turn in turns for step in _steps(turn)],
        "requests": ["\n".join([sent.url, *_lines("", sent.body, "")]) for sent in transcript.requests],
        "left_out": f"{count(transcript.left_out, 'request')} left out" if transcript.left_out else "",
    }


def _steps(turn: Turn) -> list[Step]:
    said = [Step(turn.role, turn.text, turn.tool)] if turn.text or turn.role != "assistant" else []
    return said + calls(turn.tool_calls)


def _lines(label: str, value: Any, indent: str) -> Iterator[str]:
    """Yields JSON in the manner of YAML, so that each line of a prompt is a line of the diff."""
    inner = f"{indent}  " if label else indent
    if isinstance(value, dict) and value:
        below = [line for key, item in value.items() for line in _lines(f"{key}:", item, inner)]
    elif isinstance(value, list) and value:
        below = [line for item in value for line in _lines("-", item, inner)]
    elif isinstance(value, str) and "\n" in value:
        below = [f"{inner}{line}" for line in value.split("\n")]
    else:
        yield f"{indent}{label} {as_text(value)}" if label else as_text(value)
        return
    if label == "-":
        below[0] = f"{indent}- {below[0].removeprefix(inner)}"
    elif label:
        yield f"{indent}{label}"
    yield from below
