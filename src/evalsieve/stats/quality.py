"""One quality rule: what it has learned, and which draws it needs next."""

import math
from typing import NamedTuple

import numpy as np

from evalsieve.stats.arrays import Flags, Floats, Ints
from evalsieve.stats.budget import most_sweeps, shard_sweeps
from evalsieve.stats.constants import (
    BEYOND_Z,
    CRITICAL_PAIRS,
    DRIFT_CASES,
    FEW_FLIPS,
    HEAD_SAMPLES,
    ROUND_PAIRS,
    SMALLEST_SWEEP,
    STEP,
    TIE_SWEEPS,
)
from evalsieve.stats.evidence import QualityEvidence, Sweep
from evalsieve.stats.flips import Flips
from evalsieve.stats.harm import HarmTest
from evalsieve.stats.means import SliceMeans
from evalsieve.stats.model import ROUNDING, Rule
from evalsieve.stats.probes import Probes
from evalsieve.stats.ruling_out import bets, expected_growth, missing_evidence
from evalsieve.stats.scores import Pairs, Scores
from evalsieve.stats.standing import Standing


class Wanted(NamedTuple):
    """The draws that a rule asks for in one round. An array has an entry for each member."""

    sweeps: float = 0  # 0.25 draws a pair of a random quarter of the cases
    pairs: Ints | int = 0
    base_alone: Flags | bool = False
    head_alone: Flags | bool = False
    is_proof: bool = False  # the pairs are aimed at proving harm

    def any(self) -> bool:
        return any(map(np.any, (self.sweeps, self.pairs, self.base_alone, self.head_alone)))


