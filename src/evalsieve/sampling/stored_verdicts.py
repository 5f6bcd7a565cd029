"""The judge's stored verdicts, so that an identical answer is judged once."""

from collections.abc import Awaitable, Callable

from evalsieve.checks.paid import Pay, Verdict
from evalsieve.plan.snapshot import Snapshot
from evalsieve.sampling.jobs import Once
from evalsieve.sampling.sampler import Sampler
from evalsieve.sampling.store import Memos


class StoredVerdicts:
    def __init__(self, sampler: Sampler, memos: Memos, note: Callable[[str], None]) -> None:
        self._sampler, self._memos, self._note = sampler, memos, note
        self._asked: Once[Verdict] = Once()

    def has(self, key: bytes) -> bool:
        return bool(self._stored(key))

    async def get(self, key: bytes, judge: bytes, ask: Callable[[Pay], Awaitable[Verdict]]) -> Verdict:
        sampler, memo = self._sampler, f"judge {judge.hex()}"
        for verdict in self._stored(key):
            # Another model behind the judge's name is another judge.
            if self._memos.get(memo) in (None, verdict.model) or not verdict.model:
                sampler.budget.count_reused_grade()
                return verdict

        async def buy() -> Verdict:
            sampler.budget.concurrency.add_provider(judge)
            verdict = await ask(lambda call: sampler.budget.pay(call, "judge", judge))
            if verdict.model and (known := self._memos.get(memo)) != verdict.model:
                self._memos[memo] = verdict.model
                if known and not sampler.fresh:
                    self._note(
                        f"The judge now answers as {verdict.model}, not {known}, so stored answers are graded again."
                    )
            sampler.store.put("verdicts", key, verdict)
            await sampler.commit()
            return verdict

        return await self._asked(key, buy)

    def restore(self, snapshot: Snapshot) -> None:
        """Stores a snapshot's verdicts, so that the judge is asked again only if it or its question has changed."""
        store, verdicts = self._sampler.store, {}
        for sample in (
            sample for suite in snapshot.suites for case in suite.cases for sample in case.samples
        ):
            scored = (check for check in sample.checks if check.is_paid_verdict)
            for key, check in zip(map(bytes.fromhex, sample.verdicts), scored, strict=False):
                verdicts[key] = Verdict(check.score or 0.0, check.reason, check.judge or "")
        for key, verdict in verdicts.items():
            if not store.read("verdicts", key, Verdict):
                store.add("verdicts", key, verdict)
        store.flush()

    def _stored(self, key: bytes) -> list[Verdict]:
        stored = [] if self._sampler.fresh else self._sampler.store.read("verdicts", key, Verdict)
        # One with no reason is from 0.1.0, which could take it from an object inside a broken reply.
        return [verdict for verdict in stored if verdict.reason]
