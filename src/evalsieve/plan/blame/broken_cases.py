"""The cases behind a suite's block, clearest first, and what tells a good sample of each from a bad one."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Literal

from msgspec import Struct

from evalsieve.answer import REFUSALS
from evalsieve.plan.model import CaseVersion, Compared
from evalsieve.result.model import Breach, CaseResult, Sample, SliceResult, SuiteResult
from evalsieve.stats.blame.model import Symptom
from evalsieve.stats.model import ROUNDING

_MOST_CASES = 100
_CASES_FOR_A_RESOURCE = 3  # cost and latency rise on most cases alike


class Measure(Struct, frozen=True):
    """The figure that blocks, as one sample shows it."""

    kind: Literal["pass_rate", "mean", "cost", "tokens", "latency"] = "pass_rate"
    metric: str | None = None

    @property
    def is_resource(self) -> bool:
        return self.kind in ("cost", "tokens", "latency")

    @property
    def sign(self) -> int:
        """1 if more is better, else -1."""
        return -1 if self.is_resource or self.metric == REFUSALS else 1

    def of(self, sample: Sample) -> float | None:
        if not self.is_resource:
            return sample.scores.get(self.metric) if self.metric else float(sample.passed)
        if not (answer := sample.answer):
            return None
        tokens = answer.usage.total if answer.usage else None
        return {"cost": answer.cost, "tokens": tokens, "latency": answer.latency_ms}[self.kind]

    def values(self, samples: Sequence[Sample]) -> list[float]:
        return [value for sample in samples if (value := self.of(sample)) is not None]

    def typical(self, values: Sequence[float]) -> float:
        return median(values) if self.kind == "latency" else fmean(values)


class BrokenCase(Struct, frozen=True):
    version: CaseVersion  # its checks grade every variant
    result: CaseResult
    measure: Measure
    base: list[float]  # the check's samples
    head: list[float]

    @property
    def drop(self) -> float:
        return self.measure.sign * (self.measure.typical(self.base) - self.measure.typical(self.head))

    @property
    def is_confirmed(self) -> bool:
        return self.result.status == "regressed" and not self.measure.is_resource

    @property
    def clarity(self) -> tuple[bool, float]:
        """Sorts higher the surer the check is that this case got worse."""
        return self.is_confirmed, self.drop / math.sqrt(1 / len(self.base) + 1 / len(self.head))

    def is_good(self, value: float) -> bool:
        """Whether it is nearer to base's than to head's."""
        return self.measure.sign * (value - self.measure.typical(self.head)) > self.drop / 2

    def value(self, sample: Sample) -> float | None:
        """A variant's sample as a figure; None if it did not run. A crash like head's own is a bad sample."""
        if not sample.error:
            return self.measure.of(sample)
        on_head = {_crash(each.error) for each in self.result.head.records if each.error}
        return self.measure.of(sample) if _crash(sample.error) in on_head else None

    def base_sample(self, number: int) -> Sample:
        """Base's answers in turn, for a judge to compare variants with. One that fell has some."""
        answered = [each for each in (self.result.base.records if self.result.base else ()) if each.answer]
        return answered[number % len(answered)]

    def symptom(self, is_confirmed: bool) -> Symptom:
        base, head = ([self.is_good(value) for value in side] for side in (self.base, self.head))
        return Symptom(base, head, is_confirmed or self.is_confirmed)


def broken_cases(plan: Compared, suite: SuiteResult) -> list[BrokenCase]:
    """A result has no held-out case, so none is among these. Each tag's clearest comes before any tag's second."""
    versions = {
        (version.case.id, version is case.old): version
        for case in plan.cases
        if not case.held_out
        for version in case.versions
    }
    found: dict[Measure, dict[str, BrokenCase]] = {}
    for measure, case in _in_breaches(suite):
        base, head = (measure.values(side.records if side else ()) for side in (case.base, case.head))
        if base and head and (version := versions.get((case.id, case.old_form))):
            broken = BrokenCase(version, case, measure, base, head)
            if broken.drop > (0 if measure.is_resource else ROUNDING):
                found.setdefault(measure, {}).setdefault(case.id, broken)
    quality: dict[str, BrokenCase] = {}
    resources: list[BrokenCase] = []
    for measure, cases in found.items():
        if measure.is_resource:
            resources += sorted(cases.values(), key=lambda each: -each.drop)[:_CASES_FOR_A_RESOURCE]
        else:
            quality = cases | quality
    clear = [each for each in quality.values() if each.is_confirmed or _has_flipped(each)]
    has_proof = any(each.is_confirmed for each in clear)
    return _in_order(clear if has_proof else list(quality.values()))[:_MOST_CASES] + resources


def _in_breaches(suite: SuiteResult) -> Iterator[tuple[Measure, CaseResult]]:
    for piece in filter(None, (suite.overall, *suite.slices)):
        members = [case for case in suite.cases if piece is suite.overall or piece.name in case.tags]
        for breach in (each for each in piece.breaches if not each.accepted):
            measure = _measure(breach, piece)
            for case in members:
                is_meant = case.id == breach.name or breach.kind not in ("critical", "crash")
                if is_meant and (measure.is_resource or not case.accepted):
                    yield measure, case


def _measure(breach: Breach, piece: SliceResult) -> Measure:
    if breach.kind == "cost":
        return Measure("tokens" if piece.cost and piece.cost.in_tokens else "cost")
    if breach.kind == "latency":
        return Measure("latency")
    if breach.kind in ("metric", "floor") and breach.name:
        shown = piece.metrics.get(breach.name)
        return Measure("mean" if shown and shown.mean else "pass_rate", breach.name)
    return Measure()


def _has_flipped(case: BrokenCase) -> bool:
    return fmean(map(case.is_good, case.base)) - fmean(map(case.is_good, case.head)) > 0.5


def _in_order(cases: list[BrokenCase]) -> list[BrokenCase]:
    seen: Counter[frozenset[str]] = Counter()

    def turn(case: BrokenCase) -> int:
        seen[tags := frozenset(case.result.tags)] += 1
        return seen[tags]

    return sorted(sorted(cases, key=lambda c: (c.clarity, c.result.critical), reverse=True), key=turn)


def _crash(error: str) -> str:
    """What two crashes with one cause share: the first line, less its ids and figures."""
    return re.sub(r"[\w-]*\d[\w-]*", "", error.partition("\n")[0])
