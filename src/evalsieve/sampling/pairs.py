"""Base's and head's answers to one question, kept in a journal so that a rerun replays them."""

import random
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.errors import BaseUnusable, CaseError, InputError, ModelRetired, Unusable
from evalsieve.plan.model import Request, RequestPair
from evalsieve.sampling.jobs import settled
from evalsieve.sampling.runner import Attempt, attempt
from evalsieve.sampling.sampler import Sampler
from evalsieve.stats.model import Sides

STORED_SAMPLES = 8  # of a case that are worth keeping and reading


class _Journal(Struct):
    """One case's screen and later draws, under the names by which a rerun will ask for them again.

    The screen is frozen here, since read anew from the store it could include the very pairs that it selects.
    """

    created: float
    base: list[Answer] = []
    head: list[Answer] = []
    base_is_old: bool = False
    draws: dict[str, tuple[Answer | None, Answer | None]] = {}


class AnswerPairs:
    def __init__(self, sampler: Sampler, suite: str, requests: RequestPair, together: bool = False) -> None:
        """With `together`, the screen draws both sides now, and takes no stored answer but a snapshot's.

        That is for a judge that compares them: its scores could not show that a stored answer is stale.
        """
        self.requests, self._sampler = requests, sampler
        self._together = together and not requests.identical
        self._base, self._head = requests.base, requests.head
        # By case too: if two cases that send the same requests shared pairs, those would count twice as proof.
        self.key = digest((suite, self._head.case.id), self._base.key, self._head.key, *([True] * together))
        self._journal = None if sampler.fresh or requests.identical else self._stored_journal()
        self._fresh_base: list[Answer] = []

    @property
    def base_is_old(self) -> bool:
        """Whether base's first answers come from an earlier run, and new ones could show them to be stale."""
        return self._journal is not None and self._journal.base_is_old and self.requests.spare is None

    def first_answers(self) -> list[tuple[Request, Answer | None]]:
        """Each request of the screen, with its answer if that need not be paid for."""
        if self._journal:
            sides: list[tuple[Request, Sequence[Answer]]] = [
                (self._head, self._journal.head),
                (self._base, self._journal.base),
            ]
        else:
            requests = [self._head] if self.requests.identical else [self._head, self._base]
            sides = [(request, self._reusable(request)) for request in requests]
        return [(request, answers[0] if answers else None) for request, answers in sides]

    async def screen(self, free_to_grade: Callable[[Answer], bool]) -> tuple[Sequence[Attempt], Attempt]:
        """Base's first answers, and head's: one each, and any further stored ones of base that cost nothing."""
        sampler = self._sampler
        if self.requests.identical:
            only = await attempt(sampler.answer(self._head))
            return [only], only
        if self.requests.if_opened and not self._journal:
            only = await self._first(self._base, reuse=True)
            if isinstance(only, Answer) and self.requests.serves_head_too(only):
                self.requests = replace(self.requests, identical=True)
                return [only], only
        if journal := self._journal:
            sampler.budget.count_reused(*journal.base, *journal.head)
            if journal.base and journal.head:
                return journal.base, journal.head[0]
            # An error is never stored, so its side is drawn again.
            head = journal.head[0] if journal.head else await self._first(self._head)
            base: Sequence[Attempt] = journal.base or [await self._first(self._base)]
        else:
            stored = self._reusable(self._base)
            extra = list(filter(free_to_grade, stored[1:STORED_SAMPLES]))
            head, first = await settled(
                self._first(self._head, reuse=not self._together),
                self._first(self._base, reuse=bool(stored) or not self._together),
            )
            base = [first, *extra]
            sampler.budget.count_reused(*extra)
            journal = self._journal = _Journal(time.time(), base_is_old=bool(stored))
            if self._together:
                self._keep(None if stored else first, head)
        if isinstance(head, CaseError) and isinstance(base[0], CaseError):  # no gate will draw this one again
            head = await attempt(sampler.answer(self._head))
        journal.base, journal.head = ([a for a in side if isinstance(a, Answer)] for side in (base, [head]))
        await self._save(journal)
        return base, head

    async def draw(self, sides: Sides, number: int) -> tuple[Attempt | None, Attempt | None] | None:
        """Base's and head's fresh answers for that draw, counted from 1; None if base has none left to give."""
        name, spare = f"{sides} {number}", self.requests.spare
        if spare is None:
            return await self._draw(sides, name)
        # Each saved answer is paired once, so the pairs are independent and the bound on false blocks holds.
        if sides == "base" or (sides == "pair" and number > len(spare)):
            return None
        _, head = await self._draw("head", f"head of {name}")
        base = spare[number - 1] if sides == "pair" else None
        self._sampler.budget.count_reused(base)
        return base, head

    def replace_stale_base(self) -> None:
        """The provider has drifted, so later changes should start from this run's answers of base."""
        if self._fresh_base:
            self._sampler.store.clear("answers", self._base.key)
            for answer in self._fresh_base[:STORED_SAMPLES]:
                self._sampler.store.add("answers", self._base.key, answer)

    def _reusable(self, request: Request) -> Sequence[Answer]:
        return request.saved if self._together else self._sampler.reusable(request)

    async def _draw(self, sides: Sides, name: str) -> tuple[Attempt | None, Attempt | None]:
        journal, sampler = self._journal, self._sampler
        assert journal is not None
        if name in journal.draws:
            sampler.budget.count_reused(*journal.draws[name])
            return journal.draws[name]
        requests = {"base": self._base, "head": self._head}
        order = [side for side in requests if sides in (side, "pair")]
        random.shuffle(order)  # or whatever favours the first of two calls would favour one side
        drawn = dict(zip(order, await settled(*(self._fresh(requests[side]) for side in order)), strict=True))
        base, head = drawn.get("base"), drawn.get("head")
        if not isinstance(base, CaseError) and not isinstance(head, CaseError):
            journal.draws[name] = (base, head)
            self._fresh_base += [base] if base else []
            self._keep(base, head)
            await self._save(journal)
        return base, head

    def _keep(self, base: Attempt | None, head: Attempt | None) -> None:
        for request, answer in ((self._base, base), (self._head, head)):
            if isinstance(answer, Answer) and self._sampler.count(request) < STORED_SAMPLES:
                self._sampler.keep(request, answer)

    async def _first(self, request: Request, reuse: bool = False) -> Attempt:
        """An answer for the screen. A crash of base would end the comparison there, so it has to repeat."""
        on_base, sampler = request is self._base, self._sampler
        asking = sampler.answer(request, insist=on_base) if reuse else sampler.draw(request, insist=on_base)
        try:
            return await self._ask(request, asking)
        except InputError as error:  # such as a key that only base needs, and that has been revoked
            raise (BaseUnusable(str(error)) if on_base else error) from None

    async def _fresh(self, request: Request) -> Attempt:
        """An answer for the gate, which needs both sides to be treated alike."""
        return await self._ask(request, self._sampler.draw(request, insist=bool(request.saved)))

    async def _ask(self, request: Request, asking: Awaitable[Answer]) -> Attempt:
        try:
            try:
                answer = await attempt(asking)
            except ModelRetired:
                if request is not self._base:
                    raise
                answer = await attempt(self._sampler.draw(request, insist=True))  # one 404 retires no model
        except Unusable as error:
            if request is self._base:
                raise BaseUnusable(str(error)) from error
            raise
        if request.saved and isinstance(answer, CaseError):  # or it would pass for the provider's drift
            raise BaseUnusable(f"it fails on `{request.case.id}`: {answer}")
        return answer

    def _stored_journal(self) -> _Journal | None:
        for journal in self._sampler.store.read("comparisons", self.key, _Journal):
            bases = (*journal.base, *(base for base, _ in journal.draws.values() if base))
            heads = (*journal.head, *(head for _, head in journal.draws.values() if head))
            if all(map(self._base.can_reuse, bases)) and all(map(self._head.can_reuse, heads)):
                return journal
        return None

    async def _save(self, journal: _Journal) -> None:
        self._sampler.store.put("comparisons", self.key, journal, journal.created)
        await self._sampler.commit()
