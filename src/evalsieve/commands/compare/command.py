"""Plans the candidates, races them, and says which to take."""

from collections.abc import Iterator

import yaml
from msgspec.structs import replace

from evalsieve.commands.compare.answers import compared_answers
from evalsieve.commands.compare.standings import standings, unraced
from evalsieve.errors import EvalsieveError
from evalsieve.plan.compare.candidates import Choices, candidates_for
from evalsieve.plan.compare.contest import Contest
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.report.figures import in_points, relative
from evalsieve.result.comparison import Comparison, ConfigEdit
from evalsieve.sampling.compare.estimate import estimate_contest
from evalsieve.sampling.compare.run import ContestRun, preflight
from evalsieve.sampling.session import Options, Session, open_session
from evalsieve.stats.compare.selection import CURRENT
from evalsieve.stats.resources import is_over


async def compare(project: Project, name: str, choices: Choices, options: Options) -> Comparison:
    (suite,) = project.select((name,))
    validate_project(project)
    candidates = candidates_for(suite, choices)
    async with open_session(project, options) as session:
        for candidate in candidates:
            session.redact.learn(candidate.settings.get("env", {}))
        names = _distinct([session.redact.error(candidate.name) for candidate in candidates])
        named = [replace(each, name=name) for each, name in zip(candidates, names, strict=True)]
        contest = Contest(session.planning, suite, named)
        found = Comparison(suite=suite.name, size=len(contest.cases))
        if options.dry_run:
            found.estimate = estimate_contest(session, contest)
            found.candidates = [unraced(contest, each) for each in range(len(candidates))]
        else:
            await preflight(session, contest)
            await _race(session, ContestRun(session, contest), found)
        found.notes += session.notes()
        return replace(found, calls=session.budget.calls(), spend=session.budget.spend())


def _distinct(names: list[str]) -> list[str]:
    """Two names may differ only in a secret, which is hidden."""
    return [f"{name} ({at})" if name in names[:at] else name for at, name in enumerate(names)]


async def _race(session: Session, run: ContestRun, found: Comparison) -> None:
    try:
        await run.run()
    except EvalsieveError as error:
        found.errors.append(str(error))
    contest, best, cheapest = run.contest, run.selection.best, run.selection.cheapest
    found.measure = "win rate" if contest.is_pairwise else "mean score" if run.drawn.means else "pass rate"
    found.margin = run.selection.margin
    found.candidates, found.undecided = standings(run, is_finished=not found.errors)
    found.best, found.cheapest_as_good = (
        None if each is None else contest.candidates[each].name for each in (best, cheapest)
    )
    found.cases = compared_answers(run)
    choice = best if cheapest is None else cheapest
    if choice is not None and choice != CURRENT and not found.errors and not _gains_nothing(run, choice):
        candidate = contest.candidates[choice]
        text = yaml.safe_dump(candidate.edit(contest.suite), sort_keys=False, allow_unicode=True)
        found.edit = ConfigEdit(candidate.name, contest.suite.project.path, session.redact.error(text))
        found.notes += _resource_warnings(run, choice)
    if choice is not None:
        found.notes += _trade_offs(run, choice)


def _gains_nothing(run: ContestRun, choice: int) -> bool:
    """Whether the current configuration is tied with it, and it either loses a slice or saves nothing known."""
    board, selection = run.board, run.selection
    if CURRENT not in board.candidates or not selection.race.is_tied(choice, CURRENT):
        return False
    is_ahead = board.gap(choice, CURRENT).mean > 0
    before, after = board.cost(CURRENT), board.cost(choice)
    saves = before is not None and after is not None and after < before
    return selection.verdicts.get((CURRENT, choice), "pass") != "pass" or not (is_ahead or saves)


def _trade_offs(run: ContestRun, choice: int) -> Iterator[str]:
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


def _resource_warnings(run: ContestRun, choice: int) -> Iterator[str]:
    """Cost and latency are no part of "as good", but `check` limits how far an edit may raise them."""
    board, limits, name = run.board, run.contest.suite.thresholds(), run.contest.candidates[choice].name
    resources = (
        ("cost", board.cost, limits.max_cost_increase),
        ("latency", board.latency_ms, limits.max_latency_increase),
    )
    for kind, measure, limit in resources if CURRENT in board.candidates else ():
        before, after = measure(CURRENT), measure(choice)
        if before and after and limit is not None and is_over(kind, before, after, limit):
            yield (
                f"`{name}` raises {kind} by {relative(after / before - 1)[1:]}, and `check` allows "
                f"{relative(limit)[1:]}. To take it, add an `accept` entry with `metric: {kind}`."
            )
