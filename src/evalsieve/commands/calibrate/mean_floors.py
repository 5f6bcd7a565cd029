"""From a few scores of each case to the floor that their mean supports."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from evalsieve.commands.calibrate.rates import threshold
from evalsieve.result.calibration import MeanCalibration
from evalsieve.result.model import Sample
from evalsieve.stats.arrays import Floats, Ints
from evalsieve.verdict.majority import VOTES


def score_table(samples: Sequence[Sequence[Sample]], metric: str) -> Floats:
    """Returns a line for each case and a column for each run, in which NaN is no score."""
    return np.array([[sample.scores.get(metric, math.nan) for sample in seen] for seen in samples])


def calibrate_mean(
    scores: Floats, members: Ints, risk: float, configured: float | None
) -> MeanCalibration | None:
    """Returns a floor that these members' mean clears in all but `risk` of runs. None if they have no score."""
    table = np.ma.masked_invalid(scores)
    own = table[members][table[members].count(1) > 0]
    if not len(own):
        return None
    mean, spread = float(own.mean(1).mean()), own.var(1, ddof=1).filled(0)
    error = math.sqrt(spread @ (1 / VOTES + 1 / own.count(1))) / len(own)
    # Scores fall further than a normal curve allows, so there is room for the suite's widest swing on top.
    swing = float((table.max(1) - table.min(1)).max()) / len(own)
    floor = max(mean + NormalDist().inv_cdf(risk) * error - swing, 0.0)
    runs = own.mean(0).compressed().tolist()
    # `check` holds single samples to it, and the next `run` reuses the first of these samples.
    stored = own[:, :VOTES].mean(1).compressed()
    supported = min(floor, *runs, float(stored.mean()) if len(stored) else 0.0)
    return MeanCalibration(runs=runs, floor=floor, min_mean=threshold(supported), configured=configured)
