"""The gate of one run: asks for draws, round by round, until every watch is decided."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from evalsieve.stats.budget import CASE_PAIRS
from evalsieve.stats.cases import case_findings
from evalsieve.stats.evidence import Evidence
from evalsieve.stats.findings import join
from evalsieve.stats.model import (
    PASSED,
    Ask,
    CaseFinding,
    Draw,
    Finding,
    Outcome,
    QualityWatch,
    ResourceWatch,
    Screened,
    Watch,
)
from evalsieve.stats.quality import Quality
from evalsieve.stats.resources import Meter, Resource
from evalsieve.stats.tally import Tally, count_draw, screen_counts

_MOST_MISSES = 3  # rounds in which a case was asked for and gave nothing


class Gate:
    """The same screen and the same draws always lead to the same asks and findings."""

    def __init__(self, cases: Sequence[Screened], watches: Sequence[Watch], shards: int = 1) -> None:
        self._cases, self._watches = cases, watches
        self._quality = Quality(cases, [w for w in watches if isinstance(w, QualityWatch)], shards)
        meter = Meter(cases)
        self._resources = [(w.kind, Resource(w, meter)) for w in watches if isinstance(w, ResourceWatch)]
        self._rivals = Counter(kind for kind, resource in self._resources * shards if resource.suspect)
        self._reachable = np.ones(len(cases), dtype=bool)
        self._draws: list[tuple[int, Draw]] = []
        self._pairs: dict[int, list[tuple[Outcome, Outcome]]] = defaultdict(list)
        self._awaited: Counter[int] = Counter()
        self._misses: Counter[int] = Counter()
        self._finished = False

    def next_round(self) -> list[Ask]:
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
        asks = [Ask(case) for case in np.repeat(np.arange(len(pairs)), pairs).tolist()]
        asks += [Ask(case, "base") for case in bases[pairs[bases] == 0].tolist()]
        asks += [Ask(case, "head") for case in heads[pairs[heads] == 0].tolist()]
        self._awaited = Counter(ask.case for ask in asks)
        self._finished = not asks
        return asks

    def record(self, draws: Sequence[tuple[Ask, Draw]]) -> None:
        """The replies to the last round, in the order asked. Leave out those that could not be made."""
        made = [(ask.case, draw) for ask, draw in draws]
        self._draws += made
        self._awaited.subtract(case for case, _ in made)
        for case, draw in made:
            if draw.base is not None and draw.head is not None:
                self._pairs[case].append((draw.base, draw.head))
        self._quality.record(made)
        for kind, resource in self._resources:
            resource.update(self._pairs, self._rivals[kind])

    def abandon(self, case_indices: Iterable[int]) -> None:
        """Never ask for these again. Watches that hold one and stay in doubt end undecided."""
        self._reachable[list(case_indices)] = False

    def evidence(self) -> Evidence:
        cut_off = ~self._reachable if self._finished else np.ones_like(self._reachable)
        cut_off[list(self._misses)] = True
        quality = iter(self._quality.evidence(cut_off))
        resources = (resource.evidence() for _, resource in self._resources)
        return Evidence(
            [next(quality) if isinstance(w, QualityWatch) else next(resources) for w in self._watches]
        )

    def findings(self) -> list[Finding]:
        return join([self.evidence()])

    def case_findings(self, score_per_case: Sequence[str] | None = None) -> list[CaseFinding]:
        scores = score_per_case or [PASSED] * len(self._cases)
        rows = [screen_counts(case, score) for case, score in zip(self._cases, scores, strict=True)]
        for case, draw in self._draws:
            count_draw(rows[case], draw, scores[case])
        suite, blamed = np.full(len(rows), -1), np.zeros(len(rows), dtype=bool)
        watches = [w for w in self._watches if isinstance(w, QualityWatch)]
        for position in sorted(range(len(watches)), key=lambda position: len(watches[position].members)):
            suite[[case for case, _ in watches[position].members]] = position
        for case, score in self._quality.proven_alone():
            blamed[case] |= score == scores[case]
        movable = np.array([not case.identical for case in self._cases], dtype=bool)
        paired = np.array([bool(self._pairs.get(case)) for case in range(len(rows))], dtype=bool)
        return case_findings(Tally(rows), movable, suite, paired, blamed)
