"""From counts of passes and failures to how far cases and slices have probably moved."""

from typing import NamedTuple

import numpy as np

from evalsieve.gate.prior import BASE, CHANGE, HEAD, LOG_WEIGHTS, STALE_SHARES, STORIES, Floats, Ints

_LOG_BASE = np.log([BASE, 1 - BASE])
_LOG_BOTH = np.log([BASE, 1 - BASE, HEAD, 1 - HEAD])
_MOMENTS = np.concatenate([STORIES * factor for factor in (1, CHANGE, CHANGE**2, CHANGE == 0)]).T
_ANY_BASE = np.where((BASE < 0.01) | (BASE > 0.99), 0.4, 0.04) / np.sqrt(
    len(BASE)
)  # what it was before a drift
_LEAST_DROP = 0.1  # in cases; with a limit of 0, a smaller drop cannot be told from none


class Beliefs:
    """Posteriors for rows of `Tally.counts`. Equal rows share one kind, so large suites cost little."""

    def __init__(self, counts: Ints) -> None:
        whole_rows = np.ascontiguousarray(counts).view(f"V{counts.itemsize * counts.shape[1]}").ravel()
        _, first, self.kind = np.unique(whole_rows, return_index=True, return_inverse=True)
        kinds = counts[first]
        log_now = kinds[:, 2:] @ _LOG_BOTH
        now = np.exp(log_now - log_now.max(1, keepdims=True))
        old = np.exp(np.maximum(kinds[:, :2] @ _LOG_BASE, -200))
        share = STALE_SHARES[:, None, None]
        self._if_stale = now * share * (old @ _ANY_BASE)[:, None]
        self._likelihood = now * (1 - share) * old + self._if_stale  # (staleness, kind, grid)
        shape = (len(STALE_SHARES), len(kinds), 4, len(STORIES))
        moments = (self._likelihood @ _MOMENTS).reshape(shape).transpose(2, 1, 0, 3)
        self._fit, total, square, still = moments.reshape(4, len(kinds), len(LOG_WEIGHTS))
        mean = total / self._fit
        terms = [np.log(self._fit), mean, square / self._fit - mean**2, np.log(still / self._fit + 1e-300)]
        self._terms = np.concatenate(terms, axis=1)

    def sums(self, rows: Ints, groups: Ints, count: int) -> Floats:
        """For each group of rows and each story: log-likelihood, mean and variance of the summed change,
        and the log of the chance that nothing moved. All four add up over cases, and so over shards."""
        kinds = len(self._terms)
        table = np.bincount(groups * kinds + self.kind[rows], minlength=count * kinds).reshape(count, kinds)
        return np.asarray(table.astype(float) @ self._terms).reshape(count, 4, len(LOG_WEIGHTS))

    def grid(self, stories: Floats) -> tuple[Floats, Floats]:
        """Given the weights of the stories: each kind's weights on the grid, and its chance of being stale."""
        scaled = (stories / self._fit).reshape(len(self._fit), len(STALE_SHARES), len(STORIES))
        prior = scaled.transpose(1, 0, 2) @ STORIES
        return (prior * self._likelihood).sum(0), (prior * self._if_stale).sum((0, 2))


class Estimate(NamedTuple):
    """Of the summed change of each group, in cases."""

    mean: Floats
    spread: Floats
    beyond: Floats  # the chance that the drop is past the limit
    stories: Floats
    stories_if_beyond: Floats


def estimate(sums: Floats, limits: Floats) -> Estimate:
    log_fit, mean, variance, log_still = sums.transpose(1, 0, 2)
    log_weights = log_fit + LOG_WEIGHTS
    stories = np.exp(log_weights - log_weights.max(1, keepdims=True))
    stories /= stories.sum(1, keepdims=True)
    square = variance + mean**2
    # A spike at "nothing moved" beside a bell: one bell alone fits a small slice badly.
    moved = np.maximum(-np.expm1(log_still), 1e-12)
    spread = np.sqrt(np.maximum(square / moved - (mean / moved) ** 2, 1e-6))
    margin = (-np.maximum(limits, _LEAST_DROP)[:, None] - mean / moved) / spread
    beyond = stories * (moved * _normal_cdf(margin) + 1e-12)
    overall = (stories * mean).sum(1)
    overall_spread = np.sqrt(np.maximum((stories * square).sum(1) - overall**2, 0))
    return Estimate(overall, overall_spread, beyond.sum(1), stories, beyond / beyond.sum(1, keepdims=True))


def _normal_cdf(z: Floats) -> Floats:
    """Within 0.0003, and numpy has no erf."""
    return np.asarray(0.5 + 0.5 * np.tanh(z * (0.7979 + 0.0357 * z * z)))
