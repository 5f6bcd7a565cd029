"""The result of one of the doctor's checks."""

from typing import Literal, NamedTuple

# `problem`: the gate cannot run, or does not block. `unknown`: it could not be checked.
Level = Literal["ok", "warning", "problem", "unknown"]


class Finding(NamedTuple):
    level: Level
    text: str
    fix: str = ""
