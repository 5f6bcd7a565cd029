"""Passes and failures, counted for each (case, score): a unit."""

from collections.abc import Sequence

import numpy as np

from evalsieve.stats.model import Draw, Observation, ScoreKey, ScreenedCase
from evalsieve.stats.prior import Flags, Floats, Ints

OLD, BASE, HEAD = 0, 2, 4  # columns of the passes; the failures follow each


def screen_counts(case: ScreenedCase, score: ScoreKey) -> list[int]:
    row = [0] * 6
    for column, observations in ((OLD if case.base_is_old else BASE, case.base), (HEAD, case.head)):
        for observation in observations:
            passed = observation.scores.get(score)
            if passed is not None:
                row[column + (not passed)] += 1
    if case.identical and row[HEAD] + row[HEAD + 1]:
        return [0, 0, *row[HEAD:], *row[HEAD:]]
    return row


def count_draw(row: list[int], draw: Draw, score: ScoreKey) -> int:
    """Adds a draw to a unit's row. Returns base passed minus head passed, which is 0 unless it is a pair."""
    base, head = _score(draw.base, score), _score(draw.head, score)
    is_pair = draw.base is not None and draw.head is not None
    if is_pair and (base is None or head is None):
        return 0
    for column, passed in ((BASE, base), (HEAD, head)):
        if passed is not None:
            row[column + (not passed)] += 1
    return bool(base) - bool(head) if is_pair else 0


def _score(observation: Observation | None, score: ScoreKey) -> float | None:
    return None if observation is None else observation.scores.get(score)


class Counts:
    """What the counts show on their face, with no model behind it."""

    def __init__(self, rows: Sequence[Sequence[int]] | Ints) -> None:
        self.table: Ints = np.asarray(rows, dtype=np.int64).reshape(-1, 6)
        passes, failures = self.table[:, ::2].T, self.table[:, 1::2].T
        samples = passes + failures
        old, base, head = passes / np.maximum(samples, 1)
        self.measured: Flags = (samples[0] + samples[1] > 0) & (samples[2] > 0)
        self.base: Floats = np.where(samples[1] > 0, base, old) * self.measured  # newer samples win
        self.head: Floats = head * self.measured
        self.noisy: Flags = ((passes > 0) & (failures > 0)).any(0) & self.measured
        self.only_old: Flags = (samples[1] == 0) & self.measured
        self.contradicted: Flags = (samples[0] > 0) & (samples[1] > 0) & (np.abs(old - base) > 0.5)
