"""Summarizes a result: its headline, the line of figures below it, and the cases to read first."""

from collections.abc import Iterator
from typing import Literal

from evalsieve.report import figures
from evalsieve.report.crashes import shared_errors
from evalsieve.report.dry_run import describe_estimate
from evalsieve.report.formatter import PLAIN, Formatter
from evalsieve.report.limits import past_limit, ruled_out
from evalsieve.report.means import fallen_in_tags
from evalsieve.report.pairwise import preference
from evalsieve.report.sanitize import one_line
from evalsieve.report.slices import Row, breaches, describe_breach, rows, suite_rows
from evalsieve.result.model import (
    CaseResult,
    Caveat,
    Movement,
    Result,
    SliceResult,
    SuiteResult,
)
from evalsieve.stats.model import ROUNDING

_NOTICED_SHARE = 0.05  # of cost or latency
_NOTICED_MS = 50

SuiteCase = tuple[SuiteResult, CaseResult]


def headline(result: Result, fmt: Formatter = PLAIN) -> str:
    """Returns the verdict and its main reason on one line, with what the run could not have noticed."""
    parts = [_verdict(result, fmt)]
    if result.only:
        parts.append(f"a partial run, of only {fmt.names(result.only, 3)}")
    if failing := _failing_on_both_sides(result):
        cases, fail = ("case", "fails") if len(failing) == 1 else ("cases", "fail")
        kind = "critical " if all(case.critical for case in failing) else ""
        parts.append(f"{kind}{cases} {fmt.names([case.id for case in failing], 2)} {fail} on both sides")
    if configs := [config.path for config in result.unchecked_configs]:
        was = "was" if len(configs) == 1 else "were"
        parts.append(f"the change may reach {fmt.names(configs, 2)}, which {was} not checked")
    parts += [f"{fmt.names(names, 2)} {fmt.prose(caveat.text)}" for caveat, names in caveats(result).items()]
    return "; ".join([parts[0].removesuffix("."), *parts[1:]]) if parts[1:] else parts[0]


def caveats(result: Result) -> dict[Caveat, list[str]]:
    """Returns what a pass takes on trust, each with its suites."""
    found: dict[Caveat, list[str]] = {}
    for suite in result.suites if result.verdict == "pass" else ():
        for caveat in suite.caveats:
            found.setdefault(caveat, []).append(suite.name)
    return found


def _verdict(result: Result, fmt: Formatter) -> str:
    if result.verdict == "error":
        return _could_not_run(result, fmt)
    if result.estimate:
        return describe_estimate(result.estimate)
    table = rows(result)
    if result.verdict == "fail":
        return _blocked(result, table, fmt)
    text = _passed(result, table, fmt)
    if close := [row.name for row in table if row.slice.too_close]:  # whatever else there is to say
        doubt = f"{fmt.names(close, 2)} {'is' if len(close) == 1 else 'are'} too close to call"
        text = f"{text}; {doubt}" if text else f"Passed, but {doubt}"
    return text + (" (judge skipped)" if result.tier == "fast" else "")


def display_status(result: Result) -> Literal["pass", "fail", "error", "estimate"]:
    """Returns the status that picks the verdict's colour.

    A dry run, an unchecked suite or a critical case that fails on both sides exits 0, but must not look green.
    """
    if result.verdict != "pass":
        return result.verdict
    if any(suite.status == "unchecked" for suite in result.suites) or _failing_on_both_sides(result):
        return "error"
    return "estimate" if result.estimate else "pass"


def _failing_on_both_sides(result: Result) -> list[CaseResult]:
    """Returns the critical or selected cases that could not show a regression, since base fails them too."""
    return [
        case
        for suite in result.suites
        for case in suite.cases
        if (case.critical or case.selected)
        and case.base
        and not case.old_form
        and case.status not in ("regressed", "fixed")
        if all(side.passed * 2 < side.samples for side in (case.base, case.head))
    ]


def flipped(result: Result) -> list[SuiteCase]:
    """Returns the cases that regressed, then those that were fixed.

    Within each, critical cases come first, then those that block, then the largest changes.
    """
    return _ranked(result, ("regressed", "fixed"))


def failures_and_fixes(result: Result) -> list[SuiteCase]:
    """Like `flipped`, but also with the failing cases that have no base to compare with."""
    return _ranked(result, ("regressed", "failed", "fixed"))


def example_cases(result: Result) -> list[SuiteCase]:
    """Like `failures_and_fixes`, without the cases that would only repeat a shared error."""
    told = {id(case) for error in shared_errors(result) for _, case in error.cases}
    return [(suite, case) for suite, case in failures_and_fixes(result) if id(case) not in told]


