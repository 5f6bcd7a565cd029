"""Expected values whose type is not known, as a spreadsheet's are: `7021` is both a number and text."""

import re
import unicodedata
from typing import Any

import msgspec

from evalsieve.answer import json_or

Untyped = (
    msgspec.Raw
)  # the JSON of the text, so that reports and digests show it as text; or a list of readings


def untyped(text: str) -> Untyped:
    return Untyped(msgspec.json.encode(text))


def readings(value: Untyped) -> list[Any]:
    """Returns what the value may stand for: first its text, and then the JSON that the text spells."""
    held = msgspec.json.decode(value)
    return held if isinstance(held, list) else [held, parse_text(held)]


def parse_text(text: str) -> Any:
    """Returns the number, boolean, null, list or mapping that text spells, or else the text."""
    value = json_or(text.lower() if text.lower() in ("true", "false") else text, text)
    return text if isinstance(value, str) else value


def without_types(value: Any) -> Any:
    """Returns JSON data in which every number, boolean and text matches as either type."""
    if isinstance(value, dict):
        return {key: without_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_types(item) for item in value]
    if isinstance(value, Untyped):
        value = readings(value)[0]
    if not isinstance(value, str):
        return untyped(msgspec.json.encode(value).decode())
    return Untyped(msgspec.json.encode([value, parse_text(value), *_formatted_numbers(value)]))


def _formatted_numbers(text: str) -> list[Any]:
    """Returns the numbers that a spreadsheet may have written so: "7,021" is 7021 or 7.021."""
    digits = re.sub(r"[ '’]", "", unicodedata.normalize("NFKC", text))
    if not re.fullmatch(r"-?[0-9][0-9,.]*", digits):
        return []
    ungrouped = (re.sub(rf"{mark}(?=[0-9]{{3}}\b)", "", digits) for mark in (",", r"\."))
    spellings = (each.replace(",", ".") for each in ungrouped)
    return [number for number in map(parse_text, spellings) if not isinstance(number, str)]
