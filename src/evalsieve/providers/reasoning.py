"""Separates a model's answer from the reasoning that a server left in the same text."""

import re

from msgspec.structs import replace

from evalsieve.answer import Answer, json_or
from evalsieve.providers.quoting import outside_code

# A prompt may ask for these tags, so a check may be about them. The others come from chat templates.
_PROMPTED = ("thinking", "thought", "thoughts", "reasoning", "scratchpad")
PROMPTED_TAG = re.compile(rf"<\\?/?(?:{'|'.join(_PROMPTED)})\b", re.IGNORECASE)

_CLOSERS = {f"<{name}>": f"</{name}>" for name in ("think", "seed:think", "mm:think", *_PROMPTED)} | {
    "[think]": "[/think]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|channel>thought": "<channel|>",  # Gemma
    "<|start_thinking|>": "<|end_thinking|>",  # Cohere
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
_OPENING = "|".join(map(re.escape, _CLOSERS))
_ABOUT_IT = r" (?:tags?|blocks?|tokens?|elements?|is an?|is the|and|marks|opens|starts|begins)\b"
_LEADING = rf"(?ai)[\s\ufeff]*({_OPENING})(?!{_ABOUT_IT})"
_TAG = f"(?i)({_OPENING})|{'|'.join(map(re.escape, _CLOSERS.values()))}"
_WRAPPER = re.compile(r"<\|(?:(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_solution)\|>")
# What stands around a tag that is a word of a sentence, as in "it ends with </think>, then answers".
_WORD_BEFORE = re.compile(r"(?:\b(?:a|the|is|tag|with|by|and|or|to|like|at|as|after|before)|[:,]) +\Z")
_WORD_AFTER = re.compile(r"""[.,;:)]|["'”’](?!\w)| +[a-z]""")

# OpenAI's harmony format, and what is left of it where a server drops the special tokens.
_HARMONY = r"<\|channel\|>(analysis|final|commentary)([^<]*(?:<\|constrain\|>[^<]*)?)<\|message\|>"
_HARMONY_END = re.compile(r"<\|(?:end|return|start)\|>")
_BARE_HARMONY = re.compile(
    r"\s*analysis(?=[A-Z])(.*?)(?:assistantfinal|assistant(?=commentary)|\Z)", re.DOTALL
)


def without_reasoning(answer: Answer) -> Answer:
    """Returns the answer with any reasoning in its text moved to `reasoning`."""
    text, reasoning = split_reasoning(answer.text)
    if text == answer.text or answer.raw:
        return answer
    raw = answer.text if PROMPTED_TAG.search(answer.text) else ""
    return replace(answer, text=text, reasoning=answer.reasoning or reasoning, raw=raw)


def split_reasoning(text: str) -> tuple[str, str]:
    """Returns the answer and the reasoning before it. Reasoning that never ends leaves no answer."""
    if "analysis" in text and (bare := _BARE_HARMONY.match(text)):
        return text[bare.end() :].strip(), bare[1].strip()
    if "<" not in text and "THINK]" not in text and "▷" not in text:
        return text, ""
    if "<|channel|>" in text and (channels := _split_channels(text)):
        return channels
    thoughts, at = [], 0
    leading = re.compile(_LEADING)  # here, since most runs never need it
    if not leading.match(text) and (closing := _lone_closing_tag(text)):
        thoughts, at = [text[: closing.start()]], closing.end()
    while opening := leading.match(text, at):
        closer = re.compile(re.escape(_CLOSERS[opening[1].lower()]), re.IGNORECASE)
        closing = _end_of_block(closer, text, opening.end())
        thoughts.append(text[opening.end() : closing.start() if closing else None])
        at = closing.end() if closing else len(text)
    if not thoughts:
        return text, ""
    return _WRAPPER.sub("", text[at:]).lstrip(), "\n".join(thought.strip() for thought in thoughts)


def _end_of_block(closer: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    """Returns the first closing tag that the reasoning does not merely quote, or else the last."""
    found = None
    for found in closer.finditer(text, start):
        if text[found.start() - 1] + text[found.end() : found.end() + 1] not in ("``", '""', "''"):
            break
    return found


def _lone_closing_tag(text: str) -> re.Match[str] | None:
    """Returns the end of reasoning whose opening tag was part of the prompt, as chat templates put it."""
    for tag in outside_code(_TAG, text):
        if tag[1]:
            return None
        before = text[max(0, tag.start() - 12) : tag.start()]
        starts_line = not before or before.endswith("\n")
        if starts_line or not (_WORD_BEFORE.search(before) or _WORD_AFTER.match(text, tag.end())):
            return tag if json_or(text, None) is None else None  # in JSON, the tag is part of a string
    return None


def _split_channels(text: str) -> tuple[str, str] | None:
    """Returns harmony's messages to the user, and its analysis. A tool call stays in the answer as it is."""
    headers = list(outside_code(_HARMONY, text))
    before = text[: headers[0].start()].strip() if headers else ""
    if not headers or (before and not before.endswith(("<|start|>assistant", "<|end|>"))):
        return None
    shown, thoughts = [], [_HARMONY_END.split(before)[0]]
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=True):
        message = _HARMONY_END.split(text[header.end() : end], maxsplit=1)[0]
        if "to=" in header[2]:
            shown.append(header[0] + message)
        else:
            (thoughts if header[1] == "analysis" else shown).append(message)
    return "\n".join(shown).strip(), "\n".join(thoughts).strip()