def _ranked(result: Result, statuses: tuple[str, ...]) -> list[SuiteCase]:
    ranked = []
    for suite in result.suites:
        failing = {slice_.name for slice_ in suite.slices if slice_.status == "fail"}
        for case in suite.cases:
            # Editing or removing a case is never an improvement.
            if (case.status in statuses or case.pulls_down) and not (
                case.old_form and case.status == "fixed"
            ):
                before = case.base.passed / max(case.base.samples, 1) if case.base else 1.0
                move = abs(case.head.passed / max(case.head.samples, 1) - before)
                if own := case.scores.get(case.pulls_down or ""):
                    move = max(move * (case.status == "regressed"), -(own.change or (own.head or 0) - 1))
                blocks = (case.accepted, suite.status != "fail", failing.isdisjoint(case.tags))
                ranked.append(((case.status == "fixed", not case.critical, *blocks, -move), (suite, case)))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0])]


def _could_not_run(result: Result, fmt: Formatter) -> str:
    broken = [suite for suite in result.suites if suite.status == "error"]
    causes = [suite for suite in broken if not suite.waits_for] or broken
    reasons = [*result.errors, *(suite.error or "no verdict" for suite in causes)]
    first_line = reasons[0].strip().partition("\n")[0] if reasons else "no verdict was reached"
    first_sentence = first_line.partition(". ")[0] or first_line
    which = f" {fmt.name(causes[0].name)}" if causes and not result.errors else ""
    return f"Could not run{which}: {fmt.prose(one_line(first_sentence, 120))}"


def _blocked(result: Result, table: list[Row], fmt: Formatter) -> str:
    word = "Blocked" if result.command == "check" else "Failed"
    if found := breaches(table, accepted=False):
        since = f" since {fmt.name(result.against)}" if result.against else ""
        return f"{word}: {describe_breach(*found[0], fmt)}{since}"
    failing = [suite.name for suite in result.suites if suite.status == "fail"]
    return f"{word}: {fmt.names(failing, 2) or 'an eval'} did not pass"


def _passed(result: Result, table: list[Row], fmt: Formatter) -> str:
    if unchecked := [suite.name for suite in result.suites if suite.status == "unchecked"]:
        return f"Not checked: {fmt.names(unchecked, 2)} could not run, and an accept entry lets that through"
    if found := breaches(table, accepted=True):
        return f"Passed with an accepted regression: {describe_breach(*found[0], fmt)}"
    if accepted := [suite.name for suite in result.suites if suite.status == "accepted"]:
        return f"Passed with an accepted regression in {fmt.names(accepted, 2)}"
    cases = [case for suite in result.suites for case in suite.cases]
    ungraded = sum(case.status == "ungraded" for case in cases)
    graded = figures.count(len(cases) - ungraded, "case")
    others = f"; {ungraded:,} more cannot be graded without a base" if ungraded else ""
    if result.command == "run" and all(suite.scores_only for suite in result.suites):
        return f"Passed: the mean scores of {graded} reach their floors{others}"
    if result.command == "run":
        passed = sum(case.status == "passed" for case in cases)
        return f"Passed: {passed:,} of {graded}{others}"
    if result.against and (decline := _decline(result, cases, fmt)):
        return f"Passed, but {decline} since {fmt.name(result.against)}"
    if not_compared := [suite.name for suite in result.suites if suite.not_compared]:
        were = "was" if len(not_compared) == 1 else "were"
        return f"Passed, but {fmt.names(not_compared, 2)} {were} not compared with base"
    if means := list(dict.fromkeys(name for suite in result.suites for name in suite.uncompared_means)):
        return f"Passed, but base has no score to compare {fmt.names(means, 2)} with"
    in_doubt, drop = any(row.slice.too_close for row in table), past_limit(table, fmt)
    if in_doubt:  # which the headline goes on to name
        return f"Passed, but {drop}" if drop else ""
    if drop:
        return f"Passed, but {drop}{ruled_out(table, fmt)}"
    if worse := sum(case.status == "regressed" for case in cases):
        return (
            f"Passed: {figures.count(worse, 'case')} got worse, within what is allowed{ruled_out(table, fmt)}"
        )
    if alone := sum(case.status == "failed" and not case.accepted for case in cases):
        return f"Passed, but head fails {figures.count(alone, 'case')} that base cannot run"
    if not table and not cases:
        if result.only:
            return "Passed: this change reaches nothing that was selected"
        if result.unchecked_configs:
            return f"Passed: nothing to run in {fmt.name(result.project)}"
        return "Passed: this change affects no eval"
    fixed = sum(case.status == "fixed" and not case.old_form for case in cases)
    mended = f", {figures.count(fixed, 'case')} fixed" if fixed else ""
    return f"Passed: no regression found{mended}{ruled_out(table, fmt)}"


