"""What the reader should know before making the edit."""

from collections.abc import Iterator

from evalsieve.commands.compare.standings import breaches_in_words
from evalsieve.report.figures import in_points, relative
from evalsieve.report.formatter import listed
from evalsieve.result.model import SuiteResult
from evalsieve.sampling.compare.run import ContestRun
from evalsieve.stats.compare.selection import CURRENT
from evalsieve.stats.resources import is_over


def trade_offs(run: ContestRun, choice: int) -> Iterator[str]:
    """Two tied candidates may each lose a slice to the other, and then no choice is free."""
    race, candidates = run.selection.race, run.contest.candidates
    for rival in run.board.candidates:
        if (rival, choice) in run.checks or not race.is_tied(choice, rival):
            continue
        if losses := race.losses(choice, rival):
            rule, drop = max(losses, key=lambda loss: loss[1])
            where = " in ".join(f"`{part}`" for part in (rule.name, rule.tag) if part) or "the pass rate"
            yield (
                f"`{candidates[choice].name}` is {in_points(drop)} behind `{candidates[rival].name}` on {where}, "
                "although they are tied overall."
            )


def resource_warnings(run: ContestRun, choice: int) -> Iterator[str]:
    """Cost and latency are no part of "as good", but `check` limits how far an edit may raise them."""
    board, limits, name = run.board, run.contest.suite.thresholds(), run.contest.candidates[choice].name
    is_priced = None not in (board.cost(CURRENT), board.cost(choice))
    spending = ("cost", board.cost) if is_priced else ("token use", board.tokens)
    resources = (
        ("cost", *spending, limits.max_cost_increase),
        ("latency", "latency", board.latency_ms, limits.max_latency_increase),
    )
    for kind, noun, measure, limit in resources:
        before, after = measure(CURRENT), measure(choice)
        if before and after and limit is not None and is_over(kind, before, after, limit):
            yield (
                f"`{name}` raises {noun} by {relative(after / before - 1)[1:]}, and `check` allows "
                f"{relative(limit)[1:]}. To take it, add an `accept` entry with `metric: {kind}`."
            )


def floor_warning(name: str, vote: SuiteResult) -> str:
    """For a current configuration that could not run, as when its model is already retired."""
    text = (
        f"The current configuration could not run, so nothing shows what a move to `{name}` loses. "
        "With no base, `check` holds it to the floors and the critical cases"
    )
    if vote.error:
        return f"{text}, and may not be able to decide: {vote.error.splitlines()[0]}"
    if breaches := breaches_in_words(vote):
        return f"{text}, and on these samples it would block: {listed(breaches[:5], len(breaches))}."
    return f"{text}, which it meets on these samples."
