"""Plans the candidates, races them, and says which to take."""

import yaml
from msgspec.structs import replace

from evalsieve.commands.compare.answers import compared_answers
from evalsieve.commands.compare.cautions import floor_warning, resource_warnings, trade_offs
from evalsieve.commands.compare.standings import standings, unraced
from evalsieve.errors import EvalsieveError
from evalsieve.plan.compare.candidates import Choices, candidates_for
from evalsieve.plan.compare.contest import Contest
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.result.comparison import Comparison, ConfigEdit
from evalsieve.sampling.compare.estimate import estimate_contest
from evalsieve.sampling.compare.run import ContestRun, preflight
from evalsieve.sampling.session import Options, Session, open_session
from evalsieve.stats.compare.selection import CURRENT


async def compare(project: Project, name: str, choices: Choices, options: Options) -> Comparison:
    (suite,) = project.select((name,))
    validate_project(project)
    candidates = candidates_for(suite, choices)
    # With a base, code is kept from sharing files between the sides, as in `check`.
    async with open_session(project, options, base=project) as session:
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
        if CURRENT in run.board.candidates:
            found.notes += resource_warnings(run, choice)
        else:
            found.notes.append(floor_warning(candidate.name, await run.vote(choice)))
    if choice is not None:
        found.notes += trade_offs(run, choice)


def _gains_nothing(run: ContestRun, choice: int) -> bool:
    """Whether the current configuration is tied with it, and it either loses a slice or saves nothing known."""
    board, selection = run.board, run.selection
    if CURRENT not in board.candidates or not selection.race.is_tied(choice, CURRENT):
        return False
    is_ahead = board.gap(choice, CURRENT).mean > 0
    before, after = board.cost(CURRENT), board.cost(choice)
    saves = before is not None and after is not None and after < before
    return selection.verdicts.get((CURRENT, choice), "pass") != "pass" or not (is_ahead or saves)
