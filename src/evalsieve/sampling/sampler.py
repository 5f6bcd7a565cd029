"""Answers from the store where it has them, and from the target where it does not."""

import asyncio
import time

from evalsieve.answer import Answer
from evalsieve.project.cases import Case
from evalsieve.sampling.jobs import Once
from evalsieve.sampling.meter import Meter
from evalsieve.sampling.store import Store
from evalsieve.targets.prompt import PromptTarget
from evalsieve.targets.target import Target


class Request:
    """One case put to one target."""

    __slots__ = ("case", "key", "target")

    def __init__(self, target: Target, case: Case) -> None:
        self.target, self.case, self.key = target, case, target.key(case)


class Sampler:
    def __init__(self, store: Store, meter: Meter, fresh: bool = False) -> None:
        """With `fresh`, stored answers are not used; a request's first new answer replaces them."""
        self.store, self.meter, self.fresh = store, meter, fresh
        self._earlier: dict[bytes, list[Answer]] = {}
        self._counts: dict[bytes, int] = {}
        self._drawn: Once[Answer] = Once()
        self._prepared: Once[None] = Once()

    def stored(self, request: Request, even_if_fresh: bool = False) -> list[Answer]:
        """The answers that earlier runs left, and that still hold."""
        if self.fresh and not even_if_fresh:
            return []
        if (answers := self._earlier.get(request.key)) is None:
            answers = self._earlier[request.key] = self.store.read("answers", request.key, Answer)
        return [answer for answer in answers if request.target.accepts(answer)]

    async def sample(self, request: Request, number: int = 0) -> Answer:
        """The request's sample of that number. Equal requests share it, so it is paid for once."""
        if number < len(stored := self.stored(request)):
            self.meter.reused += 1
            return stored[number]

        async def draw_and_keep() -> Answer:
            started = time.time()  # stored order is starting order, or the first would be the quickest
            answer = await self.draw(request)
            self.keep(request, answer, started)
            await self.commit()
            return answer

        # Two revisions of code can share a key, and differ in a file that they open at run time.
        scope = None if isinstance(request.target, PromptTarget) else request.target
        return await self._drawn((request.key, number, scope), draw_and_keep)

    async def draw(self, request: Request) -> Answer:
        """A new answer, not stored."""
        await self.prepare(request.target)
        return await self.meter.pay(lambda: request.target.answer(request.case))

    async def prepare(self, target: Target) -> None:
        await self._prepared(target, target.prepare)

    def count(self, request: Request) -> int:
        """How many answers the store holds now."""
        return len(self.stored(request)) + self._counts.get(request.key, 0)

    def keep(self, request: Request, answer: Answer, started: float | None = None) -> None:
        if self.fresh and request.key not in self._counts:
            self.store.clear("answers", request.key)
        self._counts[request.key] = self._counts.get(request.key, 0) + 1
        self.store.add("answers", request.key, answer, started)

    async def commit(self) -> None:
        """Before the caller's next call, so a kill loses only calls in flight. Replies that came together share it."""
        await asyncio.sleep(0)
        self.store.flush()
