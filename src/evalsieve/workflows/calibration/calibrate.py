"""`calibrate`: samples the unchanged suites, and says what their noise allows."""

from collections.abc import Iterator

from evalsieve.errors import CaseError
from evalsieve.project.project import Project, Suite
from evalsieve.result.calibration import Calibration, SuiteCalibration
from evalsieve.result.model import Result, Sample
from evalsieve.workflows.estimate import Bill
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, open_session
from evalsieve.workflows.voting import Vote


async def calibrate(
    project: Project, names: tuple[str, ...], runs: int, write: bool, options: Options
) -> Calibration:
    """One run is one sample of each case. The samples stay in the store, where `check` finds them as base's."""
    suites = project.select(names)
    validate(project)
    found = Calibration(project=project.path, runs=runs)
    async with open_session(project, options) as session:
        votes = [Vote(session, suite, runs, suite.cases) for suite in suites]
        if options.dry_run:
            bill = Bill(session)
            for vote in votes:
                vote.add_to(bill)
            found.estimate = bill.estimate()
            return found
        for vote in votes:
            await vote.preflight()
        samples = [await _collect(vote) for vote in votes]
        from evalsieve.workflows.calibration.analysis import analyse

        for suite, seen in zip(suites, samples, strict=True):
            found.suites.append(analyse(session, suite, seen, len(suites)))
            found.notes += _critical_cases(suite, found.suites[-1])
        stamped = session.stamp(Result(verdict="pass"))
    found.calls, found.spend, found.notes = stamped.calls, stamped.spend, found.notes + stamped.notes
    if write:
        from evalsieve.workflows.calibration.floors import write_floors

        write_floors(project, found.suites)
    return found


async def _collect(vote: Vote) -> list[list[Sample]]:
    """A floor from part of a suite would be wrong for all of it, so any error ends the calibration."""
    await vote.collect()
    if vote.error:
        raise vote.error
    results = [result for _, result in vote.votes()]
    if crashed := [result for result in results if result.status == "error"]:
        raise CaseError(
            f"{len(crashed)} of {len(results)} cases of {vote.suite.name} could not run. "
            f"`{crashed[0].id}`: {crashed[0].note}"
        )
    return [result.head.records for result in results]


def _critical_cases(suite: Suite, found: SuiteCalibration) -> Iterator[str]:
    unsteady = {*found.never_pass, *(case.id for case in found.flaky)}
    if critical := [case.id for case in suite.cases if case.critical and case.id in unsteady]:
        yield (
            f"{suite.name}: a critical case that fails its vote fails `run`, whatever the floor. "
            f"These do not always pass: {', '.join(critical)}."
        )
