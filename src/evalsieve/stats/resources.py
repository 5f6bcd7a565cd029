"""Cost and latency. The bets use only which side of a pair was higher, so heavy tails cannot fool them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from evalsieve.stats.arrays import Floats
from evalsieve.stats.budget import RESOURCE_PAIRS
from evalsieve.stats.evidence import ResourceEvidence
from evalsieve.stats.model import Observation, Rule, ScreenedCase, Status

_RISK = 0.005  # of a false block, for cost and again for latency
_LEAST_SLOWDOWN_MS = 200
_BETS = np.array([[0.3], [0.6], [0.95]])  # the e-value is the average over these
_LOOKS = (4, 12, 24, 48, 80, RESOURCE_PAIRS)  # pairs after each round
_MAD_TO_SD = 1.48  # for a normal distribution
_MEDIAN_ERROR = 1.25  # the standard error of a median, over that of a mean
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples cover a range evenly, with no random numbers

Pairs = Mapping[int, Sequence[tuple[Observation, Observation]]]


def typical(kind: str, rows: Floats) -> tuple[float, float]:
    """Base's and head's mean cost or median latency, from rows of (weight, base, head)."""
    if kind == "cost":
        base, head = rows[:, 0] @ rows[:, 1:] / rows[:, 0].sum()
    else:
        base, head = (_median(rows[:, side], rows[:, 0]) for side in (1, 2))
    return float(base), float(head)


def is_over(kind: str, base: float, head: float, max_increase: float) -> bool:
    return head > base * (1 + max_increase) * (1 + 1e-9) and (
        kind == "cost" or head - base > _LEAST_SLOWDOWN_MS
    )


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order]) / weights.sum()
    return float(values[order[np.searchsorted(below, [0.5 - 1e-9, 0.5 + 1e-9])]].mean())


def _log_ratios(rows: Floats) -> Floats:
    return np.asarray(np.log((rows[:, 2] + 1e-12) / (rows[:, 1] + 1e-12)))


class ScreenMeans:
    """Each case's mean on base and on head at the screen, by field of `Observation`; NaN where unknown."""

    def __init__(self, cases: Sequence[ScreenedCase]) -> None:
        self._cases = cases
        self._means: dict[str, Floats] = {}
        self.movable = np.array([not case.identical for case in cases], dtype=bool)

    def rows(self, field: str, cases: Sequence[int]) -> Floats:
        if field not in self._means:
            sides = [(c.head if c.identical else c.base, c.head) for c in self._cases]
            means = [(1.0, _mean(base, field), _mean(head, field)) for base, head in sides]
            self._means[field] = np.array(means).reshape(-1, 3)
        return self._means[field][np.asarray(cases, dtype=np.int64)]


def _mean(observations: Sequence[Observation], field: str) -> float:
    values = [getattr(observation, field) for observation in observations]
    return math.nan if None in values or not values else sum(values) / len(values)


