"""A snapshot's answers as base's samples."""

from evalsieve.answer import Answer
from evalsieve.checks.base import Verdict
from evalsieve.digest import digest
from evalsieve.errors import CaseError, Unusable
from evalsieve.project.cases import Case
from evalsieve.sampling.comparison import Attempt, Comparison, Sides
from evalsieve.sampling.sampler import Request, Sampler
from evalsieve.sampling.store import Store
from evalsieve.targets.failing import FailingTarget
from evalsieve.targets.target import Target
from evalsieve.workflows.compare.confirming import OutOfSamples
from evalsieve.workflows.snapshots.file import Snapshot, question_of


class ReleaseSampler(Sampler):
    """The saved answers neither expire nor give way to `--fresh`."""

    def __init__(self, like: Sampler) -> None:
        super().__init__(like.store, like.meter, like.fresh)
        self.saved: dict[bytes, list[Answer]] = {}

    def stored(self, request: Request, even_if_fresh: bool = False) -> list[Answer]:
        return self.saved.get(request.key) or super().stored(request, even_if_fresh)


class Apart:
    """A target that shares no sample with other runs. Head's stored ones may be the snapshot's own."""

    def __init__(self, target: Target, mark: object) -> None:
        self._target, self._mark = target, mark

    def key(self, case: Case) -> bytes:
        return digest(self._mark, self._target.key(case))

    def accepts(self, answer: Answer) -> bool:
        return self._target.accepts(answer)

    async def prepare(self) -> None:
        await self._target.prepare()

    async def answer(self, case: Case) -> Answer:
        return await self._target.answer(case)


class Rerun(Apart):
    """The release on a case that it once answered. A crash now would pass for the provider's drift."""

    async def answer(self, case: Case) -> Answer:
        try:
            return await super().answer(case)
        except CaseError as error:
            raise Unusable(f"it fails on `{case.id}`: {error}") from None


class Gone(FailingTarget):
    """A release that cannot run again."""

    def __init__(self, mark: object) -> None:
        super().__init__("The snapshot has no answer to this input.")
        self._mark = mark

    def key(self, case: Case) -> bytes:
        return digest(self._mark, question_of(case))

    def accepts(self, answer: Answer) -> bool:
        return True


class Recorded(Comparison):
    """Pairs fresh answers of head with saved ones that the screen has not seen.

    Each is used once, so the pairs are independent, and the gate's bound on false blocks holds.
    """

    def __init__(
        self, sampler: Sampler, name: object, base: Request, head: Request, unseen: list[Answer]
    ) -> None:
        super().__init__(sampler, name, base, head, identical=False)
        self._unseen = iter(unseen)
        self._dealt: dict[str, Answer] = {}

    @property
    def base_is_old(self) -> bool:
        """No newer sample of base is to be had, so none can show these to be stale."""
        return False

    def next_draw(self, sides: Sides) -> str:
        name = super().next_draw(sides)
        if sides != "head":
            if (answer := next(self._unseen, None)) is None:
                raise OutOfSamples
            self._dealt[name] = answer
        return name

    async def draw(self, name: str) -> tuple[Attempt | None, Attempt | None]:
        _, head = (None, None) if name.startswith("base") else await super().draw(f"head of {name}")
        self._sampler.meter.reused += name in self._dealt
        return self._dealt.get(name), head


def restore_verdicts(store: Store, snapshot: Snapshot) -> None:
    """The judge is then asked again only if it, or what it is asked, has changed."""
    verdicts = {}
    for sample in (sample for suite in snapshot.suites for case in suite.cases for sample in case.samples):
        scored = (check for check in sample.checks if check.score is not None)
        for key, check in zip(sample.verdicts, scored, strict=False):
            verdicts[bytes.fromhex(key)] = Verdict(check.score or 0.0, check.reason, check.judge or "")
    for raw_key, verdict in verdicts.items():
        if not store.read("verdicts", raw_key, Verdict):
            store.add("verdicts", raw_key, verdict)
    store.flush()
