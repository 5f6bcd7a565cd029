"""One suite's samples, as floors, flaky cases, detectable drops and a cost."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalsieve.commands.calibrate.brittle import brittle_assertions
from evalsieve.commands.calibrate.costs import check_costs
from evalsieve.commands.calibrate.mean_floors import calibrate_mean, score_table
from evalsieve.commands.calibrate.rates import SAMPLE_COUNTS, Rates, settling_point, threshold
from evalsieve.commands.calibrate.simulation import GateSimulation
from evalsieve.plan.model import Uncompared
from evalsieve.project.cases import Case
from evalsieve.result.calibration import FlakyCase, SliceCalibration, SuiteCalibration
from evalsieve.result.model import Sample
from evalsieve.sampling.case_comparison import observe
from evalsieve.sampling.scoring import means_of
from evalsieve.sampling.session import Session
from evalsieve.stats.arrays import Flags, Ints
from evalsieve.stats.model import PASSED, Observation, ScoreKey, default_resolution
from evalsieve.verdict.majority import VOTES

_RISK = 0.01  # that an unchanged project misses any of its floors in one `run`


def analyse(
    session: Session, plan: Uncompared, samples: Sequence[Sequence[Sample]], suites: int
) -> SuiteCalibration:
    """`samples` has each case's runs. The `suites` of one calibration share the risk and the CPU."""
    suite, sampled = plan.head.suite, [voted.case for voted in plan.cases]
    passed: Flags = np.array([[sample.passed for sample in seen] for seen in samples])
    rates, slices = Rates(passed.sum(1), passed.shape[1]), _slices(sampled)
    graded = {name for case, seen in zip(sampled, samples, strict=True) for name in means_of(case, seen)}
    scores = {name: score_table(samples, name) for name in sorted(graded)}
    simulation = GateSimulation(rates, [[_observe(s, graded) for s in seen] for seen in samples], 1 / suites)
    risk = _RISK / suites / len(slices) / (1 + len(graded))

    def calibrated(tag: str | None) -> SliceCalibration:
        members, limits = slices[tag], suite.thresholds(tag)
        floor, runs = rates.floor(members, VOTES, risk), passed[members].mean(0).tolist()
        resolution = limits.resolution or default_resolution(limits.max_drop, len(members))
        return SliceCalibration(
            name=suite.name if tag is None else tag,
            cases=len(members),
            runs=runs,
            floor=floor,
            # `check` holds single samples to it, and the next `run` reuses the first of these samples.
            min_pass_rate=threshold(min(floor, *runs, _stored_vote(passed[members]))),
            configured=limits.min_pass_rate,
            max_drop=limits.max_drop,
            detectable_drop=simulation.detectable_drop(members, limits.max_drop, resolution, len(slices)),
            resolution=resolution,
            means={
                name: mean
                for name, table in scores.items()
                if (mean := calibrate_mean(table, members, risk, limits.min_means.get(name)))
            },
        )

    floors = {votes: rates.floor(slices[None], votes, risk) for votes in SAMPLE_COUNTS}
    cases = list(zip(sampled, samples, rates.passes.tolist(), strict=True))
    brittle = [found for case, seen, n in cases if n < len(seen) for found in brittle_assertions(case, seen)]
    flaky = [
        FlakyCase(c.id, n, len(seen), c.critical, _failing(seen)) for c, seen, n in cases if 0 < n < len(seen)
    ]
    if critical := [case.id for case, seen, n in cases if case.critical and n < len(seen)]:
        session.note(
            f"{suite.name}: a critical case that fails its vote fails `run`, whatever the floor. "
            f"These do not always pass: {', '.join(critical)}."
        )
    check, finer_check = check_costs(session, plan, samples, simulation, graded)
    return SuiteCalibration(
        name=suite.name,
        overall=calibrated(None),
        slices=[calibrated(tag) for tag in suite.tags if tag in slices],
        floor_by_samples=floors,
        settles_at=settling_point(floors),
        flaky=sorted(flaky, key=lambda case: (not case.critical, abs(2 * case.passed - case.samples))),
        never_pass=[case.id for case, _, n in cases if not n],
        brittle=sorted(brittle, key=lambda found: (not found.near, -found.failed)),
        check=check,
        finer_check=finer_check,
    )


def _observe(sample: Sample, graded: set[str]) -> Observation:
    means = {ScoreKey("metric", name): score for name, score in sample.scores.items() if name in graded}
    return observe(sample, {PASSED: sample.passed, **means})


def _stored_vote(passed: Flags) -> float:
    return float((2 * passed[:, :VOTES].sum(1) > VOTES).mean())


def _slices(cases: Sequence[Case]) -> dict[str | None, Ints]:
    members: dict[str | None, list[int]] = defaultdict(list)
    for at, case in enumerate(cases):
        for tag in (None, *case.tags):
            members[tag].append(at)
    return {tag: np.array(own) for tag, own in members.items()}


def _failing(samples: Sequence[Sample]) -> list[str]:
    return list(
        dict.fromkeys(check.name for sample in samples for check in sample.checks if check.passed is False)
    )
