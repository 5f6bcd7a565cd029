"""Which shard takes which case."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from evalsieve.project.project import Project

T = TypeVar("T")


class Shard(Struct, frozen=True):
    number: int = 1
    count: int = 1


class Dealer:
    """Cases go round the shards like cards, and each suite goes on from where the last one ended."""

    def __init__(self, project: Project, shard: Shard) -> None:
        self._shard = shard
        self._starts: dict[tuple[str, bool], int] = {}
        dealt = 0
        for suite in project.suites.values() if shard.count > 1 else ():
            for held_out, cases in ((False, suite.cases), (True, suite.holdout)):
                self._starts[suite.name, held_out] = dealt
                dealt += len(cases)

    def __call__(self, suite: str, items: Sequence[T], held_out: bool = False) -> tuple[list[T], list[T]]:
        """This shard's items, and the other shards'."""
        own: list[T] = []
        others: list[T] = []
        for position, item in enumerate(items, self._starts.get((suite, held_out), 0)):
            (own if position % self._shard.count == self._shard.number - 1 else others).append(item)
        return own, others
