"""From counts of passes and failures to how far cases and slices have probably moved."""

from typing import NamedTuple

import numpy as np

from evalsieve.stats.prior import BASE, CHANGE, COMPONENTS, HEAD, LOG_WEIGHTS, PASTS, RATES, Floats, Ints

_LOG_RATES = np.log([RATES, 1 - RATES])
_LOG_BOTH = np.log([BASE, 1 - BASE, HEAD, 1 - HEAD])
_MOMENTS = np.concatenate([COMPONENTS * factor for factor in (1, CHANGE, CHANGE**2, CHANGE == 0)]).T
_STALE_PASTS = PASTS * (np.abs(RATES[:, None] - BASE) > 0.25)
_MISFIT = 0.17  # components come in a few sizes, so a change may be off by this share of itself
_OPEN_MIND = 0.2  # the power that a range gives to the components' prior weights
_LEAST_DROP = 0.1  # in cases; with a limit of 0, a smaller drop cannot be told from none


class Posterior:
    """Posteriors for rows of `Counts.counts`. Equal rows share one kind, so large suites cost little."""

    def __init__(self, counts: Ints) -> None:
        whole_rows = np.ascontiguousarray(counts).view(f"V{counts.itemsize * counts.shape[1]}").ravel()
        _, first, self.kind = np.unique(whole_rows, return_index=True, return_inverse=True)
        self._kinds = kinds = counts[first]
        log_now = kinds[:, 2:] @ _LOG_BOTH
        now = np.exp(log_now - log_now.max(1, keepdims=True))
        old = np.exp(np.maximum(kinds[:, :2] @ _LOG_RATES, -200))
        self._if_stale = now * (old @ _STALE_PASTS)
        self._likelihood = now * (old @ PASTS)  # (staleness, kind, grid)
        shape = (len(PASTS), len(kinds), 4, len(COMPONENTS))
        moments = (self._likelihood @ _MOMENTS).reshape(shape).transpose(2, 1, 0, 3)
        self._fit, total, square, still = moments.reshape(4, len(kinds), len(LOG_WEIGHTS))
        mean = total / self._fit
        terms = [np.log(self._fit), mean, square / self._fit - mean**2, np.log(still / self._fit + 1e-300)]
        self._terms = np.concatenate(terms, axis=1)

    def sums(self, rows: Ints, groups: Ints, count: int) -> Floats:
        """For each group of rows and each component: log-likelihood, mean and variance of the summed change,
        and the log of the chance that nothing moved. All four add up over cases, and so over shards."""
        kinds = len(self._terms)
        table = np.bincount(groups * kinds + self.kind[rows], minlength=count * kinds).reshape(count, kinds)
        return np.asarray(table.astype(float) @ self._terms).reshape(count, 4, len(LOG_WEIGHTS))

    def grid(self, components: Floats) -> tuple[Floats, Floats]:
        """Given the weights of the components: each kind's weights on the grid, and its chance of being stale."""
        scaled = (components / self._fit).reshape(len(self._fit), len(PASTS), len(COMPONENTS))
        prior = scaled.transpose(1, 0, 2) @ COMPONENTS
        return (prior * self._likelihood).sum(0), (prior * self._if_stale).sum((0, 2))

    def base_level(self, rows: Ints, sums: Floats) -> float:
        """The rows' summed rate on base, moved by as much as the model misses this run's samples overall."""
        grid, _ = self.grid(component_weights(sums[None])[0])
        rates = np.column_stack([grid @ BASE, grid @ HEAD])[self.kind[rows]]
        counts = self._kinds[self.kind[rows]]
        passes, samples = counts[:, 2::2], counts[:, 2::2] + counts[:, 3::2]
        miss = (passes - samples * rates).sum() / samples.sum()
        return float(np.clip(rates[:, 0].mean() + miss, 0, 1) * len(rows))


class Estimate(NamedTuple):
    """Of the summed change of each group, in cases."""

    mean: Floats
    beyond: Floats  # the chance that the drop is past the limit
    components: Floats
    components_if_beyond: Floats


def likely_error(sums: Floats, noisy: bool) -> Floats:
    """Of each group's estimate, in cases. Under noise it relies less on the prior."""
    misfit, trust = (_MISFIT, _OPEN_MIND) if noisy else (0.0, 1.0)
    _, mean, variance, _ = sums.transpose(1, 0, 2)
    centre = (component_weights(sums) * mean).sum(1, keepdims=True)
    squares = variance + (mean - centre) ** 2 + (misfit * mean) ** 2
    return np.asarray(np.sqrt((component_weights(sums, trust) * squares).sum(1)))


def component_weights(sums: Floats, trust: float = 1) -> Floats:
    log_weights = sums[:, 0] + trust * LOG_WEIGHTS
    weights = np.exp(log_weights - log_weights.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))


def estimate(sums: Floats, limits: Floats) -> Estimate:
    _, mean, variance, log_still = sums.transpose(1, 0, 2)
    components = component_weights(sums)
    square = variance + mean**2
    # A spike at "nothing moved" beside a bell: one bell alone fits a small slice badly.
    moved = np.maximum(-np.expm1(log_still), 1e-12)
    spread = np.sqrt(np.maximum(square / moved - (mean / moved) ** 2, 1e-6))
    margin = (-np.maximum(limits, _LEAST_DROP)[:, None] - mean / moved) / spread
    beyond = components * (moved * _normal_cdf(margin) + 1e-12)
    overall = (components * mean).sum(1)
    return Estimate(overall, beyond.sum(1), components, beyond / beyond.sum(1, keepdims=True))


def _normal_cdf(z: Floats) -> Floats:
    """Within 0.0003, and numpy has no erf."""
    return np.asarray(0.5 + 0.5 * np.tanh(z * (0.7979 + 0.0357 * z * z)))
