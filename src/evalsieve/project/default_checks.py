"""Chooses the checks of a case for which neither it nor its suite names any."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from evalsieve.answer import as_text
from evalsieve.checks.base import Check
from evalsieve.checks.text import count_words, fold
from evalsieve.errors import InputError
from evalsieve.project.checks import CheckBuilder
from evalsieve.project.config import CheckSpec
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.datasets.advice import entry_with, likely_expected
from evalsieve.project.datasets.columns import structured
from evalsieve.project.datasets.model import CaseRow, Source
from evalsieve.project.validation import convert

_SHORT_WORDS, _SHORT_CHARS = 4, 40  # a right answer rarely repeats more than that word for word
_MOST_LABELS = 20
_OUTCOME = (
    "The conversation, with this answer as its last reply, reaches the outcome that the reference describes."
)


class DefaultChecks:
    """For the rows of one file."""

    def __init__(
        self, config_file: ConfigFile, builder: CheckBuilder, source: Source, rows: Sequence[CaseRow]
    ) -> None:
        self._config_file, self._builder, self._source, self._rows = config_file, builder, source, rows

    def for_answer(self, row: CaseRow) -> list[Check]:
        """Raises InputError where only a judge could grade the case, and there is none."""
        expected = row.spec.expected
        if expected is None or not as_text(expected).strip():
            return [] if row.calls else self._compared(row)
        if not row.any_of and isinstance(data := structured(expected), dict | list) and data:
            return self._build({"json_match": data, "min_score": 1})
        if answers := _short_answers(row):
            return self._build({"answer_is": answers, "choices": self._labels})
        if not self._config_file.judge:
            raise InputError(
                "its expected answer is too long to be matched word for word, so it needs a judge. "
                f"{self._add_judge()}. Or give the suite its own `checks`."
            )
        return self._build({"judge": _OUTCOME if row.is_outcome else "factuality"})

    def for_calls(self, row: CaseRow) -> list[Check]:
        return self._build({"tool_called": list(row.calls)})

    def _compared(self, row: CaseRow) -> list[Check]:
        if self._config_file.judge:
            return self._build({"pairwise": True})
        has_answers = any(each.spec.expected is not None for each in self._rows)
        column = None if has_answers else likely_expected([row.spec.vars], [], by_name_only=False)
        raise InputError(
            "it has no check and no expected answer, so it could never fail. "
            f"{self._add_judge()}, and it will compare head's answer with base's. "
            "Or give the case an `expected`, a `mustMention` or `checks`."
            + (
                f" Is `{column}` the expected answer? {entry_with(self._source, {'expected': column})}"
                if column and column in row.columns
                else ""
            )
        )

    def _add_judge(self) -> str:
        if model := next(iter(self._config_file.config.models), None):
            return f"Add the line `judge: {model}` to {self._config_file.path}"
        return f"Add a model to `models` in {self._config_file.path}, and name it in a line `judge: NAME`"

    @cached_property
    def _labels(self) -> list[str]:
        """The classes of a file whose answers are a few words that recur. Numbers recur in any working."""
        answers = [_short_answers(row) for row in self._rows if row.spec.expected is not None]
        labels = sorted({fold(each[0]) for each in answers if len(each) == 1})
        is_closed = all(len(each) == 1 for each in answers) and 2 * len(labels) <= len(answers)
        has_numbers = any(map(str.isdecimal, "".join(labels)))
        return labels if is_closed and 1 < len(labels) <= _MOST_LABELS and not has_numbers else []

    def _build(self, entry: dict[str, Any]) -> list[Check]:
        """A dataset's text is data, so nothing in it is rendered."""
        return self._builder.build(convert(entry, CheckSpec, "its expected answer"), self._source.path, None)


def _short_answers(row: CaseRow) -> list[str]:
    """Returns the answers that are each right, if all can be looked for word for word."""
    written = row.spec.expected if row.any_of else [row.spec.expected]
    answers = [str(as_text(each)).strip() for each in written]
    answers = [answer.rstrip(".。") or answer for answer in answers if answer]
    is_short = all(count_words(each) <= _SHORT_WORDS and len(each) <= _SHORT_CHARS for each in answers)
    return answers if is_short and not row.is_outcome else []
