"""Derives an id for each case that has none, from what it asks: `how-long-do-i-have-3f9a1c`.

Snapshots, labels and `accept` entries hold these ids, so the way they are derived must never change.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import msgspec

from evalsieve.project.config import CaseSpec
from evalsieve.schema import as_list

_WORDS, _CHARS = 5, 32
# An id is shown where its input may not be, so it leaves out what could be an address, an account or a key.
_PRIVATE = re.compile(r"@|\d{5}|\d\W\d{3}\W\d|[a-z]\d|\d[a-z]|[!-~]{20}")
_NOT_IN_WORDS = re.compile(r"['’]|(\W|_)")


def case_ids(specs: Sequence[CaseSpec], held_out: bool = False) -> list[str]:
    """Returns each case's own id, or else a derived one that no other case has, whatever their order.

    A held-out case's derived id shows none of its words.
    """
    ids = [str(spec.id) for spec in specs]
    namesakes: dict[str, list[int]] = defaultdict(list)
    for at, spec in enumerate(specs):
        if spec.id is None:
            asked = _asked(spec)
            namesakes[f"{'held-out' if held_out else _slug(_headline(asked))}-{_digest(asked)}"].append(at)
    written = {ids[at] for at, spec in enumerate(specs) if spec.id is not None} if namesakes else set()
    for name, positions in namesakes.items():
        if len(positions) == 1 and name not in written:
            ids[positions[0]] = name
        else:
            for at, suffix in _suffixes(specs, positions).items():
                ids[at] = f"{name}-{suffix}"
    return ids


def _asked(spec: CaseSpec) -> list[Any]:
    """The input, turns and files. Variables count only without an input, since many are notes on the case."""
    question = spec.input if isinstance(spec.input, list) else _plain(str(spec.input))
    return [question, spec.turns, as_list(spec.files), {} if question or spec.files else spec.vars]


def _plain(text: str) -> str:
    """Editors and spreadsheets change spaces and the encoding of accents unasked."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _suffixes(specs: Sequence[CaseSpec], positions: list[int]) -> dict[int, str]:
    """Tells cases with the same input apart by the rest of what they ask, and then by a number."""
    twins: dict[str, list[int]] = defaultdict(list)
    for at in positions:
        twins[_digest([_asked(specs[at]), specs[at].vars, specs[at].tool_results])].append(at)
    return {
        at: name if number == 1 else f"{name}-{number}"
        for name, alike in twins.items()
        for number, at in enumerate(sorted(alike, key=lambda at: _encoded(specs[at])), 1)
    }


def _headline(asked: list[Any]) -> str:
    """The text that says most about a case: the user's last message, a file's name, or the longest variable."""
    question, _, files, variables = asked
    if isinstance(question, list):
        said = [each for each in question if each.get("role") == "user"] or question or [{}]
        parts = as_list(said[-1].get("content") or "")
        question = " ".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in parts)
    texts = sorted(str(value) for value in variables.values() if isinstance(value, str | int))
    return question or " ".join(path.rpartition("/")[2] for path in files) or max(texts, key=len, default="")


def _slug(text: str) -> str:
    tokens = unicodedata.normalize("NFKC", text[:200]).lower().split(None, 2 * _WORDS)[: 2 * _WORDS]
    shown = " ".join(token for token in tokens if not _PRIVATE.search(token))
    return "-".join(_NOT_IN_WORDS.sub(_gap, shown).split()[:_WORDS])[:_CHARS].rstrip("-") or "case"


def _gap(found: re.Match[str]) -> str:
    """Punctuation parts words, but an apostrophe does not, and nor does a vowel sign as in Hindi or Thai."""
    if not found[1]:
        return ""
    return found[1] if unicodedata.category(found[1]) in ("Mn", "Mc") else " "


def _encoded(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted", enc_hook=str)


def _digest(value: Any) -> str:
    return sha256(_encoded(value)).hexdigest()[:6]
