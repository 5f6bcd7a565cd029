"""What passes between a suite and the reading of its case files."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evalsieve.project.config import CaseFile, CaseSpec

Record = tuple[int | None, Any]  # a line number, and a row as plain data


class SuiteNeeds(NamedTuple):
    """What a suite asks of a row. It decides whether a column that is missing or in doubt matters."""

    has_checks: bool = False
    grades_alone: bool = False  # one of its checks is not `pairwise`
    check_words: frozenset[str] = frozenset()  # every word in its checks, any of which may name a column
    reads_expected: bool = False
    needs_input: bool = False  # its prompt is a system message, so variables alone ask nothing
    asks_by_variables: bool = False  # its prompt may build the question from variables


class Source(NamedTuple):
    """One case file, and the config's entry that names it."""

    path: str  # from the repository's root
    entry: CaseFile
    is_plain: bool  # the entry is only a path
    needs: SuiteNeeds
    where: str  # the entry's place in the config


class CaseRow(NamedTuple):
    """A case as it was read, with what only a dataset's row has."""

    spec: CaseSpec
    line: int | None
    columns: Mapping[str, Any] = {}  # the row as it is written, for checks that name a column
    input_column: str = ""  # a prompt may call the input by this name
    calls: Sequence[dict[str, Any]] = ()  # the tool calls that it expects, as `tool_called` takes them
    any_of: bool = False  # `expected` lists answers that are each right
    is_outcome: bool = False  # `expected` says what a conversation should achieve
