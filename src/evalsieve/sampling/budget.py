"""Every paid call goes through here: it is limited, counted, and held within the user's caps."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Literal, TypeVar

from msgspec import UNSET

from evalsieve.answer import Answer, PaidCaseError
from evalsieve.errors import CaseError, OutOfBudget, SearchLimit
from evalsieve.result.model import Calls, Spend
from evalsieve.sampling.concurrency import Concurrency

T = TypeVar("T")
Purpose = Literal["target", "judge"]


class Budget:
    def __init__(
        self, concurrency: Concurrency, max_spend: float | None = None, max_time: float | None = None
    ) -> None:
        self._made: dict[Purpose, int] = {"target": 0, "judge": 0}
        self._reused = self._unrecorded = self._tokens = 0
        self._spent: dict[Purpose, float] = {"target": 0.0, "judge": 0.0}
        self._unpriced: set[Purpose] = set()
        self.concurrency = concurrency
        self._max_spend, self._max_time = max_spend, max_time
        self._deadline = None if max_time is None else asyncio.get_running_loop().time() + max_time
        self._highest_cost: float | None = None
        self._in_flight = 0
        self._call_limit: tuple[int, int] | None = None  # the calls made until it was set, and those allowed
        self._most_calls = 1  # that one sample has taken
        self._call_ended = asyncio.Event()
        self._purpose: ContextVar[Purpose] = ContextVar("purpose", default="target")  # of this task's call

    @property
    def is_capped(self) -> bool:
        return self._max_spend is not None

    def calls(self) -> Calls:
        return Calls(sum(self._made.values()), self._reused, self._made["judge"], self._unrecorded or UNSET)

    def count_reused(self, *answers: Answer | None) -> None:
        """Counts the calls that these stored answers saved."""
        for answer in filter(None, answers):
            self._reused += answer.calls or 1
            self._most_calls = max(self._most_calls, answer.calls)

    def allow_calls(self, calls: int) -> None:
        """From now on, a sample that might take the run beyond so many further calls raises `SearchLimit`."""
        self._call_limit = sum(self._made.values()), calls

    def count_reused_grade(self) -> None:
        self._reused += 1

    def spend(self) -> Spend:
        target, judge = (
            None if purpose in self._unpriced else spent for purpose, spent in self._spent.items()
        )
        return Spend(target, judge, self._tokens)

    async def pay(
        self,
        call: Callable[[], Awaitable[Answer]],
        purpose: Purpose = "target",
        source: object = None,
        runs_code: bool = False,
    ) -> Answer:
        """Draws one sample or grade. `source` is the target or the judge that `call` asks."""
        ticket, latency_ms = await self.concurrency.enter(), 0.0
        try:
            if self._max_spend is not None:
                await self._wait_for_money(self._max_spend)
            answer = await self._make(call, purpose, runs_code)
            latency_ms = answer.latency_ms / (answer.calls or 1)
            return answer
        finally:
            self.concurrency.leave(ticket, source, latency_ms)

    async def _make(self, call: Callable[[], Awaitable[Answer]], purpose: Purpose, runs_code: bool) -> Answer:
        if self._call_limit:
            before, allowed = self._call_limit
            if sum(self._made.values()) + (self._in_flight + 1) * self._most_calls > before + allowed:
                raise SearchLimit(f"It reached its limit of {allowed:,} calls.")
        self._in_flight += 1
        self._purpose.set(purpose)
        try:
            answer = await (call() if self._deadline is None else self.in_time(call))
            self._count(answer.calls, purpose, runs_code)
            self.charge(answer)
            return answer
        except PaidCaseError as error:
            self._count(error.calls, purpose, runs_code)
            for paid in error.paid_calls:
                self.charge(paid)
            raise
        except CaseError:  # rejected or crashed, but made
            self._count(0, purpose, runs_code)
            raise
        finally:
            self._in_flight -= 1
            self._call_ended.set()

    def _count(self, calls: int, purpose: Purpose, runs_code: bool) -> None:
        self._made[purpose] += calls or 1
        self._most_calls = max(self._most_calls, calls)
        self._unrecorded += runs_code and not calls

    def charge(self, answer: Answer) -> None:
        """Adds a reply's tokens and cost to the run's."""
        purpose = self._purpose.get()
        self._tokens += answer.usage.total if answer.usage else 0
        if answer.cost is not None:
            self._spent[purpose] += answer.cost
            self._highest_cost = max(self._highest_cost or 0.0, answer.cost)
        elif answer.usage or answer.finish != "refusal":  # a prompt that a filter stopped ran no model
            self._unpriced.add(purpose)

    def charge_setup(self, answers: Sequence[Answer]) -> None:
        """Counts model calls that a `setup` command has made. Raises once they are past the cap."""
        highest = self._highest_cost  # they say nothing about what a sample costs
        for answer in answers:
            self._made[self._purpose.get()] += 1
            self.charge(answer)
        self._highest_cost = highest
        if answers and self._max_spend is not None:
            self._refuse_past(self._max_spend, 0.0, "Raise it: `setup` makes model calls too.")

    @asynccontextmanager
    async def for_check(self, is_paid: bool) -> AsyncIterator[None]:
        """Surrounds a call of a check's function. One that is known to call a model waits for money first."""
        if is_paid and self._max_spend is not None:
            await self._wait_for_money(self._max_spend)
        self._in_flight += is_paid
        purpose = self._purpose.set("judge")
        try:
            yield
        finally:
            self._purpose.reset(purpose)
            self._in_flight -= is_paid
            self._call_ended.set()

    def charge_check(self, recorded: Sequence[Answer]) -> None:
        """Counts the model calls that a check's function made, inside `for_check`."""
        for answer in recorded:
            self._made["judge"] += answer.calls
            self.charge(answer)

    def _refuse_past(self, cap: float, next_cost: float, advice: str) -> None:
        if self._unpriced:
            raise OutOfBudget(
                "Could not decide: `max_spend` is set, but a call's cost is unknown. Set the model's `price`."
            )
        if (spent := sum(self._spent.values())) + next_cost > cap * (1 + 1e-9):
            raise OutOfBudget(f"Could not decide within `max_spend` (${cap:g}; ${spent:.4g} spent). {advice}")

    async def _wait_for_money(self, cap: float) -> None:
        """Waits until one more call fits the cap. Calls in flight count at the highest cost so far."""
        while True:
            self._refuse_past(
                cap, self._highest_cost or 0, "Raise it, or rerun: finished samples are stored."
            )
            spent = sum(self._spent.values())
            if not self._in_flight or (
                self._highest_cost is not None and spent + (self._in_flight + 1) * self._highest_cost <= cap
            ):
                return
            self._call_ended.clear()
            await self._call_ended.wait()

    async def in_time(self, call: Callable[[], Awaitable[T]]) -> T:
        try:
            if self._deadline is not None and asyncio.get_running_loop().time() >= self._deadline:
                raise TimeoutError
            async with asyncio.timeout_at(self._deadline):
                return await call()
        except TimeoutError:
            raise OutOfBudget(
                f"Could not decide within `max_time` ({self._max_time:g} s). "
                "Raise it, or rerun: finished samples are stored."
            ) from None
