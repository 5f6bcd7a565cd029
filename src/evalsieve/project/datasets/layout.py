"""Decides, once for a file, which of its columns holds each key of a case."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from evalsieve.checks.registry import KINDS
from evalsieve.errors import InputError
from evalsieve.project.datasets import names
from evalsieve.project.datasets.advice import (
    key_for_answer,
    likely_expected,
    likely_input,
    listed,
    needs_mapping,
)
from evalsieve.project.datasets.columns import (
    Row,
    is_empty,
    name_of,
    paths_in,
    structured,
    top_column,
    value_at,
)
from evalsieve.project.datasets.conversations import as_reply
from evalsieve.project.datasets.model import Source
from evalsieve.schema import as_list
from evalsieve.spelling import nearest, suggest

_KINDS = {name_of(kind): kind for kind in KINDS}


class Layout(NamedTuple):
    paths: dict[str, list[str]]  # for each key of a case, the columns that hold it
    variables: dict[str, str]  # the column of each variable that `fields` names
    mapped: frozenset[str]  # the keys that `fields` sets
    calls: str | None  # the column of the expected tool calls
    unused: frozenset[str]  # the columns that become no variable
    is_export: bool  # of Langfuse, LangSmith or Phoenix, which wrap an input and an answer in objects
    is_deepeval: bool


def find_layout(rows: Sequence[Row], source: Source) -> Layout:
    """Raises InputError, with the mapping to add, where the columns' names leave a doubt."""
    return _Finder(rows, source).layout()