class QualityTest:
    """Runs the steps of docs/reference/method.md for one rule. Each round calls `plan` and then `record`."""

    def __init__(
        self, rule: Rule, rows: Ints, scores: Scores, risk: float, rivals: float, uniforms: Floats
    ) -> None:
        """`rows` are the members' rows in `scores`, and `uniforms` has a random number from 0 to 1 for each.

        `risk` is this rule's part of the allowed false blocks. `QualityEvidence` describes `rivals`.
        """
        self.rule, self.rows, self._scores, self._rivals = rule, rows, scores, rivals
        self._movable = scores.movable[rows]
        self._sharded = rule.share < 1
        self._means = SliceMeans(scores, rows)
        self._harm = HarmTest(scores, rows, risk)
        self._flips = Flips(scores, rows)
        self._probes = Probes(scores, rows, rule.resolution_in_force, uniforms)
        self._sweeps = [self._sweep(1.0, scores.screen_drop[rows][self._movable])]
        self._swept = 0.0  # fresh sweeps so far
        self._proof_pairs = 0  # those that were drawn only to prove harm
        self._retried = np.zeros(len(rows), dtype=bool)
        self._drifted = self._cut_short = self._unfinished = False

    def blocks(self) -> bool:
        if self.rule.has_too_few_cases or not (self.rule.blocks and self._harm.proven):
            return False
        self._flips.assess()
        return Standing(self.rule, [self.evidence()]).fails

    def plan(self, blocked: bool) -> Wanted:
        """Places the next round's bets and returns its draws.

        Once the run is `blocked`, it only draws the few that show which cases broke.
        """
        if self.rule.limit is None or not self._movable.any():
            return Wanted()
        self._flips.assess()
        evidence, reachable = self.evidence(), self._scores.reachable[self.rows]
        standing = Standing(self.rule, [evidence], self.rule.share)
        # A shard goes on after it fails, since other shards' cases may yet make up for its own.
        may_block = self.rule.blocks and (self._sharded or not standing.fails)
        follow = self._flips.to_follow(may_block=may_block, slice_rose=-standing.drop > standing.allowed)
        wanted = Wanted()
        if may_block:
            self._harm.place_bets(standing.drop / len(self.rows))
            wanted = self._next_step(standing, evidence, follow & reachable)
        if self.rule.blocks and not (wanted.any() or (follow & reachable).any()):
            wanted = Wanted(base_alone=self._probes.next(standing))
        unreachable = self._movable & ~reachable
        self._cut_short = (
            may_block
            and bool(unreachable.any())
            and self._needs(unreachable, wanted, follow, standing.allowed)
        )
        self._unfinished = blocked and self._can_wait(wanted, standing)
        if self._unfinished:
            wanted = Wanted()
        self._proof_pairs += int(np.sum(wanted.pairs)) * wanted.is_proof
        self._probes.mark(wanted.base_alone & reachable)
        # Most lone failures are noise, and one more call to head shows that at half the price of a pair.
        retry = follow & self._flips.fell & ~self._retried & (self._scores.later_base.count[self.rows] == 0)
        retry &= self._scores.head.count[self.rows] == 1
        self._retried |= retry
        pairs = np.maximum(wanted.pairs, follow & ~retry) * reachable
        base_alone, head_alone = wanted.base_alone & reachable, (wanted.head_alone | retry) & reachable
        return Wanted(0 if unreachable.any() else wanted.sweeps, pairs, base_alone, head_alone)

    def record(self, pairs: Pairs, sweeps: float, uniforms: Floats) -> None:
        """Takes one round's pairs. The first ones of each case make up `sweeps` sweeps."""
        base, head = pairs.base[self.rows], pairs.head[self.rows]
        self._harm.record(base - head)
        self._flips.record(base - head)
        if self._sharded:
            sweeps = math.floor(sweeps)  # only sweeps of equal share can be merged
        for at in range(math.ceil(sweeps)):
            share, column = min(sweeps - at, 1.0), min(at, base.shape[1] - 1)
            chosen = (uniforms < share) & self._movable
            on_base, on_head = np.where(chosen, base[:, column], np.nan), head[:, column]
            self._means.add_sweep(on_base, on_head)
            drops = (on_base - on_head)[chosen]
            self._sweeps.append(self._sweep(share, drops[~np.isnan(drops)]))  # a missing score is no evidence
        self._swept += sweeps
        if sweeps and self.rule.limit is not None and self._means.has_drifted():
            self._drifted = self._scores.drifted[self.rows] = True

    def evidence(self) -> QualityEvidence:
        flips = self._flips
        return QualityEvidence(
            **self._means.totals()._asdict(),
            movable=int(self._movable.sum()),
            noisy=self._scores.noisy,
            sweeps=list(self._sweeps),
            drifted=self._drifted,
            proven=self._harm.proven,
            broken=int(flips.broken.sum()),
            lost=flips.lost,
            gained=flips.gained,
            gains_are_real=flips.gains_are_real,
            weighed=not flips.to_weigh().any(),
            cut_short=self._cut_short,
            unfinished=self._unfinished,
            repeated_drop=self._repeated_drop(),
            rivals=self._rivals,
        )

    def _next_step(self, standing: Standing, evidence: QualityEvidence, follow: Flags) -> Wanted:
        """Returns the first of these steps that the rule needs. Flips are followed beside any of them."""
        members, flips = len(self.rows), self._flips
        if self.rule.kind == "critical" and self._swept < CRITICAL_PAIRS:
            return Wanted(sweeps=CRITICAL_PAIRS - self._swept)
        if (
            self._scores.runs_out[self.rows].any()
            and (wanted := self._step_with_saved_base(standing, evidence)).any()
        ):
            return wanted
        if 0 < follow.sum() <= FEW_FLIPS * members and not self._scores.noisy:
            return Wanted()  # following them may settle the rule
        if (standing.cases_broke or standing.mean_fell) and not standing.proven:
            most = min(most_sweeps(self.rule) * members - self._proof_pairs, max(members // 2, ROUND_PAIRS))
            if (pairs := self._harm.best_pairs(standing.cases_broke, most)).any():
                return Wanted(pairs=pairs, is_proof=True)
        if (flips.lost > standing.allowed or self._sharded) and (pairs := flips.to_weigh()).any():
            return Wanted(pairs=pairs)
        room = most_sweeps(self.rule) - self._swept
        if room >= SMALLEST_SWEEP and (sweeps := self._sweeps_needed(standing, evidence)) > 0:
            sweeps = min(max(sweeps, SMALLEST_SWEEP), room)
            return Wanted(sweeps=math.ceil(sweeps) if self._sharded else sweeps)
        return Wanted()

    def _step_with_saved_base(self, standing: Standing, evidence: QualityEvidence) -> Wanted:
        """Returns the next draws where base has only saved answers. Sweeps end once a case has none left."""
        scores, rows = self._scores, self.rows
        can_sweep = scores.reachable[rows].all() and self._swept < most_sweeps(self.rule)
        if can_sweep and self.rule.limits_drop and self._missing(standing, evidence) > 0:
            return Wanted(sweeps=1)
        # Head never runs out, and more of it tells a broken case from an unlucky one.
        unsure = self._flips.broken & scores.reachable[rows] & (scores.head.count[rows] < HEAD_SAMPLES)
        return Wanted(head_alone=unsure & scores.noisy)

    def _sweeps_needed(self, standing: Standing, evidence: QualityEvidence) -> float:
        if not (self.rule.limits_drop or self.rule.floor):
            return 0
        scores, rows, resolution = self._scores, self.rows, self.rule.resolution_in_force
        step = max(1, self._swept // 3)  # it grows, so that many sweeps take few rounds
        # At a coarse resolution a pass says little, so a smaller drop is enough to keep sampling.
        coarseness = min(2 * resolution, 1) if self.rule.sign_test else resolution  # a win rate starts at ½
        looks_worse = standing.is_beyond(BEYOND_Z * (1 - coarseness)) and not standing.is_slight
        if (standing.cases_broke or (looks_worse and not standing.is_chance)) and not standing.fails:
            return step
        is_tied = abs(standing.drop) < ROUNDING and scores.head.variance[rows].sum() > ROUNDING
        if is_tied and resolution == 1 and self._swept < TIE_SWEEPS:
            return 1
        drift_check = min(DRIFT_CASES / len(rows), 1) - self._swept
        if drift_check > 0 and self._probes.base_rose(standing):
            return drift_check
        if self._sharded:
            return shard_sweeps(self.rule, scores.screen_noise) - self._swept
        variance = scores.drop_squares[rows].sum() / max(scores.pairs[rows].sum(), 1)
        missing = self._missing(standing, evidence)
        return min(STEP * missing / (standing.size * expected_growth(resolution, variance)), step)

    def _missing(self, standing: Standing, evidence: QualityEvidence) -> float:
        return missing_evidence(self.rule, standing.size, [evidence])

    def _can_wait(self, wanted: Wanted, standing: Standing) -> bool:
        """Whether to skip these draws in a run that is already blocked. Without noise, probes are still made."""
        if wanted.is_proof:
            return not standing.cases_broke
        return wanted.any() and (self._scores.noisy or not np.any(wanted.base_alone))

    def _repeated_drop(self) -> float | None:
        """Returns the screen's total drop if fresh pairs repeated each of its differences, and else None."""
        scores, rows = self._scores, self.rows
        first, fresh = scores.screen_drop[rows], scores.pair_drop
        same = np.abs(fresh.mean[rows] - first) + fresh.variance[rows] < ROUNDING
        return float(first.sum()) if np.all(same | (first == 0)) else None

    def _needs(self, unreachable: Flags, wanted: Wanted, follow: Flags, allowed: float) -> bool:
        """Whether the verdict could depend on the cases that can no longer be drawn."""
        unsettled = int((unreachable & (follow | wanted.base_alone) & ~self._flips.broken).sum())
        may_outweigh = unsettled > 0 and self._flips.lost + unsettled > allowed
        return bool(wanted.sweeps or np.any(wanted.pairs * unreachable) or may_outweigh)

    def _sweep(self, share: float, drops: Floats) -> Sweep:
        resolution = self.rule.resolution_in_force
        return Sweep(share, np.log1p(np.outer(bets(resolution), resolution - drops)).sum(1).tolist())
