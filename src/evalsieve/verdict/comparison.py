"""The result of a suite that was compared with base: each rule's finding, gathered into slices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from evalsieve.answer import REFUSALS
from evalsieve.result.model import Breach, Movement, SliceResult, SuiteResult, slice_status
from evalsieve.stats.constants import FEWEST_COMPARED
from evalsieve.stats.model import ROUNDING, Finding, Rule
from evalsieve.stats.noise import fell_beyond_noise
from evalsieve.verdict.evidence import RuleEvidence, SuiteEvidence
from evalsieve.verdict.means import (
    add_ties,
    mark_low_scorers,
    resized,
    rules_in_force,
    since_release,
    with_means,
)
from evalsieve.verdict.reasons import Cause
from evalsieve.verdict.statuses import critical_breaches, suite_status
from evalsieve.verdict.uncompared import floor_breaches, hold_means_to_floors, shown_cases

_TOO_FEW_SAVED = (
    "It may be worse than at the release, but the snapshot has too few answers to confirm that. "
    "Make the release's commit available, or read the answers in the --html report."
)
_TOO_FEW_COMPARED = (
    f"The judge prefers base's answers, but with fewer than {FEWEST_COMPARED} `pairwise` cases that may be "
    "chance. Read the answers, and then undo the change, add cases, or add an `accept` entry for the metric."
)


class _Measured(NamedTuple):
    rule: Rule
    finding: Finding
    sampled: int
    stored_base: bool


def decide_by_comparison(evidence: SuiteEvidence) -> SuiteResult:
    info, error = evidence.info, next(iter(evidence.errors), None)
    ordered = sorted(evidence.cases, key=lambda case: case.position)
    cases, voted = [with_means(case.result, set(evidence.means)) for case in ordered], shown_cases(evidence)
    by_tag: dict[str | None, list[_Measured]] = defaultdict(list)
    held_out: list[_Measured] = []
    for measured in _measure(evidence.rules, evidence.means):
        if measured.rule.kind == "holdout":
            held_out.append(measured)
        else:
            by_tag[measured.rule.tag].append(measured)
    is_whole = any(each.sampled == each.rule.size for each in held_out if not each.rule.mean)
    holdout = _slice("held out", 0, held_out) if is_whole else None
    others = critical_breaches(voted) + floor_breaches(evidence, None)
    if evidence.not_compared and evidence.not_compared.cause is Cause.TARGET_REMOVED:
        others.append(Breach("crash", old_form=True))
    too_few = any(each.finding.status == "too_few" for each in by_tag[None])
    overall = _slice(info.name, info.size, by_tag.pop(None), others, bool(error))
    slices = [
        _slice(tag, info.tag_sizes.get(tag, 0), by_tag[tag], floor_breaches(evidence, tag), bool(error))
        for tag in sorted({*info.tag_sizes, *filter(None, by_tag)})
    ]
    uncompared_means = hold_means_to_floors(evidence, {None: overall} | {s.name: s for s in slices})
    add_ties(cases, overall, slices)
    mark_low_scorers([*cases, *voted], overall, slices)
    cases = [
        case for case, each in zip(cases, ordered, strict=True) if case.pulls_down or not each.only_if_blamed
    ]
    status = suite_status([overall, *slices], error)
    if status == "error" and not error:
        error = _TOO_FEW_COMPARED if too_few else _TOO_FEW_SAVED if evidence.base_is_saved else None
    return SuiteResult(
        info.name,
        evidence.affected,
        status if evidence.affected or error else "skipped",
        overall,
        slices,
        cases + voted,
        holdout,
        overfitting=bool(holdout) and (overall.change or 0) > 0 and fell_beyond_noise(evidence.held_out),
        error=error,
        since_release=since_release(ordered),
        uncompared_means=uncompared_means,
    )


def _measure(rules: Sequence[RuleEvidence], means: Sequence[str]) -> Iterator[_Measured]:
    """One finding for each rule, however many parts its evidence comes in."""
    by_rule: dict[Rule, list[RuleEvidence]] = defaultdict(list)
    for part in rules:
        # Each shard has left out its own cases that have no score on both sides.
        by_rule[replace(part.rule, members=(), share=1.0, size=0, resolution=None)].append(part)
    for planned in rules_in_force(list(by_rule), means):
        parts = by_rule[planned]
        size = round(sum(part.rule.size * part.rule.share for part in parts))
        rule = replace(resized(parts[0].rule, size), share=1.0)
        from evalsieve.stats.findings import conclude  # loads numpy, which an unaffected suite never needs

        finding = conclude(rule, [part.found for part in parts])
        rule = rule if finding.limit is None else replace(rule, limit=finding.limit)
        yield _Measured(rule, finding, sum(p.sampled for p in parts), any(p.stored_base for p in parts))


def _slice(
    name: str, size: int, rules: Sequence[_Measured], others: Sequence[Breach] = (), stopped: bool = False
) -> SliceResult:
    """`others` are the breaches that no rule decides. A slice of a suite that `stopped` cannot pass."""
    found = [breach for rule, finding, *_ in rules if (breach := _breach(rule, finding))]
    breaches: dict[tuple[str, str | None], Breach] = {}  # one for each thing that is wrong
    for breach in sorted([*found, *others], key=lambda breach: (breach.accepted, breach.old_form)):
        breaches.setdefault((breach.kind, breach.name), breach)
    blocking = [(rule, finding) for rule, finding, *_ in rules if rule.blocks]
    undecided = stopped or any(finding.status in ("undecided", "too_few") for _, finding in blocking)
    piece = SliceResult(name, None, None, slice_status(list(breaches.values()), undecided), size)
    piece.breaches = list(breaches.values())
    in_doubt = [] if piece.status == "fail" else blocking
    unfinished = [rule for rule, found in in_doubt if found.status == "unfinished"]
    close = [rule for rule, found in in_doubt if found.status == "too_close" and not rule.is_resource]
    close, piece.unfinished = close + unfinished, bool(unfinished)
    piece.too_close, piece.only_means_close = bool(close), bool(close) and all(rule.mean for rule in close)
    piece.stored_base = any(m.stored_base and m.rule.limits_drop and not m.finding.fresh for m in rules)
    for measured in sorted(rules, key=lambda measured: measured.rule.old_version):
        _add_figures(piece, *measured)
    for rule, finding in blocking:  # head's rules come first
        shown = (
            piece
            if rule.kind == "drop"
            else piece.metrics.get(rule.name or "")
            if rule.kind == "metric"
            else None
        )
        if shown and not shown.resolution:
            shown.resolution = finding.resolution
    return piece


def _add_figures(piece: SliceResult, rule: Rule, found: Finding, sampled: int, stored_base: bool) -> None:
    base, head, change = found.base, found.head, _change(rule, found)
    if rule.remainder or base is None or head is None:
        return
    if rule.mean:
        _add_mean(piece, rule, found, sampled)
    elif rule.kind in ("drop", "holdout") and not piece.measured:  # base's version only where head has none
        piece.base, piece.head, piece.change, piece.low, piece.high = (
            base,
            head,
            change,
            found.low,
            found.high,
        )
        piece.cases, piece.measured = rule.size, sampled
        piece.max_drop, piece.floor, piece.below_floor = rule.limit, rule.floor, found.below_floor
    elif rule.kind == "metric" and rule.name and not rule.old_version:
        low, high = found.low, found.high
        if rule.name == REFUSALS:
            base, head, low, high = 1 - base, 1 - head, 0.0 - high, 0.0 - low
        piece.metrics[rule.name] = Movement(
            base, head, change, rule.limit, floor=rule.floor, low=low, high=high
        )
    elif rule.kind == "cost":
        piece.cost = Movement(base, head, change, rule.limit, in_tokens=found.in_tokens)
    elif rule.kind == "latency":
        piece.latency = Movement(base, head, change, rule.limit, recorded=stored_base and not found.fresh)


def _add_mean(piece: SliceResult, rule: Rule, found: Finding, sampled: int) -> None:
    """Shows head's version of a mean, unless base's has worse news: an edited check must not hide the fall."""
    name = str(rule.name)
    breached = {b.old_form for b in piece.breaches if b.kind in ("metric", "floor") and b.name == name}
    shown, too_close = piece.metrics.get(name), found.status in ("too_close", "unfinished", "too_few")
    only_doubt = too_close and not breached and not (shown and shown.too_close)
    if not rule.old_version or breached == {True} or only_doubt:
        piece.metrics[name] = Movement(
            found.base,
            found.head,
            found.change,
            None if rule.limit == 1 else rule.limit,
            mean=True,
            floor=rule.floor,
            measured=sampled,
            low=found.low,
            high=found.high,
            too_close=too_close,
            old_form=rule.old_version,
        )


def _change(rule: Rule, finding: Finding) -> float:
    """The gate scores "did not refuse", and reports show refusals."""
    return 0.0 - finding.change if rule.kind == "metric" and rule.name == REFUSALS else finding.change


def _breach(rule: Rule, finding: Finding) -> Breach | None:
    if rule.limit is None or rule.kind == "holdout" or finding.status != "fail":
        return None
    within_limit = finding.change >= -rule.limit - ROUNDING
    if finding.below_floor and within_limit:
        return Breach("floor", rule.name, finding.change, rule.floor, rule.old_version, rule.accepted)
    breach = Breach(rule.kind, rule.name, _change(rule, finding), rule.limit, rule.old_version, rule.accepted)
    return replace(breach, broken=finding.broken) if within_limit else breach
