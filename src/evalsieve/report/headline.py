"""The headline: the verdict and its main reason, on one line."""

from typing import Literal

from evalsieve.report import figures
from evalsieve.report.breaches import describe_breach, list_breaches
from evalsieve.report.dry_run import describe_estimate
from evalsieve.report.formatter import PLAIN, Formatter
from evalsieve.report.ruled_out import past_limit, ruled_out
from evalsieve.report.sanitize import one_line
from evalsieve.report.slices import Row, rows
from evalsieve.result.model import (
    CaseResult,
    Caveat,
    Result,
)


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
        if case.base.mostly_fails and case.head.mostly_fails
    ]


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
    if found := list_breaches(table, accepted=False):
        since = f" since {fmt.name(result.against)}" if result.against else ""
        return f"{word}: {describe_breach(*found[0], fmt)}{since}"
    failing = [suite.name for suite in result.suites if suite.status == "fail"]
    return f"{word}: {fmt.names(failing, 2) or 'an eval'} did not pass"


def _passed(result: Result, table: list[Row], fmt: Formatter) -> str:
    if unchecked := [suite.name for suite in result.suites if suite.status == "unchecked"]:
        return f"Not checked: {fmt.names(unchecked, 2)} could not run, and an accept entry lets that through"
    if found := list_breaches(table, accepted=True):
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
    fixes = f", {figures.count(fixed, 'case')} fixed" if fixed else ""
    return f"Passed: no regression found{fixes}{ruled_out(table, fmt)}"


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
