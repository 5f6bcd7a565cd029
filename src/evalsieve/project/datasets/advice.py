"""Words the errors that end in the mapping to add."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from evalsieve.errors import InputError
from evalsieve.project.datasets import names
from evalsieve.project.datasets.columns import Row, name_of, paths_in
from evalsieve.project.datasets.model import Source

_SHOWN = 20
_INPUT_WORDS = re.compile(r"question|query|prompt|input|ask|user|instruction|message|request")
_LIKELIER_ANSWERS = ("expect|truth|gold|ideal|ref", "(?:answer|output|response|reply)s?$", "keyword")
_LABELS = re.compile(
    r"(?:^|[\W_])(?:ids?|nr|no|title|name|type|category|count|tokens|score|date|time|sources?)$",
    re.IGNORECASE,
)


def needs_mapping(source: Source, problem: str, fields: Mapping[str, Any], otherwise: str = "") -> InputError:
    """Returns the error for a file that can be read once its entry has these fields too."""
    return InputError(f"{source.path}: {problem} {entry_with(source, fields=fields)} {otherwise}".rstrip())


def entry_with(source: Source, fields: Mapping[str, Any] | None = None, sheet: str | None = None) -> str:
    """Returns the sentence that spells out the file's entry in the config, with these additions."""
    entry = msgspec.to_builtins(source.entry)
    if sheet:
        entry["sheet"] = sheet
    if fields:
        known = entry.pop("fields", {})
        variables = known.get("vars", {}) | fields.get("vars", {})
        entry["fields"] = known | dict(fields) | ({"vars": variables} if variables else {})
    config, _, place = source.where.partition(", at ")
    return f"In {config}, write `{place.rpartition('.')[2]}: {_flow(entry)}`."


def listed(columns: Sequence[str], word: str = "and") -> str:
    shown = [f"`{column[:60]}`" for column in columns[:_SHOWN]] + ["more"] * (len(columns) > _SHOWN)
    return f" {word} ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def likely_input(rows: Sequence[Row], taken: Sequence[str] = ()) -> str | None:
    """Guesses the path of the question, to offer it: by its name, or its question marks, or its words."""
    texts = {path: values for path, values in _texts(rows).items() if path not in taken}

    def likelihood(path: str) -> tuple[bool, ...]:
        name, values = name_of(path.rpartition(".")[2]), texts[path]
        return (
            not _LABELS.search(path),
            sum(value.rstrip().endswith(("?", "？")) for value in values) > len(values) / 2,
            not names.MAY_BE_EXPECTED.search(name),
            bool(_INPUT_WORDS.search(name)),
            any(" " in value or not value.isascii() for value in values),
        )

    return max(texts, key=likelihood, default=None)


def likely_expected(rows: Sequence[Row], taken: Sequence[str], by_name_only: bool) -> str | None:
    """Guesses the path of the expected answer, to offer it: by its name, or else the text after `taken[0]`."""
    paths = list(_texts(rows, any_type=True))
    after = paths.index(taken[0]) if taken and taken[0] in paths else 0
    free = [path for path in paths[after:] + paths[:after] if path not in taken and not _LABELS.search(path)]
    free = [path for path in free if name_of(path) not in names.EARLIER_RUN | names.CONTEXTS]
    named = [path for path in free if names.MAY_BE_EXPECTED.search(name_of(path))]
    named.sort(key=lambda path: [not re.search(words, name_of(path)) for words in _LIKELIER_ANSWERS])
    return next(iter(named or ([] if by_name_only else free)), None)


def key_for_answer(path: str) -> str:
    """Returns the key that suits a column of what is expected."""
    return "mustMention" if re.search("keyword|phrase|mention|contain|terms", name_of(path)) else "expected"


def _texts(rows: Sequence[Row], any_type: bool = False) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for row in rows[:_SHOWN]:
        for path, value in paths_in(row):
            if value not in (None, "", []) and (any_type or isinstance(value, str)):
                found.setdefault(path, []).append(str(value))
    return found


def _flow(value: Any) -> str:
    """Returns data as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    is_bare = isinstance(value, str) and re.fullmatch(r"[^\W\d](?:[\w./ -]*\w)?", value)
    return value if is_bare and value.lower() not in ("null", "true", "false") else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
