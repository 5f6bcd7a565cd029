"""Plans that sample head alone: for `run`, and for what `check` has no base for."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from evalsieve.checks.parts import keeping
from evalsieve.plan.accepts import waiver_for
from evalsieve.plan.choice import CaseChoice
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import Uncompared, VotedCase
from evalsieve.project.cases import Case, with_default_vars
from evalsieve.project.config import DEFAULT_FLOOR
from evalsieve.project.project import Suite
from evalsieve.project.thresholds import Thresholds
from evalsieve.verdict.evidence import Floors, MeanFloor, SuiteInfo
from evalsieve.verdict.majority import VOTES


def _votes(samples: int) -> Callable[[Case], int]:
    """How many samples to draw of a case. One is enough to read where no check can grade it without a base."""
    return lambda case: 1 if case.only_compares else samples


def plan_run(
    context: PlanContext,
    suite: Suite,
    samples: Callable[[Case], int],
    holdout: Sequence[Case] = (),
    floor: float | None = None,
    cases: Sequence[Case] | None = None,
) -> Uncompared:
    """`samples` says how many to draw of a case. `floor` and `cases` replace the suite's own."""
    head = context.variant("head", suite)
    main = list(filter(None, map(context.in_tier, suite.cases if cases is None else cases)))
    held_out = list(filter(None, map(context.in_tier, holdout)))
    voted = [
        VotedCase(position, head.request(case), samples(case), held_out=position >= len(main))
        for position, case in enumerate(main + held_out)
    ]
    floor = floor or suite.thresholds().min_pass_rate or DEFAULT_FLOOR
    tag_floors = {tag: suite.thresholds(tag).min_pass_rate for tag in suite.config.slices}
    means = _mean_floors(suite.thresholds, suite.config.slices, main)
    floors = Floors(floor, tag_floors, len(main), len(held_out), means)
    return Uncompared(SuiteInfo(name=suite.name, size=len(main)), None, head, voted, floors)


def plan_without_base(
    context: PlanContext, match: SuiteMatch, with_removed: bool = False
) -> Uncompared | None:
    """Gates head by majority vote, with base's floors and critical marks too. None if no case is left to run.

    `with_removed` adds the cases that the change removes, but for their checks that need base's code.
    """
    cases = []
    for new, old in match.pairs:
        if new:
            cases.append(replace(new, critical=new.critical or bool(old and old.critical)))
        elif old and with_removed:
            kept = replace(old, checks=keeping(old.checks, lambda check: not check.functions))
            cases += [with_default_vars(kept, match.new_variables)] if kept.checks else []
    if not cases:
        return None
    floor = match.thresholds(None).min_pass_rate
    if match.earlier and match.earlier.thresholds().min_pass_rate is None:
        floor = max(floor or 0, DEFAULT_FLOOR)  # that was base's floor, which a change cannot lower
    holdout = [] if match.removed or match.choice else match.head.holdout
    plan = plan_run(context, match.head, _votes(VOTES), holdout, floor, cases)
    voted = [replace(each, waiver=waiver_for(match.accepted, each.case)) for each in plan.cases]
    tag_floors = {tag: match.thresholds(tag).min_pass_rate for tag in match.configured_tags}
    main = [each for each in voted if not each.held_out]
    means = [
        replace(each, accepted=_is_accepted(each, main))
        for each in _mean_floors(match.thresholds, match.configured_tags, [each.case for each in main])
    ]
    floors = replace(plan.floors, tags=tag_floors, means=means)
    return replace(plan, cases=voted, floors=match.choice.floors(floors) if match.choice else floors)


def plan_chosen(
    context: PlanContext, suite: Suite, choice: CaseChoice | None, samples: int, floor: float | None
) -> Uncompared:
    """Plans a suite for `run`: the chosen cases, or else all of them and the held-out set."""
    if not choice:
        return plan_run(context, suite, _votes(samples), suite.holdout, floor)
    plan = plan_run(context, suite, _votes(samples), (), floor, list(filter(choice.includes, suite.cases)))
    return replace(plan, info=replace(plan.info, is_partial=True), floors=choice.floors(plan.floors, floor))


def _mean_floors(
    thresholds: Callable[[str | None], Thresholds], tags: Iterable[str], cases: Sequence[Case]
) -> list[MeanFloor]:
    """A floor applies only where some case has its metric: one under `gate` may be meant for another suite."""
    return [
        MeanFloor(tag, metric, floor)
        for tag in (None, *dict.fromkeys(tags))
        for metric, floor in thresholds(tag).min_means.items()
        if any(metric in case.metrics and tag in (None, *case.tags) for case in cases)
    ]


def _is_accepted(floor: MeanFloor, cases: Sequence[VotedCase]) -> bool:
    waivers = (each.waiver for each in cases if floor.tag in (None, *each.case.tags))
    return all(waiver.everything or floor.metric in waiver.metrics for waiver in waivers)
