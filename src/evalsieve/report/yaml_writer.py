"""Writes YAML that is laid out for people to read and edit."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from evalsieve.report.sanitize import one_line

_UNWRAPPED = 2**30
_FITS_A_BLOCK = re.compile(r"\S[^\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]*(?<!\n\n)")


def to_yaml(value: Any, comments: list[str]) -> str:
    """A blank line stands between the entries at the top."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = _UNWRAPPED
    yaml.dump(_styled(value), text)
    starts = r"(?m)^(?=- )" if isinstance(value, list) else r"(?m)^(?=(judge|embedding|suites):)"
    head = "".join(f"# {one_line(comment, 200)}\n" for comment in comments if comment)
    return (head + re.sub(starts, "\n", text.getvalue())).lstrip("\n")


def anchored(items: list[Any], name: str) -> CommentedSeq:
    """Written once, however often it is used."""
    sequence = CommentedSeq(map(_styled, items))
    sequence.yaml_set_anchor(name)
    return sequence


def _styled(value: Any) -> Any:
    if isinstance(value, CommentedSeq):
        return value
    if isinstance(value, dict):
        return {_styled(key): _styled(item) for key, item in value.items()}
    if isinstance(value, list):
        sequence = CommentedSeq(map(_styled, value))
        if len(repr(value)) < 80 and all(isinstance(v, str) and re.fullmatch(r"[\w .-]+", v) for v in value):
            sequence.fa.set_flow_style()
        return sequence
    if isinstance(value, str) and not value.isprintable():
        is_block = "\n" in value and _FITS_A_BLOCK.fullmatch(value)
        return LiteralScalarString(value) if is_block else DoubleQuotedScalarString(value)
    return value
