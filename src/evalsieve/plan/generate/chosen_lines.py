"""The instructions that `--line` names."""

import posixpath
import re
from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.plan.coverage.instructions import SuiteText

_PLACE = re.compile(r"(.*?)(?::(\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*))?", re.DOTALL)


def chosen_lines(text: SuiteText, places: Sequence[str]) -> list[int]:
    """Returns the positions of the instructions at places such as `prompt.md:3,7-9`. With none, of all."""
    if not places:
        return list(range(len(text.instructions)))
    return sorted({at for place in places for at in _at_place(text, place)})


def _at_place(text: SuiteText, place: str) -> list[int]:
    parts = _PLACE.fullmatch(place)
    assert parts
    path = posixpath.normpath(parts[1])
    own = {at: each for at, each in enumerate(text.instructions) if each.path == path}
    if not own:
        raise InputError(
            f"--line {place}: {text.suite.name} has no instruction in {path}. "
            f"Write PATH or PATH:LINE, with one of: {', '.join(text.sources)}."
        )
    if not parts[2]:
        return list(own)
    chosen = []
    for numbers in parts[2].split(","):
        first, _, last = numbers.partition("-")
        found = [
            at for at, each in own.items() if each.line <= int(last or first) and each.end_line >= int(first)
        ]
        if not found:
            raise InputError(
                f"--line {place}: {path} has no instruction at {numbers}. `evalsieve coverage` shows their lines."
            )
        chosen += found
    return chosen
