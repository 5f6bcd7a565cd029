"""The gate of one run: asks for draws, round by round, until every rule is decided."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from evalsieve.stats.budget import CASE_PAIRS
from evalsieve.stats.cases import case_findings
from evalsieve.stats.counts import Counts, count_draw, screen_counts
from evalsieve.stats.evidence import Evidence
from evalsieve.stats.findings import conclude
from evalsieve.stats.model import (
    PASSED,
    CaseFinding,
    Draw,
    DrawRequest,
    Finding,
    Observation,
    Rule,
    ScoreKey,
    ScreenedCase,
)
from evalsieve.stats.quality import QualityTests
from evalsieve.stats.resources import ResourceTest, ScreenMeans

_MOST_MISSES = 3  # rounds in which a case was asked for and gave nothing


class Gate:
    """The same screen and the same draws always lead to the same asks and findings."""

    def __init__(self, cases: Sequence[ScreenedCase], rules: Sequence[Rule], risk_share: float = 1) -> None:
        """`risk_share` is this gate's part of the allowed false blocks, where several gates decide one change."""
        self._cases, self._rules = cases, rules
        self._quality = QualityTests(cases, [rule for rule in rules if not rule.is_resource], risk_share)
        means = ScreenMeans(cases)
        self._resources = [(rule.kind, ResourceTest(rule, means)) for rule in rules if rule.is_resource]
        self._rivals = Counter(kind for kind, resource in self._resources if resource.suspect)
        self._risk_share = risk_share
        self._reachable = np.ones(len(cases), dtype=bool)
        self._draws: list[tuple[int, Draw]] = []
        self._pairs: dict[int, list[tuple[Observation, Observation]]] = defaultdict(list)
        self._awaited: Counter[int] = Counter()
        self._misses: Counter[int] = Counter()
        self._finished = False

    def next_round(self) -> list[DrawRequest]:
        """The draws to make next, in any order or all at once. Empty when the gate is done."""
        self._misses.update((+self._awaited).keys())
        self.abandon(case for case, misses in self._misses.items() if misses >= _MOST_MISSES)
        room = np.full(len(self._cases), CASE_PAIRS)
        room[list(self._pairs)] = [CASE_PAIRS - len(drawn) for drawn in self._pairs.values()]
        pairs, bases, heads = self._quality.plan(self._reachable & (room > 0))
        pairs = np.minimum(pairs, room)
        for _, resource in self._resources:
            wanted = {case: count - len(self._pairs[case]) for case, count in resource.wanted().items()}
            if all(self._reachable[case] for case, count in wanted.items() if count > 0):
                for case, count in wanted.items():
                    pairs[case] = max(pairs[case], count)
        asks = [DrawRequest(case) for case in np.repeat(np.arange(len(pairs)), pairs).tolist()]
        asks += [DrawRequest(case, "base") for case in bases[pairs[bases] == 0].tolist()]
        asks += [DrawRequest(case, "head") for case in heads[pairs[heads] == 0].tolist()]
        self._awaited = Counter(ask.case for ask in asks)
        self._finished = not asks
        return asks

    def record(self, draws: Sequence[tuple[DrawRequest, Draw]]) -> None:
        """The replies to the last round, in the order asked. Leave out those that could not be made."""
        made = [(ask.case, draw) for ask, draw in draws]
        self._draws += made
        self._awaited.subtract(case for case, _ in made)
        for case, draw in made:
            if draw.base is not None and draw.head is not None:
                self._pairs[case].append((draw.base, draw.head))
        self._quality.record(made)
        for kind, resource in self._resources:
            resource.update(self._pairs, self._rivals[kind] / self._risk_share)

    def abandon(self, case_indices: Iterable[int]) -> None:
        """Never ask for these again. Rules that hold one and stay in doubt end undecided."""
        self._reachable[list(case_indices)] = False

    def evidence(self) -> list[Evidence]:
        """On each rule, in their order."""
        cut_off = ~self._reachable if self._finished else np.ones_like(self._reachable)
        cut_off[list(self._misses)] = True
        quality = iter(self._quality.evidence(cut_off))
        resources = (resource.evidence() for _, resource in self._resources)
        return [next(resources) if rule.is_resource else next(quality) for rule in self._rules]

    def findings(self) -> list[Finding]:
        return [conclude(rule, [found]) for rule, found in zip(self._rules, self.evidence(), strict=True)]

    def case_findings(self, score_per_case: Sequence[ScoreKey] | None = None) -> list[CaseFinding]:
        scores = score_per_case or [PASSED] * len(self._cases)
        rows = [screen_counts(case, score) for case, score in zip(self._cases, scores, strict=True)]
        for case, draw in self._draws:
            count_draw(rows[case], draw, scores[case])
        suite, blamed = np.full(len(rows), -1), np.zeros(len(rows), dtype=bool)
        rules = [rule for rule in self._rules if not rule.is_resource]
        for position in sorted(range(len(rules)), key=lambda position: len(rules[position].members)):
            suite[[case for case, _ in rules[position].members]] = position
        for case, score in self._quality.proven_alone():
            blamed[case] |= score == scores[case]
        movable = np.array([not case.identical for case in self._cases], dtype=bool)
        paired = np.array([bool(self._pairs.get(case)) for case in range(len(rows))], dtype=bool)
        return case_findings(Counts(rows), movable, suite, paired, blamed)
