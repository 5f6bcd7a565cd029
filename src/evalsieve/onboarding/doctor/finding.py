"""One thing that the doctor looked at."""

from typing import Literal, NamedTuple

# `problem`: the gate cannot run, or does not block. `unknown`: it could not be read, so it is not `ok`.
Level = Literal["ok", "warning", "problem", "unknown"]


class Finding(NamedTuple):
    level: Level
    text: str
    fix: str = ""
