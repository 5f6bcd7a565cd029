"""One case on base and head: its screen and its fresh draws, kept so that a rerun replays them."""

import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.errors import CaseError, Unusable
from evalsieve.sampling.jobs import settled
from evalsieve.sampling.sampler import Request, Sampler

Sides = Literal["pair", "base", "head"]
Attempt = Answer | CaseError

HISTORY = 8  # stored samples of a case that are worth keeping and reading


class BaseUnusable(Unusable):
    """Base's model can never answer again."""


class _Journal(Struct):
    """The screen is frozen here. Read anew from the store, it could hold the very pairs that it selects."""

    created: float
    base: list[Answer] = []
    head: list[Answer] = []
    base_is_old: bool = False
    draws: dict[str, tuple[Answer | None, Answer | None]] = {}


class Comparison:
    def __init__(self, sampler: Sampler, name: object, base: Request, head: Request, identical: bool) -> None:
        """`name` keeps apart cases that send the same requests: shared pairs would count twice as evidence."""
        self.base, self.head, self.identical = base, head, identical
        self.key = digest(name, base.key, head.key)
        self._sampler = sampler
        self._journal = self._replayable()
        self._asked: Counter[Sides] = Counter()
        self._fresh_base: list[Answer] = []

    def _replayable(self) -> _Journal | None:
        if self._sampler.fresh or self.identical:
            return None
        for journal in self._sampler.store.read("comparisons", self.key, _Journal):
            sides = [
                *journal.draws.values(),
                *((a, None) for a in journal.base),
                *((None, a) for a in journal.head),
            ]
            if all(
                (b is None or self.base.target.accepts(b)) and (h is None or self.head.target.accepts(h))
                for b, h in sides
            ):
                return journal
        return None

    @property
    def base_is_old(self) -> bool:
        return self._journal is not None and self._journal.base_is_old

    def known(self) -> list[tuple[Request, Answer | None]]:
        """The first screening sample of each side that is sampled; None where it is yet to be drawn."""
        if self._journal:
            return [
                (self.head, next(iter(self._journal.head), None)),
                (self.base, next(iter(self._journal.base), None)),
            ]
        requests = [self.head] if self.identical else [self.head, self.base]
        return [(request, next(iter(self._sampler.stored(request)), None)) for request in requests]

    async def screen(self, free_to_grade: Callable[[Answer], bool]) -> tuple[list[Attempt], list[Attempt]]:
        """Base's samples and head's: one each, and any further stored ones of base that cost nothing."""
        sampler = self._sampler
        if self.identical:
            only = await attempt(sampler.sample(self.head))
            return [only], [only]
        if journal := self._journal:
            sampler.meter.reused += len(journal.base) + len(journal.head)
            if journal.base and journal.head:
                return [*journal.base], [*journal.head]
            head, base = await settled(
                self._again(journal.head, self.head), self._again(journal.base, self.base)
            )
        else:
            stored = sampler.stored(self.base)
            extra = list(filter(free_to_grade, stored[1:HISTORY]))
            first = await settled(attempt(sampler.sample(self.head)), _on_base(sampler.sample(self.base)))
            head, base = first[:1], [first[1], *extra]
            sampler.meter.reused += len(extra)
            journal = self._journal = _Journal(time.time(), base_is_old=bool(stored))
        journal.base, journal.head = _answers(base), _answers(head)
        await self._save(journal)
        return base, head

    async def _again(self, journaled: list[Answer], request: Request) -> list[Attempt]:
        """An error is never stored, so its side is drawn again."""
        return [*journaled] or [await self._fresh(request)]

    def next_draw(self, sides: Sides) -> str:
        """Names a draw. Call it in the order of asking, which a rerun repeats."""
        self._asked[sides] += 1
        return f"{sides} {self._asked[sides]}"

    async def draw(self, name: str) -> tuple[Attempt | None, Attempt | None]:
        journal = self._journal
        assert journal is not None
        if name in journal.draws:
            self._sampler.meter.reused += sum(answer is not None for answer in journal.draws[name])
            return journal.draws[name]
        requests = {"pair": [self.base, self.head], "base": [self.base], "head": [self.head]}[name.split()[0]]
        random.shuffle(requests)  # or whatever favours the first of two calls would favour one side
        drawn = dict(zip(requests, await settled(*map(self._fresh, requests)), strict=True))
        base, head = drawn.get(self.base), drawn.get(self.head)
        if not isinstance(base, CaseError) and not isinstance(head, CaseError):
            journal.draws[name] = (base, head)
            self._fresh_base += [base] if base else []
            for request, answer in ((self.base, base), (self.head, head)):
                if answer and self._sampler.count(request) < HISTORY:
                    self._sampler.keep(request, answer)
            await self._save(journal)
        return base, head

    def replace_stale_base(self) -> None:
        """The provider has drifted, so later changes should start from this run's base samples."""
        if self._fresh_base:
            self._sampler.store.clear("answers", self.base.key)
            for answer in self._fresh_base[:HISTORY]:
                self._sampler.store.add("answers", self.base.key, answer)

    def _fresh(self, request: Request) -> Awaitable[Attempt]:
        return (_on_base if request is self.base else attempt)(self._sampler.draw(request))

    async def _save(self, journal: _Journal) -> None:
        self._sampler.store.put("comparisons", self.key, journal, journal.created)
        await self._sampler.commit()


async def attempt(job: Awaitable[Answer]) -> Attempt:
    try:
        return await job
    except CaseError as error:
        return error


async def _on_base(job: Awaitable[Answer]) -> Attempt:
    try:
        return await attempt(job)
    except Unusable as error:
        raise BaseUnusable(str(error)) from None


def _answers(attempts: list[Attempt]) -> list[Answer]:
    return [answer for answer in attempts if isinstance(answer, Answer)]