class ResourceTest:
    """Tests one cost or latency rule. Cases are drawn in a fixed order, each in proportion to its weight."""

    def __init__(self, rule: Rule, means: ScreenMeans) -> None:
        self.rule, self._means_at_screen = rule, means
        self._field = "latency_ms" if rule.kind == "latency" else "cost"
        if rule.kind == "cost" and np.isnan(means.rows("cost", rule.cases)).any():
            self._field = "tokens"
        rows = means.rows(self._field, rule.cases)
        known = ~np.isnan(rows).any(1)
        self._cases, self._screen = np.asarray(rule.cases, dtype=np.int64)[known], rows[known]
        self._rows = self._screen  # until fresh pairs replace them
        self._error = self._screen_error()
        self._fresh = False
        self._status: Status = "pass"
        self._look = 0  # an index into `_LOOKS`
        self._unfinished = False
        if rule.limit is not None and rule.blocks and known.any():
            base, head = typical(rule.kind, self._screen)
            if is_over(rule.kind, base, head, rule.limit) and head > base * math.exp(1.5 * self._error):
                self._status = "undecided"
                self._order_draws()

    @property
    def suspect(self) -> bool:
        """Whether the screen showed a rise that fresh pairs have not yet settled."""
        return self._status == "undecided"

    def blocks(self) -> bool:
        return self._status == "fail"

    def plan(self, blocked: bool) -> Counter[int]:
        """The pairs that each case should have by the end of the next round; none if the run is `blocked`."""
        self._unfinished = blocked and self.suspect
        return Counter() if blocked else self._wanted()

    def _wanted(self) -> Counter[int]:
        return Counter(case for case, _ in self._turns[: _LOOKS[self._look]]) if self.suspect else Counter()

    def update(self, pairs: Pairs, splits: float) -> None:
        """Decides the rule if its pairs are in. `splits` is the number of ways in which the risk is split."""
        while self.suspect and all(len(pairs.get(case, ())) >= n for case, n in self._wanted().items()):
            turns = self._turns[: _LOOKS[self._look]]
            values = [[getattr(side, self._field) for side in pairs[case][nth]] for case, nth in turns]
            rows = np.column_stack([self._weights[: len(turns)], np.array(values, dtype=float)])
            known = ~np.isnan(rows).any(1)
            if known.sum() > 1:
                self._decide(rows[known], self._screen[self._drawn[: len(turns)]][known], splits)
            if self._look == len(_LOOKS) - 1:
                self._status = "too_close" if self.suspect and known.sum() > 1 else self._status
                return
            self._look += self.suspect

    def evidence(self) -> ResourceEvidence:
        rule, token_rows = self.rule, []
        if self._field == "cost":
            tokens = self._means_at_screen.rows("tokens", rule.cases)
            token_rows = self._summary(tokens[~np.isnan(tokens).any(1)])
        return ResourceEvidence(
            "unfinished" if self._unfinished else self._status, self._summary(self._rows), self._error,
            self._field == "tokens", token_rows, self._fresh,
        )  # fmt: skip

    def _summary(self, rows: Floats) -> list[tuple[float, float, float]]:
        if self.rule.kind == "cost" and len(rows):
            return [(float(rows[:, 0].sum()), *typical("cost", rows))]
        return [(weight, base, head) for weight, base, head in rows.tolist()]

    def _screen_error(self) -> float:
        """Returns the standard error of the log ratio. It uses medians, so that a few real rises are not noise."""
        if not len(self._screen):
            return 0.0
        ratios = _log_ratios(self._screen)
        noise = _MAD_TO_SD * np.median(np.abs(ratios - np.median(ratios)))
        return float(noise * np.linalg.norm(self._shares()))

    def _shares(self) -> Floats:
        sizes = self._screen[:, 1:].sum(1) + 1e-12 if self.rule.kind == "cost" else self._screen[:, 0]
        return np.asarray(sizes / sizes.sum())

    def _order_draws(self) -> None:
        movable = self._means_at_screen.movable[self._cases]
        shares = self._shares() * movable / (self._shares() @ movable)
        order = np.argsort(_log_ratios(self._screen), kind="stable")
        points = (0.5 + _GOLDEN * np.arange(RESOURCE_PAIRS)) % 1
        self._drawn = order[np.searchsorted(np.cumsum(shares[order]), points)]
        self._weights = 1 / shares[self._drawn]
        seen: Counter[int] = Counter()
        self._turns: list[tuple[int, int]] = []  # (case, which of its pairs)
        for case in self._cases[self._drawn].tolist():
            self._turns.append((case, seen[case]))
            seen[case] += 1

    def _decide(self, fresh: Floats, screened: Floats, splits: float) -> None:
        kind, limit = self.rule.kind, self.rule.limit or 0.0
        self._fresh = True
        if np.allclose(fresh[:, 1:], screened[:, 1:], rtol=1e-9, atol=0):  # the screen was exact
            self._rows, self._error = self._screen, 0.0
        else:
            still = self._screen[~self._means_at_screen.movable[self._cases]]
            fresh[:, 0] *= (len(self._screen) - len(still)) / fresh[:, 0].sum()
            self._rows, self._error = np.concatenate([fresh, still]), _fresh_error(kind, fresh)
        base, head = typical(kind, self._rows)
        # If nothing changed, a ratio is as likely as its inverse, and so these average 0.
        rises = np.clip(_log_ratios(fresh) / math.log(1.5), -1, 1)
        proven = np.prod(1 + _BETS * rises, axis=1).mean() >= splits / _RISK
        doubt = math.exp(min(self._error, 10))
        last = self._look == len(_LOOKS) - 1
        if proven and is_over(kind, base, head / doubt ** (1 if last else 2), limit):
            self._status = "fail"
        elif not is_over(kind, base, head * doubt**0.5, limit):
            self._status = "pass"


def _fresh_error(kind: str, rows: Floats) -> float:
    if kind == "latency":
        return float(_MEDIAN_ERROR * _log_ratios(rows).std(ddof=1) / math.sqrt(len(rows)))
    parts = rows[:, :1] * rows[:, 1:] + 1e-12
    parts /= parts.sum(0)
    return float((parts[:, 1] - parts[:, 0]).std(ddof=1) * math.sqrt(len(rows)))
