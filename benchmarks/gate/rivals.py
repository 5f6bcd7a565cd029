"""Three gates in use today. Each takes three samples of every case beside stored base results."""

from importlib.util import find_spec

import numpy as np

from benchmarks.gate.world import MAX_DROP, Run, World

SAMPLES = 3


def majority_floor(rng: np.random.Generator, world: World) -> Run:
    """Blocks when head's majority-vote pass rate is below the worst of six earlier runs."""
    earlier = (rng.binomial(SAMPLES, world.stored, (6, len(world.stored))) > SAMPLES / 2).mean(1)
    head = (rng.binomial(SAMPLES, world.head) > SAMPLES / 2).mean()
    return Run(bool(head < earlier.min()), SAMPLES * len(world.head))


def raw_difference(rng: np.random.Generator, world: World) -> Run:
    """Blocks when any slice's mean fell by more than the limit."""
    change = (rng.binomial(SAMPLES, world.head) - rng.binomial(SAMPLES, world.stored)) / SAMPLES
    return Run(any(change[rows].mean() < -MAX_DROP for rows in world.slices), SAMPLES * len(world.head))


def statgate(rng: np.random.Generator, world: World) -> Run:
    """It has no slices, and its "inconclusive" counts as not blocked."""
    from statgate import EvalRecord, GateSettings, Verdict, evaluate_gate

    base, head = (
        [EvalRecord(case_id=str(case), score=score) for case, score in enumerate(passes / SAMPLES)]
        for passes in (rng.binomial(SAMPLES, world.stored), rng.binomial(SAMPLES, world.head))
    )
    report = evaluate_gate(
        base, head, GateSettings(margin=MAX_DROP, resamples=1000, permutations=100, seed=1)
    )
    return Run(report.verdict is Verdict.BLOCK, SAMPLES * len(world.head))


RIVALS = {"Majority of 3": majority_floor, "Raw difference": raw_difference}
if find_spec("statgate"):
    RIVALS["statgate"] = statgate
