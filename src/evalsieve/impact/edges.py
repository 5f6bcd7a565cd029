"""Edges and walks: the plain data of the dependency graph."""

from collections import deque
from collections.abc import Callable, Iterable
from enum import IntEnum

from msgspec import Struct

MISSING = "which is not in the repository"  # ends the reason for an import that only a build can satisfy


class Edge(Struct, frozen=True):
    """The file `user` reads or imports the file `used`."""

    user: str
    used: str
    wildcard: bool = False  # `user` can load anything in the folder, and does not name this file
    unlikely: bool = False  # counts as a suite's dependency, but `user` is not listed as a consumer


class PathFreedom(IntEnum):
    """How freely some code chooses the files that it opens, beyond those that analysis finds."""

    NONE = 0
    SETTING = 1  # a variable holds the whole path, or a fixed command is run
    ARGUMENT = (
        2  # evalsieve's call passes the path, or a name is computed in a folder that analysis cannot place
    )
    ANY = 3  # as when a model names the file, or writes the command


class Walk(Struct):
    """The result of a breadth-first search over dependencies."""

    came_from: dict[str, str | None]  # each file reached, nearest first, and the file that led to it
    unknown: str | None = None  # what could not be followed, so that more files may be used
    freedom: dict[str, PathFreedom] = {}  # by source file

    def chain(self, path: str) -> list[str]:
        """Returns the files from `path` back to where the walk began."""
        found = [path]
        while (previous := self.came_from[found[-1]]) is not None:
            found.append(previous)
        return found

    def merged(self, other: "Walk") -> "Walk":
        """Returns a walk with the files of both. For a file in both, this walk's chain is kept."""
        added = {path: before for path, before in other.came_from.items() if path not in self.came_from}
        freedom = dict(sorted([*self.freedom.items(), *other.freedom.items()]))  # the greater comes last
        return Walk(self.came_from | added, self.unknown or other.unknown, freedom)


def breadth_first(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> Walk:
    """Visits `starts` and everything that `neighbours` leads to from them."""
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    queue = deque(came_from)
    while queue:
        for found in neighbours(path := queue.popleft()):
            if found not in came_from:
                came_from[found] = path
                queue.append(found)
    return Walk(came_from)


def location(path: str, line: int) -> str:
    """Formats a place in a file for a message. Line 0 means that the line is not known."""
    return f"{path}, line {line}" if line else path