def _decline(result: Result, cases: list[CaseResult], fmt: Formatter) -> str | None:
    """Describes what got worse since a release snapshot without blocking, if anything did."""
    if drifted := sum(case.status == "drifted" for case in cases):
        return f"provider drift has broken {figures.count(drifted, 'case')}"
    for suite in result.suites:
        if (since := suite.since_release) and since.fell:
            then, now = figures.percent(since.then), figures.percent(since.now)
            return f"{fmt.name(suite.name)} has fallen from {then} to {now}"
        for metric, mean in since.means.items() if since else ():
            if mean.fell:
                then, now = figures.score(mean.then, mean.now), figures.score(mean.now, mean.then)
                return f"{fmt.name(metric)} in {fmt.name(suite.name)} has fallen from {then} to {now}"
    return None


def summary_line(result: Result, fmt: Formatter, only_moved: bool = False) -> str:
    """Returns the line below the headline: slices affected, and changes in metrics, cost and latency."""
    counted = [
        row
        for suite in result.suites
        for row in suite_rows(suite)
        if row.kind == ("tag" if suite.slices else "suite")
    ]
    overalls = [(suite.name, suite.overall) for suite in result.suites if suite.overall]
    parts = list(_movements(overalls + fallen_in_tags(rows(result)), fmt, only_moved))
    if result.command == "check" and any(slice_.head is not None for _, slice_ in overalls):
        reached = sum(row.reached for row in counted)
        parts.insert(0, f"{reached:,} of {figures.count(len(counted), 'slice')} affected")
    if uncosted := [name for name, slice_ in overalls if slice_.base is not None and slice_.cost is None]:
        parts.append(f"cost not gated in {fmt.names(uncosted, 2)} (no tokens were recorded or reported)")
    return " · ".join(parts)


def _movements(overalls: list[tuple[str, SliceResult]], fmt: Formatter, only_moved: bool) -> Iterator[str]:
    """Describes each figure's largest change in any suite, since an average over suites would hide it."""
    by_figure: dict[tuple[str, str], list[tuple[str, Movement]]] = {}
    for suite, overall in overalls:
        for key, movement in slice_figures(overall):
            if movement.head is not None and (not only_moved or has_moved(key[0], movement)):
                by_figure.setdefault(key, []).append((suite, movement))
    metrics = [key for key in by_figure if key[0] == "metric"]
    for kind, name in [*metrics[:6], *(key for key in by_figure if key[0] != "metric")]:
        suite, movement = max(by_figure[kind, name], key=lambda pair: abs(pair[1].change or 0))
        if name == "refusals" and not (movement.base or movement.head):
            continue
        text = describe_movement(kind, fmt.prose(one_line(name, 40)), movement)
        matters = abs(movement.change or 0) >= (0.005 if kind == "metric" else 0.1)
        having = [each for _, each in overalls if (kind, name) in dict(slice_figures(each))]
        several = len(having) > 1 and (movement.base is None or matters)
        yield f"{text} in {fmt.name(suite)}" if several else text


def has_moved(kind: str, movement: Movement) -> bool:
    """Whether a figure changed by enough to be read. One with no base counts, unless it is 0."""
    if movement.base is None:
        return movement.mean or bool(movement.head)
    difference = abs((movement.head or 0) - movement.base)
    if kind == "metric":
        return difference > ROUNDING
    if kind == "latency" and difference < _NOTICED_MS:
        return False
    return abs(movement.change or 0) >= min(_NOTICED_SHARE, movement.limit or 1)


def slice_figures(slice_: SliceResult) -> list[tuple[tuple[str, str], Movement]]:
    """Returns a slice's metrics, cost and latency, each as ((kind, name), movement)."""
    found = [(("metric", name), movement) for name, movement in slice_.metrics.items()]
    resources = (("cost", slice_.cost), ("latency", slice_.latency))
    return found + [((kind, kind), movement) for kind, movement in resources if movement]


def describe_movement(kind: str, name: str, movement: Movement) -> str:
    """Describes one figure's change, as in "cost +30%", or its value if there is no base."""
    base, head, change = movement.base, movement.head or 0.0, movement.change
    if kind == "latency":
        if base is None:
            return f"latency {head:,.0f} ms"
        return f"latency {figures.milliseconds(head - base)}" + (
            " (recorded base)" if movement.recorded else ""
        )
    if movement.ties is not None:
        return f"{name}: {preference(movement)}"
    if movement.mean:
        if base is None:
            return f"{name} {figures.score(head)}"
        return f"{name} {figures.scores(base, head)} ({figures.score_change(change)})"
    if kind == "metric":
        if base is None:
            return f"{name} {figures.percent(head)}"
        return f"{name} {figures.difference(head - base if change is None else change)}"
    if base is None or change is None:
        return f"{head:,.0f} tokens per answer" if movement.in_tokens else f"{figures.money(head)} per answer"
    moved = figures.relative(change)
    return f"tokens {moved} (cost unknown)" if movement.in_tokens else f"cost {moved}"
