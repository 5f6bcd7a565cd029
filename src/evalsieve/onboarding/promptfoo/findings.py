"""Collects what an import could not convert, and where that is in the user's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from evalsieve.errors import InputError


class Place(Struct, frozen=True):
    """A position in a config file. `place / "key"` is the position of that key within it."""

    file: Path
    keys: tuple[str | int, ...] = ()
    line: int | None = None  # of a row, in a file that has rows

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.file, (*self.keys, key), self.line)


class Unconvertible(InputError):
    """Something has no faithful equivalent in evalsieve. The message says what to do about it."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.place = place


class Findings:
    """Messages, each with the places that it applies to."""

    def __init__(self) -> None:
        self.gaps: dict[str, dict[Place, None]] = {}  # any of these makes the import incomplete
        self.notes: dict[str, dict[Place, None]] = {}  # converted, with a difference worth knowing

    def gap(self, place: Place, message: str) -> None:
        self.gaps.setdefault(message, {})[place] = None

    def note(self, place: Place, message: str) -> None:
        self.notes.setdefault(message, {})[place] = None

    @contextmanager
    def attempt(self, place: Place, lost: list[str] | None = None) -> Iterator[None]:
        """Records an InputError in the block as a gap, adds it to `lost`, and lets the import go on."""
        try:
            yield
        except InputError as error:
            self.gap((error.place if isinstance(error, Unconvertible) else None) or place, str(error))
            if lost is not None:
                lost.append(str(error))
