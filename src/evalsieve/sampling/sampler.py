"""Answers from the store where it has them, and from the target where it does not."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from evalsieve.answer import Answer, ModelCall
from evalsieve.checks.kinds.budgets import MaxLatency
from evalsieve.errors import CaseError
from evalsieve.plan.model import Request, Variant
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.sampling.budget import Budget
from evalsieve.sampling.concurrency import MOST, START
from evalsieve.sampling.jobs import Once
from evalsieve.sampling.rejections import Rejections, own_cases
from evalsieve.sampling.request_log import RequestLog
from evalsieve.sampling.store import Store
from evalsieve.targets.code.capacity import room_for_processes
from evalsieve.targets.target import Target

# Beyond this many on one side, crashes are a pattern, which drawing again would hide from the gate.
_ISOLATED_CRASHES = 2


class Sampler:
    def __init__(
        self,
        store: Store,
        budget: Budget,
        log: RequestLog,
        is_held_out: Callable[[Case], bool],
        fresh: bool = False,
    ) -> None:
        """With `fresh`, stored answers are not used, and a request's first new answer replaces them."""
        self.store, self.budget, self.fresh = store, budget, fresh
        self.log, self._is_held_out = log, is_held_out
        self._earlier: dict[bytes, Sequence[Answer]] = {}
        self._added: dict[bytes, int] = {}
        self._drawn: Once[Answer] = Once()
        self._prepared: Once[None] = Once()
        self._crashes: Counter[Target] = Counter()
        self._called: set[Target] = set()
        self._rejections = Rejections()

    def stored(self, request: Request) -> Sequence[Answer]:
        """The answers that earlier runs stored."""
        if (answers := self._earlier.get(request.key)) is None:
            answers = self._earlier[request.key] = tuple(self.store.read("answers", request.key, Answer))
        return answers

    def earlier(self, request: Request) -> list[Answer]:
        """The stored answers that still hold."""
        return [answer for answer in self.stored(request) if request.can_reuse(answer)]

    def reusable(self, request: Request) -> Sequence[Answer]:
        """The answers that this run need not pay for. A snapshot's neither expire nor give way to `fresh`."""
        return request.saved or ([] if self.fresh else self.earlier(request))

    async def answer(self, request: Request, number: int = 0, insist: bool = True) -> Answer:
        """The request's answer of that number. Equal requests share it, so it is paid for once.

        A sample that crashes is drawn again: always with `insist`, and otherwise while such crashes are isolated.
        """
        if number < len(reusable := self.reusable(request)):
            self.budget.count_reused(reusable[number])
            return reusable[number]
        if request.error is not None:  # such requests all have one key, but each has its own error
            raise CaseError(request.error)

        async def draw_and_keep() -> Answer:
            started = time.time()  # stored in starting order, or the first would be the quickest
            answer = await self._draw_once(request)
            self.keep(request, answer, started)
            await self.commit()
            return answer

        # Two revisions of code can share a key, and differ in a file that they open at run time.
        scope = None if request.variant.suite.config.prompt else request.variant.target
        try:
            return await self._drawn((request.key, number, scope), draw_and_keep)
        except CaseError:
            if not self._draws_again(request, insist):
                raise
        return await self._drawn((request.key, number, scope, "again"), draw_and_keep)

    async def draw(self, request: Request, insist: bool) -> Answer:
        """A new answer, not stored. `insist` is as for `answer`."""
        if request.error is not None:
            raise CaseError(request.error)
        try:
            return await self._draw_once(request)
        except CaseError:
            if not self._draws_again(request, insist):
                raise
        return await self._draw_once(request)

    def _draws_again(self, request: Request, insist: bool) -> bool:
        self._crashes[request.variant.target] += 1
        return insist or self._crashes[request.variant.target] <= _ISOLATED_CRASHES

    async def _draw_once(self, request: Request) -> Answer:
        await self.prepare(request.variant)
        if request.variant.target not in self._called:
            self._called.add(request.variant.target)
            self._add_provider(request)
        try:
            answer = await self._rejections.checked(request, partial(self._pay, request.variant))
        except CaseError as error:
            error.sent, error.requests = self._logged(request.case, error.requests), ()
            raise
        answer.sent = self._logged(request.case, answer.requests, answer.earlier_replies)
        answer.requests = answer.earlier_replies = ()
        return answer

    def _logged(self, case: Case, calls: Sequence[ModelCall], earlier_replies: Sequence[str] = ()) -> str:
        return "" if self._is_held_out(case) else self.log.add(calls, case.turns, earlier_replies)

    def _add_provider(self, request: Request) -> None:
        suite = request.variant.suite
        provider = (suite.model.base_url, suite.model.model) if suite.config.prompt else suite.name
        self.budget.concurrency.add_provider(provider, most_at_once(suite))

    def _pay(self, variant: Variant, case: Case) -> Awaitable[Answer]:
        target, runs_code = variant.target, not variant.suite.config.prompt
        return self.budget.pay(
            partial(target.answer, variant.suite.for_target(case)), "target", target, runs_code
        )

    async def prepare(self, variant: Variant) -> None:
        await self._prepared(variant.target, variant.target.prepare)

    def count(self, request: Request) -> int:
        """How many answers the store holds now."""
        return len(self.reusable(request)) + self._added.get(request.key, 0)

    def keep(self, request: Request, answer: Answer, started: float | None = None) -> None:
        if self.fresh and request.key not in self._added:
            self.store.clear("answers", request.key)
        self._added[request.key] = self._added.get(request.key, 0) + 1
        self.store.add("answers", request.key, answer, started)

    async def commit(self) -> None:
        """Writes before the next call, so a kill loses only calls in flight. Simultaneous replies share a write."""
        await asyncio.sleep(0)
        self.store.flush()


def most_at_once(suite: Suite) -> int:
    """Returns how far the concurrency may grow in a run that samples this suite."""
    if any(isinstance(check, MaxLatency) for case in own_cases(suite) for check in case.checks):
        return START  # trying more could make a provider queue, and so fail the check
    return room_for_processes() if suite.config.function or suite.config.command else MOST
