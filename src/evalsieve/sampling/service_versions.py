"""Asks each side's service which version it runs, before any stored answer of it is trusted."""

from contextlib import closing, suppress

from evalsieve.errors import CaseError, EvalsieveError
from evalsieve.plan.model import Compared, Request, SuitePlan, Uncompared, Variant
from evalsieve.project.config import Service
from evalsieve.project.git import commit_of
from evalsieve.project.project import Suite
from evalsieve.project.revision import STATE_FOLDER, Commit, Revision
from evalsieve.result.model import Caveat
from evalsieve.sampling.session import Session

_UNVERSIONED = Caveat(
    "may not have been deployed yet",
    "Its replies do not name their commit. Send it in a header, and add that under http, as in version: X-Release.",
)


async def ask_versions(session: Session, plan: SuitePlan) -> bool:
    """Sends a case to each service that has a `version` header, and returns whether there was any.

    Raises if head turns out to be still the deployment that base is.
    """
    requests = [request for request in _requests(plan) if _names_version(request.variant.suite)]
    for request in requests:
        if request.error is None and not _version_of(request.variant):
            with suppress(CaseError):  # the case will report it; the next may bring the version
                await session.sampler.draw(request, insist=False)
    if isinstance(plan, Compared) and not plan.against_snapshot:
        version = _version_of(plan.head)
        if version and version == _version_of(plan.base) and (paths := _changed_sources(session, plan)):
            raise _not_deployed(plan, f"base and head both run version {version}", paths[0])
        if version:
            deployment_caveats(session, plan)
    return bool(requests)


def deployment_caveats(session: Session, plan: SuitePlan) -> list[Caveat]:
    """Returns the doubt about a service whose replies do not show that head is deployed.

    Raises if they name a commit of the repository that lacks some of the change.
    """
    if not isinstance(plan, Compared) or plan.against_snapshot or not plan.head.suite.config.http:
        return []
    from evalsieve.impact.inert import is_inert

    suite = plan.head.suite
    head = suite.project.revision
    paths = [path for path in _changed_sources(session, plan) if suite.config.uses or not is_inert(path)]
    named = {commit_of(head.root, each) for each in getattr(plan.head.target, "commits", ())}
    if not paths or (commit_of(head.root, "HEAD^2") or "") in named:  # in CI, head is that commit's merge
        return []
    lacking = {commit: _first_difference(commit, head, paths) for commit in sorted(filter(None, named))}
    if None in lacking.values():
        return []
    # A service that runs from the working tree names its last commit, whatever has been edited since.
    if lacking and head.commit not in lacking:
        commit, path = next(iter(lacking.items()))
        raise _not_deployed(plan, f"head's service runs commit {commit[:7]}", str(path))
    return [] if _names_version(suite) else [_UNVERSIONED]


def _first_difference(commit: str, head: Revision, paths: list[str]) -> str | None:
    with closing(Commit(head.root, commit)) as deployed:
        return next((path for path in paths if deployed.digest(path) != head.digest(path)), None)


def _not_deployed(plan: Compared, evidence: str, path: str) -> EvalsieveError:
    suite = plan.head.suite
    otherwise = "" if suite.config.uses else " If it is no part of the service, add `uses: [its folders]`."
    return EvalsieveError(
        f"{suite.where}.http: {evidence}, so the change to {path} is not deployed yet. "
        f"Rerun when head's deployment is ready.{otherwise}"
    )


def reported_versions(plan: SuitePlan) -> list[tuple[str, str]]:
    """Each side whose service has named its version, with that version."""
    sides = [plan.base] if isinstance(plan, Compared) else []
    sides += [plan.head] if isinstance(plan, Compared | Uncompared) else []
    return [(side.name, version) for side in sides if (version := _version_of(side))]


def _requests(plan: SuitePlan) -> list[Request]:
    """The requests that the plan will send. Held-out ones are left out, since an error may quote them."""
    if isinstance(plan, Uncompared) and plan.head.suite.config.http:
        return [case.request for case in plan.cases if not case.held_out]
    if isinstance(plan, Compared) and plan.head.suite.config.http:
        pairs = [version.requests for case in plan.cases if not case.held_out for version in case.versions]
        return [pair.head for pair in pairs] + [pair.base for pair in pairs if not pair.identical]
    return []


def _names_version(suite: Suite) -> bool:
    return isinstance(suite.config.http, Service) and suite.config.http.version is not None


def _version_of(variant: Variant) -> str:
    if not _names_version(variant.suite):
        return ""
    from evalsieve.targets.code.service import ServiceTarget

    return variant.target.version if isinstance(variant.target, ServiceTarget) else ""


def _changed_sources(session: Session, plan: Compared) -> list[str]:
    """The changed files that the service may be built from: those that `uses` leads to, or any but the evals' own."""
    suites = (plan.base.suite, plan.head.suite)
    base, head = (suite.project.revision for suite in suites)
    if plan.head.suite.config.uses:
        used = [suite for suite in suites if suite.config.uses]
        paths = {p for s in used for p in session.targets.analysis(s.project).target_dependencies(s).files}
    else:
        from evalsieve.impact.inert import is_about_the_repository

        paths = {path for path in (*base.files, *head.files) if not is_about_the_repository(path)}
        paths = {path for path in paths if not path.startswith(f"{STATE_FOLDER}/")}
    for project in (suite.project for suite in suites):
        paths.discard(project.path)
        for suite in project.suites.values():
            with suppress(EvalsieveError):  # base's cases may be missing
                paths -= {*suite.case_files, *suite.holdout_files}
                paths.difference_update(suite.attached_files)
    return [path for path in sorted(paths) if base.digest(path) != head.digest(path)]
