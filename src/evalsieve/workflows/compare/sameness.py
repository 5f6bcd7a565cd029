"""Whether a suite's target is the same on both sides, and whether the two can be compared at all."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.git import GitError
from evalsieve.sampling.sampler import Request
from evalsieve.workflows.compare.matching import Pairing
from evalsieve.workflows.revisions import Revisions
from evalsieve.workflows.session import Session


def why_not_comparable(session: Session, revisions: Revisions, pairing: Pairing) -> str | None:
    base, head = pairing.base, pairing.head
    if revisions.base_error:
        return f"base's config is not valid. {revisions.base_error}"
    if base.config.prompt and not base.project.revision.exists(
        prompt := base.project.locate(base.config.prompt)
    ):
        return f"{prompt} does not exist on base."
    try:
        session.target(base)
    except GitError:
        raise
    except InputError as error:
        return f"base cannot run. {error}"
    if (base.config.python or base.config.command) and not (base.config.setup or head.config.setup):
        from evalsieve.impact.analysis import environment_changed

        if files := environment_changed(session.analysis(base.project), session.analysis(head.project), head):
            return f"{files[0]} changed, and the suite has no `setup:` command to build base's environment."
    return None


class Sameness:
    def __init__(
        self, session: Session, revisions: Revisions, pairing: Pairing, cases: Sequence[Case | None]
    ) -> None:
        base, head = pairing.base, pairing.head
        self.always_runs = False
        self.opened: str | None = None  # a changed file that only a run showed the target to read
        self._same_service: bool | None = None
        if head.config.prompt:
            return
        found = [session.analysis(suite.project).target_dependencies(suite) for suite in (base, head)]
        self.always_runs = bool(found[1].unknown) and not head.config.python
        if head.config.http:  # each side has its own URL, so keys never agree
            reached = any(side.unknown or side.files & revisions.changed for side in found)
            self._same_service = not reached and base.config.http == head.config.http
        elif base.config.python and revisions.changed:
            self.opened = _opened_and_changed(
                session, pairing, [case for case in cases if case], revisions.changed
            )

    def identical(self, base: Request, head: Request) -> bool:
        if self._same_service is not None:
            return self._same_service
        return base.key == head.key and self.opened is None


def _opened_and_changed(
    session: Session, pairing: Pairing, cases: Sequence[Case], changed: set[str]
) -> str | None:
    """One case's read counts for all, since another sample of any case might take the same path."""
    base, head = session.target(pairing.base), session.target(pairing.head)
    for case in cases:
        for answer in session.sampler.stored(Request(base, case), even_if_fresh=True):
            if not head.accepts(answer):
                return min(changed.intersection(answer.reads) or answer.reads)
    return None
