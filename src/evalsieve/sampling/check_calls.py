"""Calls the functions of checks. The model calls that one makes itself count as a judge's."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Any

from evalsieve.answer import PaidCaseError
from evalsieve.errors import Ungradable, Unusable
from evalsieve.project.project import Suite
from evalsieve.sampling.budget import Budget
from evalsieve.targets.factory import TargetFactory


class CheckCalls:
    """Only a call shows whether a function costs money, so under a cap its first call runs alone."""

    def __init__(self, targets: TargetFactory, budget: Budget) -> None:
        self._targets, self._budget = targets, budget
        self._is_paid: dict[str, bool] = {}
        self._first_call: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def call(self, suite: Suite, reference: str, arguments: dict[str, Any]) -> object:
        call = partial(self._call, suite, reference, arguments)
        if self._budget.is_capped and reference not in self._is_paid:
            async with self._first_call[reference]:
                if reference not in self._is_paid:
                    return await call()
        return await call()

    async def _call(self, suite: Suite, reference: str, arguments: dict[str, Any]) -> object:
        async with self._budget.for_check(self._is_paid.get(reference, False)):
            try:
                result = await self._targets.call(suite, reference, arguments)
            except PaidCaseError as error:
                self._budget.charge_check(error.paid_calls)
                raise
            except Unusable as error:  # its model is retired, which says nothing about either side's
                raise Ungradable(f"{reference} cannot run. {error}") from None
            recorded = result.recorded
            self._is_paid[reference] = self._is_paid.get(reference, False) or bool(recorded.calls)
            self._budget.charge_check([recorded] if recorded.calls else [])
            return result.value
