"""The graph's plain data."""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec import Struct


class Edge(Struct, frozen=True):
    user: str
    used: str
    vague: bool = False  # `user` can load anything in the folder, and does not name this file
    far: bool = False  # possible, so a suite must allow for it, but too unlikely to show as a use


class Walk(Struct):
    """The files that were reached, nearest first, each with the file that led to it."""

    came_from: dict[str, str | None]
    unknown: str | None = None

    def chain(self, path: str) -> list[str]:
        """From `path` back to where the walk began."""
        found = [path]
        while (previous := self.came_from[found[-1]]) is not None:
            found.append(previous)
        return found

    def then(self, other: "Walk") -> "Walk":
        added = {path: before for path, before in other.came_from.items() if path not in self.came_from}
        return Walk(self.came_from | added, self.unknown or other.unknown)


def spread(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> Walk:
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    queue = deque(came_from)
    while queue:
        for found in neighbours(path := queue.popleft()):
            if found not in came_from:
                came_from[found] = path
                queue.append(found)
    return Walk(came_from)


def place(path: str, line: int) -> str:
    return f"{path}, line {line}" if line else path
