"""`check`: plan, screen, confirm, report."""

from evalsieve.project.project import Project
from evalsieve.result.model import Result, SuiteResult
from evalsieve.workflows.compare.accepts import Accepts, added_entries
from evalsieve.workflows.compare.deciding import add_verdict, decide
from evalsieve.workflows.compare.forecast import forecast
from evalsieve.workflows.compare.matching import pair_suites
from evalsieve.workflows.compare.planning import plan_suite
from evalsieve.workflows.revisions import open_comparison
from evalsieve.workflows.run import validate
from evalsieve.workflows.session import Options, open_session


async def check(project: Project, ref: str | None, everything: bool, options: Options) -> Result:
    validate(project)
    with open_comparison(project, ref) as revisions:
        async with open_session(project, options, revisions.base) as session:
            pairings = pair_suites(revisions)
            entries = added_entries(revisions, pairings)
            plans = [
                plan_suite(
                    session,
                    revisions,
                    pairing,
                    Accepts([e for e in entries if e.suite == pairing.head.name]),
                    everything,
                )
                for pairing in pairings
            ]
            result = Result(verdict="pass", base=revisions.base_revision.commit, accepted=entries)
            if any(side and side.config.gate.review == "required" for side in (revisions.base, project)):
                result.review = "required"
            if options.dry_run:
                result.estimate = forecast(session, plans)
                result.suites = [SuiteResult(plan.name, plan.affected, edits=plan.edits) for plan in plans]
            else:
                shares = await decide(session, plans)
                result.suites = [share.outline for share in shares]
            if any(plan.affected for plan in plans):
                from evalsieve.workflows.compare.blast_radius import add_blast_radius

                add_blast_radius(session, revisions, plans, result)
            return session.stamp(
                result if options.dry_run else add_verdict(session, result, shares, everything)
            )
