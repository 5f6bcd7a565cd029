"""Collects what an import could not convert, and where that is in the user's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from evalsieve.errors import InputError


class Findings(Struct, eq=False):
    """Messages, each with the places that it applies to."""

    losses: dict[str, dict["Place", None]] = {}  # any of these makes the import incomplete
    notes: dict[str, dict["Place", None]] = {}  # converted, with a difference worth knowing


class Place(Struct, frozen=True):
    """A position in a config file. `place / "key"` is the position of that key within it."""

    findings: Findings
    file: Path
    keys: tuple[str | int, ...] = ()
    line: int | None = None  # of a row, in a file that has rows

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.findings, self.file, (*self.keys, key), self.line)

    def in_file(self, file: Path, line: int | None = None) -> "Place":
        return Place(self.findings, file, line=line)

    def loss(self, message: str) -> None:
        self.findings.losses.setdefault(message, {})[self] = None

    def note(self, message: str) -> None:
        self.findings.notes.setdefault(message, {})[self] = None

    @contextmanager
    def attempt(self, lost: list[str] | None = None) -> Iterator[None]:
        """Records an InputError in the block as a loss, adds it to `lost`, and lets the import go on."""
        try:
            yield
        except InputError as error:
            ((error.place if isinstance(error, Unconvertible) else None) or self).loss(str(error))
            if lost is not None:
                lost.append(str(error))


class Unconvertible(InputError):
    """Something has no faithful equivalent in evalsieve. The message says what to do about it."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.place = place
