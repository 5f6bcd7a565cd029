"""`calibrate`: samples the unchanged suites, and says what their noise allows."""

from evalsieve.commands.evaluate import sample_in_full
from evalsieve.errors import InputError
from evalsieve.plan.uncompared import plan_run
from evalsieve.project.cases import graded_alone
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.result.calibration import Calibration
from evalsieve.sampling.estimate import estimate
from evalsieve.sampling.session import Options, open_session

_NO_PAIRWISE = "A `pairwise` check needs a base, and has no floor to calibrate."


async def calibrate(
    project: Project, names: tuple[str, ...], runs: int, write: bool, options: Options
) -> Calibration:
    """One run is one sample of each case. The samples stay in the store, where `check` finds them as base's."""
    suites = project.select(names)
    validate_project(project)
    async with open_session(project, options) as session:
        cases = {s.name: [graded_alone(case) for case in s.cases if not case.only_compares] for s in suites}
        if not any(cases.values()):
            raise InputError(f"Nothing was calibrated. {_NO_PAIRWISE}")
        if any(suite.pairwise_sizes for suite in suites):
            session.note(f"{_NO_PAIRWISE} The figures and costs leave those checks out.")
        plans = [
            plan_run(session.planning, s, lambda _: runs, cases=cases[s.name])
            for s in suites
            if cases[s.name]
        ]
        if options.dry_run:
            return Calibration(
                verdict="pass", project=project.path, runs=runs, estimate=estimate(session, plans)
            )
        results = await sample_in_full(session, plans, "Nothing was calibrated")
        from evalsieve.commands.calibrate.analysis import analyse

        found = [
            analyse(session, plan, [case.head.records for case in result.cases], len(plans))
            for plan, result in zip(plans, results, strict=True)
        ]
        notes, calls, spend = session.notes(), session.budget.calls(), session.budget.spend()
    if write:
        from evalsieve.commands.calibrate.write_floors import write_floors

        write_floors(project, found)
    return Calibration(
        verdict="pass", project=project.path, runs=runs, suites=found, notes=notes, calls=calls, spend=spend
    )
