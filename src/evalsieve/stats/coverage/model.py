"""What the coverage search works on. Lines and cases are numbers, and a sample is good or bad."""

from collections.abc import Generator, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

Lines = frozenset[int]
WHOLE: Lines = frozenset()  # nothing removed

# same: the case's request does not hold these lines. error: the variant does not render or run.
Reply = Literal["good", "bad", "same", "error"]
# One case's part of the search. It yields the sets of lines to remove, and is sent a reply for each.
Steps = Generator[list[Lines], list[Reply], None]


class Draw(NamedTuple):
    case: int
    removed: Lines


class CaseFacts(Struct):
    """What is known about one case. The search starts from it, and adds to it."""

    hints: Mapping[int, float] = {}  # from 0 to 1: how likely it looks to need each line
    needs: set[int] = set()  # confirmed: it does worse without any one of these
    recheck: set[int] = set()  # it needed these before the prompt was edited
    groups: list[Lines] = []  # confirmed: it does worse without all the lines of one, but not without any one
    cleared: set[int] = set()  # it does as well without these
    unreached: set[int] = set()  # its request does not hold these
    is_failing: bool = False  # with the whole prompt, so it can notice nothing
    seen: list[tuple[Lines, bool]] = []  # each sample's removed lines, and whether it was good


class Board(Struct):
    """What the searches of all cases share."""

    size: int  # the number of lines
    open: set[int]  # those that no case is yet known to need
    proof: float  # the evidence at which a line is confirmed
    groups: list[Lines] = []
    is_thorough: bool = True  # it also looks for lines that say the same, or that hide each other
    confirming: dict[int, CaseFacts] = {}  # by line, so that two cases do not pay to confirm the same one
