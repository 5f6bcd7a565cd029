"""A result in one line, and the cases to read first."""

from collections.abc import Iterator
from typing import Literal

from evalsieve.report import figures
from evalsieve.report.inert import one_line
from evalsieve.report.slices import Row, breaches, rows, suite_rows, what_broke
from evalsieve.report.words import PLAIN, Voice
from evalsieve.result.model import (
    NOT_STARTED,
    CaseResult,
    Estimate,
    Movement,
    Result,
    SliceResult,
    SuiteResult,
)

Found = tuple[SuiteResult, CaseResult]


def headline(result: Result, voice: Voice = PLAIN) -> str:
    """The verdict and its main reason. With the default voice, plain text on one line."""
    if result.verdict == "error":
        return _could_not_run(result, voice)
    if result.estimate:
        return _dry_run(result.estimate)
    table = rows(result)
    if result.verdict == "fail":
        return _blocked(result, table, voice)
    return _passed(result, table, voice) + (" (judge skipped)" if result.tier == "fast" else "")


def tone(result: Result) -> Literal["pass", "fail", "error", "estimate"]:
    """The verdict's colour. What was never checked is not green, though it exits 0."""
    if result.verdict != "pass":
        return result.verdict
    if any(suite.status == "unchecked" for suite in result.suites):
        return "error"
    return "estimate" if result.estimate else "pass"


def flipped(result: Result) -> list[Found]:
    """New failures, then fixes. Critical cases come first, then those that block, then the largest moves."""
    return _ranked(result, ("regressed", "fixed"))


def failures_and_fixes(result: Result) -> list[Found]:
    """`flipped`, with the cases that fail where there is nothing to compare with."""
    return _ranked(result, ("regressed", "failed", "fixed"))


def _ranked(result: Result, statuses: tuple[str, ...]) -> list[Found]:
    ranked = []
    for suite in result.suites:
        failing = {part.name for part in suite.slices if part.status == "fail"}
        for case in suite.cases:
            # Editing or removing a case is never an improvement.
            if case.status in statuses and not (case.old_form and case.status == "fixed"):
                before = case.base.passed / max(case.base.samples, 1) if case.base else 1.0
                move = abs(case.head.passed / max(case.head.samples, 1) - before)
                blocks = (case.accepted, suite.status != "fail", failing.isdisjoint(case.tags))
                ranked.append(((case.status == "fixed", not case.critical, *blocks, -move), (suite, case)))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0])]


def _could_not_run(result: Result, voice: Voice) -> str:
    broken = [suite for suite in result.suites if suite.status == "error"]
    causes = [suite for suite in broken if not (suite.error or "").startswith(NOT_STARTED)] or broken
    reasons = [*result.errors, *(suite.error or "no verdict" for suite in causes)]
    first_line = reasons[0].strip().partition("\n")[0] if reasons else "no verdict was reached"
    first_sentence = first_line.partition(". ")[0] or first_line
    which = f" {voice.name(causes[0].name)}" if causes and not result.errors else ""
    return f"Could not run{which}: {voice.prose(one_line(first_sentence, 120))}"


def _dry_run(estimate: Estimate) -> str:
    calls = f"about {figures.count(estimate.calls, 'call')}"
    cost = "cost unknown" if estimate.cost is None else figures.money(estimate.cost)
    most = "" if estimate.most_cost is None else f" ({figures.money(estimate.most_cost)})"
    ceiling = f" if nothing looks worse, and never over {estimate.most_calls:,}{most}"
    return f"Dry run, nothing checked: {calls} ({cost})" + (
        ceiling if estimate.most_calls > estimate.calls else ""
    )


def _blocked(result: Result, table: list[Row], voice: Voice) -> str:
    word = "Blocked" if result.command == "check" else "Failed"
    if found := breaches(table, accepted=False):
        since = f" since {voice.name(result.against)}" if result.against else ""
        return f"{word}: {what_broke(*found[0], voice)}{since}"
    failing = [suite.name for suite in result.suites if suite.status == "fail"]
    return f"{word}: {voice.names(failing, 2) or 'an eval'} did not pass"


