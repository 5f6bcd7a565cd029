"""Measures how well a judge's verdicts agree with the labels, and warns where the figure misleads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec.structs import asdict

from evalsieve.checks.scale import Scale
from evalsieve.result.judging import JudgeCalibration, JudgeMeasurement, Judgement, Measurement
from evalsieve.stats.agreement import Scored, Share, best_cutoff, kappa, share

_FEWEST_IN_SLICE = 5
_WEAK_KAPPA = 0.4


def measure_judge(name: str, rows: Sequence[Judgement], min_agreement: float) -> JudgeMeasurement:
    whole = _measure(name, rows)
    by_slice: dict[str | None, list[Judgement]] = defaultdict(list)
    for row in rows:
        by_slice[row.slice].append(row)
    return JudgeMeasurement(
        **asdict(whole),
        passed=whole.agreement.rate >= min_agreement - 1e-9,
        slices=[
            _measure(k, some)
            for k, some in by_slice.items()
            if k and _FEWEST_IN_SLICE <= len(some) < len(rows)
        ],
        disagreements=[row for row in rows if _share_right(row) < 1],
    )


def conclusion(judges: list[JudgeMeasurement], min_agreement: float) -> JudgeCalibration:
    return JudgeCalibration(
        verdict="pass" if all(judge.passed for judge in judges) else "fail",
        min_agreement=min_agreement,
        judges=judges,
        notes=[f"{judge.name}: {text}" for judge in judges for text in _cautions(judge, min_agreement)],
    )


def _share_right(row: Judgement) -> float:
    return fmean(verdict == row.label for verdict in (row.verdict, *row.repeats))


def _measure(name: str, rows: Sequence[Judgement]) -> Measurement:
    agreement = share([_share_right(row) for row in rows])
    assert agreement
    wrong: Mapping[str, Share | None] = {
        label: share([1 - _share_right(row) for row in rows if row.label == label])
        for label in ("pass", "fail")
    }
    scored = [Scored(r.score, (r.label == "pass") != r.negated) for r in rows if r.score is not None]
    cutoffs = {row.min_score for row in rows if row.score is not None}
    current = cutoffs.pop() if len(cutoffs) == 1 else None
    scale, *other_scales = {Scale(*row.scale) for row in rows}
    best = None if other_scales else best_cutoff(scored, current)  # no one cutoff suits several scales
    return Measurement(
        name=name,
        labels=len(rows),
        agreement=agreement,
        kappa=kappa([(row.label, row.verdict) for row in rows]),
        false_pass=wrong["fail"],
        false_fail=wrong["pass"],
        min_score=None if current is None or other_scales else scale.from_unit(current),
        best_min_score=scale.from_unit(best[0]) if best else None,
        best_agreement=best[1] * len(scored) / len(rows) if best else None,
    )


def _cautions(judge: JudgeMeasurement, min_agreement: float) -> Iterator[str]:
    if bool(judge.false_pass) != bool(judge.false_fail):
        had, lacking = ("pass", "fail") if judge.false_fail else ("fail", "pass")
        yield f"every label is {had}, so a judge that always says {had} would be perfect. Add some that {lacking}."
    elif judge.passed and judge.kappa is not None and judge.kappa < _WEAK_KAPPA:
        yield "kappa is low, so most of this agreement is chance. Read the false passes and fails."
    if judge.agreement.low < min_agreement < judge.agreement.high:
        yield "the interval includes `min_agreement`. More labels would settle on which side the judge is."
