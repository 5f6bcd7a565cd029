"""The changed files that reach a suite, with their diffs. Secrets are redacted, and no case file is among them."""

from typing import Literal

from msgspec import Struct


class Hunk(Struct, frozen=True):
    old_line: int  # base's number of its first line, from 1
    line: int  # head's
    lines: list[str]  # each starts with "-", "+" or a space, and has no line end


class FileChange(Struct, omit_defaults=True):
    path: str
    # By suite: the files from this one to its target; none if it only may be read.
    chains: dict[str, list[str]]
    kind: Literal["edited", "added", "deleted"] = "edited"
    hunks: list[Hunk] = []
    left_out: int = 0  # changed lines that `hunks` has no room for
    no_diff: Literal["binary", "large", "secrets"] | None = None


class UntestedInstruction(Struct):
    """One that the change adds, and that no case is seen to test."""

    path: str
    line: int
    end_line: int
    text: str
    suite: str  # the first that has it