def _passed(result: Result, table: list[Row], voice: Voice) -> str:
    if unchecked := [suite.name for suite in result.suites if suite.status == "unchecked"]:
        return (
            f"Not checked: {voice.names(unchecked, 2)} could not run, and an accept entry lets that through"
        )
    if found := breaches(table, accepted=True):
        return f"Passed with an accepted regression: {what_broke(*found[0], voice)}"
    if accepted := [suite.name for suite in result.suites if suite.status == "accepted"]:
        return f"Passed with an accepted regression in {voice.names(accepted, 2)}"
    cases = [case for suite in result.suites for case in suite.cases]
    if result.command == "run":
        passed = sum(case.status == "passed" for case in cases)
        return f"Passed: {passed:,} of {figures.count(len(cases), 'case')}"
    if result.against and (decline := _decline(result, cases, voice)):
        return f"Passed, but {decline} since {voice.name(result.against)}"
    if alone := [suite.name for suite in result.suites if suite.not_compared]:
        were = "was" if len(alone) == 1 else "were"
        return f"Passed, but {voice.names(alone, 2)} {were} not compared with base"
    if close := [row.name for row in table if row.state == "close"]:
        return f"Passed, but {voice.names(close, 2)} {'is' if len(close) == 1 else 'are'} too close to call"
    if worse := sum(case.status == "regressed" for case in cases):
        return f"Passed: {figures.count(worse, 'case')} got worse, within what is allowed"
    if not table and not cases:
        return "Passed: this change affects no eval"
    fixed = sum(case.status == "fixed" and not case.old_form for case in cases)
    return "Passed: no regression found" + (f", {figures.count(fixed, 'case')} fixed" if fixed else "")


def _decline(result: Result, cases: list[CaseResult], voice: Voice) -> str | None:
    """What has got worse since a release, though it does not block."""
    if drifted := sum(case.status == "drifted" for case in cases):
        return f"provider drift has broken {figures.count(drifted, 'case')}"
    for suite in result.suites:
        if (since := suite.since_release) and since.fell:
            then, now = figures.percent(since.then), figures.percent(since.now)
            return f"{voice.name(suite.name)} has fallen from {then} to {now}"
    return None


def summary_line(result: Result, voice: Voice) -> str:
    """How much the change reached, and how metrics, cost and latency moved."""
    counted = [
        row
        for suite in result.suites
        for row in suite_rows(suite)
        if row.kind == ("tag" if suite.slices else "suite")
    ]
    wholes = [(suite.name, suite.overall) for suite in result.suites if suite.overall]
    parts = list(_movements(wholes, voice))
    if result.command == "check" and any(part.head is not None for _, part in wholes):
        reached = sum(row.reached for row in counted)
        parts.insert(0, f"{reached:,} of {figures.count(len(counted), 'slice')} affected")
    return " · ".join(parts)


def _movements(wholes: list[tuple[str, SliceResult]], voice: Voice) -> Iterator[str]:
    """Of each figure, the largest move: an average over suites would hide it."""
    by_figure: dict[tuple[str, str], list[tuple[str, Movement]]] = {}
    for suite, whole in wholes:
        for key, movement in figures_of(whole):
            if movement.head is not None:
                by_figure.setdefault(key, []).append((suite, movement))
    metrics = [key for key in by_figure if key[0] == "metric"]
    for kind, name in [*metrics[:6], *(key for key in by_figure if key[0] != "metric")]:
        suite, movement = max(by_figure[kind, name], key=lambda pair: abs(pair[1].change or 0))
        if name == "refusals" and not (movement.base or movement.head):
            continue
        text = movement_in_words(kind, voice.prose(one_line(name, 40)), movement)
        matters = abs(movement.change or 0) >= (0.005 if kind == "metric" else 0.1)
        several = len(by_figure[kind, name]) > 1 and (movement.base is None or matters)
        yield f"{text} in {voice.name(suite)}" if several else text


def figures_of(part: SliceResult) -> list[tuple[tuple[str, str], Movement]]:
    """Each of a slice's figures, by its kind and its name."""
    found = [(("metric", name), movement) for name, movement in part.metrics.items()]
    resources = (("cost", part.cost), ("latency", part.latency))
    return found + [((kind, kind), movement) for kind, movement in resources if movement]


def movement_in_words(kind: str, name: str, movement: Movement) -> str:
    base, head, change = movement.base, movement.head or 0.0, movement.change
    if kind == "latency":
        if base is None:
            return f"latency {head:,.0f} ms"
        return f"latency {figures.milliseconds(head - base)}" + (
            " (recorded base)" if movement.recorded else ""
        )
    if kind == "metric":
        if base is None:
            return f"{name} {figures.percent(head)}"
        return f"{name} {figures.difference(head - base if change is None else change)}"
    if base is None or change is None:
        return f"{head:,.0f} tokens per answer" if movement.in_tokens else f"{figures.money(head)} per answer"
    moved = figures.relative(change)
    return f"tokens {moved} (cost unknown)" if movement.in_tokens else f"cost {moved}"
