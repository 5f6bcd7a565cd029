"""Stored verdicts, so that an identical answer is judged once."""

from collections.abc import Awaitable, Callable

from evalsieve.checks.base import Pay, Verdict
from evalsieve.sampling.jobs import Once
from evalsieve.sampling.sampler import Sampler
from evalsieve.sampling.store import Memos


class StoredVerdicts:
    def __init__(self, sampler: Sampler, memos: Memos) -> None:
        self._sampler, self._memos = sampler, memos
        self._asked: Once[Verdict] = Once()

    def has(self, key: bytes) -> bool:
        return bool(self._stored(key))

    async def get(self, key: bytes, judge: bytes, ask: Callable[[Pay], Awaitable[Verdict]]) -> Verdict:
        sampler, memo = self._sampler, f"judge {judge.hex()}"
        for verdict in self._stored(key):
            # Another model behind the judge's name is another judge.
            if self._memos.get(memo) in (None, verdict.model) or not verdict.model:
                sampler.meter.reused += 1
                return verdict

        async def buy() -> Verdict:
            verdict = await ask(lambda call: sampler.meter.pay(call, "judge"))
            if verdict.model and (known := self._memos.get(memo)) != verdict.model:
                self._memos[memo] = verdict.model
                if known and not sampler.fresh:
                    self._warn_of_change(known, verdict.model)
            sampler.store.put("verdicts", key, verdict)
            await sampler.commit()
            return verdict

        return await self._asked(key, buy)

    def _warn_of_change(self, before: str, now: str) -> None:
        warning = f"The judge now answers as {now}, not {before}, so stored answers are graded again."
        if warning not in (warnings := self._sampler.store.warnings):
            warnings.append(warning)

    def _stored(self, key: bytes) -> list[Verdict]:
        return [] if self._sampler.fresh else self._sampler.store.read("verdicts", key, Verdict)
