"""The gate of one run: asks for draws, round by round, until every rule is decided or one blocks."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from evalsieve.stats.arrays import Floats, Ints
from evalsieve.stats.cases import case_findings
from evalsieve.stats.constants import FALSE_BLOCK_RISK, RISK_PER_CASE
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
from evalsieve.stats.quality import QualityTest
from evalsieve.stats.resources import ResourceTest, ScreenMeans
from evalsieve.stats.scores import Scores


class Gate:
    """Decides all the rules of a run. The same screen and the same draws always give the same requests."""

    def __init__(
        self,
        cases: Sequence[ScreenedCase],
        rules: Sequence[Rule],
        risk_share: float = 1,
        to_end: bool = False,
    ) -> None:
        """`risk_share` is this gate's part of the allowed false blocks, where several gates decide one change.

        A gate that decides alone leaves its other rules unfinished once one blocks, unless it must go `to_end`.
        """
        self._to_end = to_end or risk_share < 1
        self._cases, self._rules, self._risk_share = cases, rules, risk_share
        self._scores, self._quality, self._random = _quality_tests(
            cases, [r for r in rules if not r.is_resource], risk_share
        )
        means = ScreenMeans(cases)
        self._resources = [(rule.kind, ResourceTest(rule, means)) for rule in rules if rule.is_resource]
        self._suspects = Counter(kind for kind, resource in self._resources if resource.suspect)
        self._reachable = np.ones(len(cases), dtype=bool)
        self._rounds: list[list[tuple[int, Draw]]] = []
        self._pairs: dict[int, list[tuple[Observation, Observation]]] = defaultdict(list)
        self._requests: list[DrawRequest] = []
        # Of this round, for each case: the sweeps that it is in, and the random number that samples a partial one.
        self._sweeps: Floats = np.zeros(len(cases))
        self._uniforms: Floats = np.zeros(len(cases))

    def next_round(self) -> list[DrawRequest]:
        """Returns the draws to make next, in any order or all at once. It is empty when the gate is done."""
        self._requests = self._plan()
        while not self._requests and self._sweeps.any():  # a part of a sweep can happen to hold no case
            self.record([])
            self._requests = self._plan()
        return self._requests

    def record(self, draws: Sequence[tuple[DrawRequest, Draw]]) -> None:
        """Takes the replies to the last round, in the order asked. A case with a reply missing is abandoned."""
        made = [(request.case, draw) for request, draw in draws]
        self.abandon(Counter(request.case for request in self._requests) - Counter(case for case, _ in made))
        self._rounds.append(made)
        for case, draw in made:
            if draw.base is not None and draw.head is not None:
                self._pairs[case].append((draw.base, draw.head))
        pairs = self._scores.add(made)
        swept = self._sweeps * self._reachable
        for test in self._quality:
            cases = self._scores.case[test.rows]
            # A rule also gains from the sweeps of others, as far as those hold all its cases.
            sweeps = swept[cases[self._scores.movable[test.rows]]]
            test.record(pairs, float(sweeps.min()) if len(sweeps) else 0.0, self._uniforms[cases])
        self._scores.assess()
        for kind, resource in self._resources:
            resource.update(self._pairs, self._suspects[kind] / self._risk_share)

    def abandon(self, case_indices: Iterable[int]) -> None:
        """Stops asking for these cases. A rule that needs one of them ends undecided."""
        self._reachable[list(case_indices)] = False
        self._scores.reachable = self._reachable[self._scores.case]

    def evidence(self) -> list[Evidence]:
        """What is known about each rule, in their order, once `next_round` has come back empty."""
        quality = (test.evidence() for test in self._quality)
        resources = (resource.evidence() for _, resource in self._resources)
        return [next(resources) if rule.is_resource else next(quality) for rule in self._rules]

    def findings(self) -> list[Finding]:
        return [conclude(rule, [found]) for rule, found in zip(self._rules, self.evidence(), strict=True)]

    def case_findings(self, score_per_case: Sequence[ScoreKey] | None = None) -> list[CaseFinding]:
        """What happened to each case, by whether it passed or by the score given for it."""
        rows = list(enumerate(score_per_case or [PASSED] * len(self._cases)))
        scores = Scores(self._cases, rows, np.ones(len(rows), dtype=bool))
        for made in self._rounds:
            scores.add(made)
        scores.drifted[self._scores.case[self._scores.drifted]] = True
        scores.assess()
        alone = {t.rule.members[0] for t in self._quality if len(t.rows) == 1 and t.evidence().proven}
        return case_findings(scores, np.array([row in alone for row in rows], dtype=bool))

    def _is_blocked(self) -> bool:
        """Whether the run fails whatever else is drawn. A rule whose suite has stopped does not count."""
        tests: list[QualityTest | ResourceTest] = [*self._quality, *(test for _, test in self._resources)]
        return not self._to_end and any(t.blocks() and self._reachable[t.rule.cases].any() for t in tests)

    def _plan(self) -> list[DrawRequest]:
        """Merges what the rules want, so that one draw serves all the rules that hold its case."""
        size, blocked = len(self._cases), self._is_blocked()
        self._uniforms = self._random.random(size)
        self._sweeps = np.zeros(size)
        pairs = np.zeros(size, dtype=np.int64)
        base_alone, head_alone = np.zeros((2, size), dtype=bool)
        for test in self._quality:
            cases, movable = self._scores.case[test.rows], self._scores.movable[test.rows]
            wanted = test.plan(blocked)
            self._sweeps[cases] = np.maximum(self._sweeps[cases], wanted.sweeps * movable)
            pairs[cases] = np.maximum(pairs[cases], wanted.pairs)
            base_alone[cases] |= wanted.base_alone
            head_alone[cases] |= wanted.head_alone
        pairs = np.maximum(pairs, np.ceil(self._sweeps - self._uniforms).astype(np.int64))
        for _, resource in self._resources:
            owed = {case: count - len(self._pairs[case]) for case, count in resource.plan(blocked).items()}
            if all(self._reachable[case] for case, count in owed.items() if count > 0):
                for case, count in owed.items():
                    pairs[case] = max(pairs[case], count)
        return [
            *(DrawRequest(case) for case in np.repeat(np.arange(size), pairs).tolist()),
            *(DrawRequest(case, "base") for case in np.flatnonzero(base_alone & (pairs == 0)).tolist()),
            *(DrawRequest(case, "head") for case in np.flatnonzero(head_alone & (pairs == 0)).tolist()),
        ]


def _quality_tests(
    cases: Sequence[ScreenedCase], rules: Sequence[Rule], risk_share: float
) -> tuple[Scores, list[QualityTest], np.random.Generator]:
    """Builds one test for each rule, on a table of scores that they share. The screen seeds the random numbers."""
    index: dict[tuple[int, ScoreKey], int] = {}
    members = [np.array([index.setdefault(m, len(index)) for m in r.members], dtype=np.int64) for r in rules]
    gated = np.zeros(len(index), dtype=bool)
    for rule, rows in zip(rules, members, strict=True):
        gated[rows] |= rule.limit is not None
    scores = Scores(cases, list(index), gated)
    # The screen is no part of a proof, so it may say which rules get most of the risk.
    weights = np.array([_risk_weight(rule, rows, scores) for rule, rows in zip(rules, members, strict=True)])
    shares = weights / weights.sum()
    random = np.random.default_rng(zlib.crc32(scores.screen_drop.tobytes() + scores.screen_base.tobytes()))
    uniforms = random.random(len(cases))[
        scores.case
    ]  # by case, so that overlapping rules probe the same ones
    tests = [
        QualityTest(rule, rows, scores, FALSE_BLOCK_RISK * risk_share * share, rivals, uniforms[rows])
        for rule, rows, share, rivals in zip(
            rules, members, shares.tolist(), _slice_counts(rules), strict=True
        )
    ]
    return scores, tests, random


def _slice_counts(rules: Sequence[Rule]) -> list[float]:
    """Counts the slices that may block, in slices of each rule's size. The rules on one slice count once."""
    total = sum({tuple(rule.cases): rule.size for rule in rules if rule.blocks and rule.members}.values())
    return [max(total / max(rule.size, 1), 1.0) for rule in rules]


def _risk_weight(rule: Rule, rows: Ints, scores: Scores) -> float:
    """Returns a rule's weight in the split of the false-block risk. A critical case always counts as having flipped."""
    if not rule.blocks or not scores.movable[rows].any():
        return 1e-9
    drop = 1.0 if rule.kind == "critical" else max(float(scores.screen_drop[rows].sum()), 0)
    return drop + RISK_PER_CASE * len(rows)