class _Finder:
    def __init__(self, rows: Sequence[Row], source: Source) -> None:
        self._rows, self._source, self._needs = rows, source, source.needs
        self._columns = list(dict.fromkeys(column for row in rows for column in row))
        self._names = {name_of(column): column for column in self._columns}
        fields = msgspec.to_builtins(source.entry.fields)
        self._variables: dict[str, str] = fields.pop("vars", {})
        self._mapped = frozenset(fields)
        self._paths = {key: as_list(path) if path else [] for key, path in fields.items()}

    def layout(self) -> Layout:
        if self._names.keys() & names.TRACE_MARKS and "input" not in self._mapped:
            raise InputError(
                f"{self._source.path} holds traces, not cases. Make cases of them with `evalsieve cases import`."
            )
        for path in self._taken():
            self._require(path)
        self._refuse_promptfoo_assertions()
        for column in self._free():
            key = names.CASE_KEYS.get(name_of(column))
            # Only beside our own `input` is `description` a note. Elsewhere it may be a ticket's text.
            if key and key != "input" and (key != "description" or "input" in self._names):
                self._paths.setdefault(key, [column])
        if "input" not in self._paths:
            self._paths["input"] = self._find_input()
        if "expected" not in self._paths:
            self._paths["expected"] = self._find_expected()
        calls = next((c for c in self._filled(self._free()) if name_of(c) in names.EXPECTED_CALLS), None)
        calls = None if "checks" in self._mapped else calls
        is_export = bool(self._names.keys() & {"inputs", *names.EXPORT_MARKS})
        is_deepeval = bool(self._names.keys() & names.DEEPEVAL_MARKS)
        self._refuse_mistyped_checks()
        self._require_input()
        if not (self._paths["expected"] or "expected" in self._mapped or calls):
            self._refuse_unmapped_answer()
        paths = {key: found for key, found in self._paths.items() if found}
        unused = self._unused(is_export, is_deepeval)
        return Layout(paths, self._variables, self._mapped, calls, unused, is_export, is_deepeval)

    def _taken(self) -> list[str]:
        return [*(path for paths in self._paths.values() for path in paths), *self._variables.values()]

    def _free(self) -> list[str]:
        taken = {top_column(self._columns, path) for path in self._taken()}
        return [column for column in self._columns if column not in taken]

    def _filled(self, columns: Sequence[str]) -> list[str]:
        return [column for column in columns if not all(is_empty(row.get(column)) for row in self._rows)]

    def _require(self, path: str) -> None:
        if all(value_at(row, path) is None for row in self._rows):
            known = dict.fromkeys([*(path for path, _ in paths_in(self._rows[0])), *self._columns])
            raise InputError(
                f"{self._source.where}: no row of {self._source.path} has `{path}`. {suggest(path, known)}"
            )

    def _find_input(self) -> list[str]:
        free, has_checks = self._free(), self._paths.keys() & set(names.CHECK_KEYS)
        if {"input", "instruction"} <= self._names.keys() and ("output" in self._names or not has_checks):
            return [self._names["instruction"], self._names["input"]]  # Alpaca's two halves
        if has_checks and self._names.get("input") in free:  # a file that was written for evalsieve
            return [self._names["input"]]
        prefixed = [column for column in free if names.INPUT_PREFIX.match(column)]
        found = names.best(free, names.INPUTS) or names.best(prefixed, names.INPUTS, names.INPUT_PREFIX)
        if not found and "turns" not in self._mapped and self._paths.get("turns"):
            return self._paths.pop("turns")
        return self._only("input", found or (prefixed if len(prefixed) == 1 else []), "the input")

    def _find_expected(self) -> list[str]:
        free = self._free()
        found = names.best(free, names.EXPECTED)
        if not found and any(map(names.INPUT_PREFIX.match, self._columns)):
            prefixed = [column for column in free if names.OUTPUT_PREFIX.match(column)]
            found = names.best(prefixed, names.EXPECTED, names.OUTPUT_PREFIX) or prefixed
        if found and self._is_of_an_earlier_run(name_of(found[0])):
            return []
        return self._only("expected", found, "the expected answer")

    def _is_of_an_earlier_run(self, name: str) -> bool:
        """Beside ragas's `contexts`, `answer` is what was said. Beside that, `label` is a grade of it."""
        if name == "label":
            return any(word in other for other in self._names for word in names.ANSWERS | {"prediction"})
        return name == "answer" and "contexts" in self._names

    def _only(self, key: str, found: list[str], meaning: str) -> list[str]:
        found = self._filled(found) or found[:1]
        if len(found) > 1:
            found = sorted(found, key=lambda column: "question" not in name_of(column))
            fields = {key: found[0]} | (self._guess_expected(found) if key == "input" else {})
            problem = f"{listed(found)} could each be {meaning}."
            raise needs_mapping(self._source, problem, fields, "Or name the other.")
        return found

    def _guess_expected(self, inputs: Sequence[str]) -> dict[str, Any]:
        """Returns the rest of a mapping to offer, so that one edit is enough."""
        if self._paths.get("expected") or "expected" in self._mapped:
            return {}
        found = names.best(self._free(), names.EXPECTED)
        is_needed = self._needs.reads_expected or not self._has_checks()
        found = found or [each for each in inputs[1:] if name_of(each) == "query"]  # the SQL for a question
        guess = found[0] if found else likely_expected(self._rows, [*inputs, *self._taken()], not is_needed)
        return {key_for_answer(guess): guess} if guess else {}

    def _has_checks(self) -> bool:
        return self._needs.has_checks or any(self._paths.get(key) for key in names.CHECK_KEYS)

    def _require_input(self) -> None:
        asks = any(self._paths.get(key) for key in ("input", "files", "vars"))
        if asks or "input" in self._mapped or self._needs.asks_by_variables:
            return
        guess = likely_input(self._rows, self._taken()) or "COLUMN"
        raise needs_mapping(
            self._source,
            f"it is not clear which column is the input. It has {listed(self._columns)}.",
            {"input": guess} | self._guess_expected([guess]),
            "If the target reads only variables, write `input: null`.",
        )

    def _refuse_unmapped_answer(self) -> None:
        """A dataset's answers must not go unchecked only because their column has an unusual name."""
        if self._holds_replies() or (self._has_checks() and not self._needs.reads_expected):
            return
        if guess := likely_expected(self._rows, self._taken(), not self._needs.reads_expected):
            raise needs_mapping(
                self._source,
                f"it is not clear whether `{guess}` is the expected answer.",
                {key_for_answer(guess): guess},
                "If the file has none, write `expected: null`.",
            )

    def _holds_replies(self) -> bool:
        """Whether the input is a conversation that ends with the reply to expect."""
        inputs = (top_column(self._columns, path) or "" for path in self._paths["input"])
        columns = [column for column in inputs if name_of(column) in names.CONVERSATIONS]
        return any(as_reply(structured(row.get(column))) for column in columns for row in self._rows)

    def _refuse_promptfoo_assertions(self) -> None:
        """Read as an answer, `contains:Paris` would fail on both sides, and never show a drop."""
        if "expected" not in self._mapped and (
            found := [c for c in self._free() if c.startswith("__expected")]
        ):
            problem = (
                f"`{found[0]}` holds promptfoo's assertions, which `evalsieve import promptfoo` converts. "
                "Or are they plain answers?"
            )
            raise needs_mapping(self._source, problem, {"expected": found[0]})

    def _refuse_mistyped_checks(self) -> None:
        """As a variable, such a column would check nothing."""
        keys = [*names.CHECK_KEYS, "critical", "tags", *(() if self._paths["expected"] else ["expected"])]
        if any(self._paths.get(key) for key in names.CHECK_KEYS):
            keys = list(names.CASE_KEYS.values())
        for column in self._free():
            name = name_of(column)
            if name in self._needs.check_words or name in names.CASE_KEYS:
                continue
            if names.FOREIGN_CHECKS.match(name):
                meant = "checks" if "assert" in name else "mustNotMention" if "not" in name else "mustMention"
            else:
                meant = nearest(column, keys, cutoff=0.85) or ""
            kept = f"To keep it as a variable, write `vars: {{{column}: {column}}}` under `fields`."
            if meant and meant not in self._mapped:
                problem = f"unknown column `{column}`. Did you mean `{meant}`? Rename it, or map it."
                raise needs_mapping(self._source, problem, {meant: column}, kept)
            if name in _KINDS and self._filled([column]):
                problem = f"`{column}` is a kind of check, and belongs under `checks`. Or is it a variable?"
                raise needs_mapping(self._source, problem, {"vars": {column: column}})

    def _unused(self, is_export: bool, is_deepeval: bool) -> frozenset[str]:
        unused = names.EARLIER_RUN | names.EXPECTED_CALLS
        if answer := next(iter(self._paths["expected"]), None):
            top = name_of(top_column(self._columns, answer) or "")
            unused |= names.ANSWERS | {rank_name for rank in names.EXPECTED for rank_name in rank & {top}}
        if "userinput" in self._names:
            unused |= {"response"}
        if self._names.keys() & names.CONVERSATIONS:
            unused |= {"tools", "functions", "paralleltoolcalls"}  # the suite's own `tools` are under test
        if is_export:
            unused |= names.EXPORT_RECORDS
        empty = set(self._columns).difference(self._filled(self._columns)) if is_export or is_deepeval else ()
        return frozenset(
            column
            for column in self._columns
            if name_of(column) in unused
            or column in empty
            or names.ROW_NUMBERS.fullmatch(name_of(column))
            or (answer and names.OUTPUT_PREFIX.match(answer) and names.OUTPUT_PREFIX.match(column))
        )
