"""Whether a suite's target is the same on both sides, and whether the two can be compared at all."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.sampling.sampler import Request
from evalsieve.workflows.compare.matching import Pairing
from evalsieve.workflows.revisions import Revisions
from evalsieve.workflows.session import Session

_HOW_CODE_RUNS = ("python", "command", "http", "setup", "interpreter", "env", "record")


def why_not_comparable(session: Session, revisions: Revisions, pairing: Pairing) -> str | None:
    base = pairing.base
    if revisions.base_error:
        return f"base's config is not valid. {revisions.base_error}"
    if base.config.prompt and not base.project.revision.exists(
        prompt := base.project.locate(base.config.prompt)
    ):
        return f"{prompt} does not exist on base."
    try:
        session.target(base)
    except InputError as error:
        return f"base cannot run. {error}"
    return None


def why_environments_differ(session: Session, pairing: Pairing) -> str | None:
    base, head = pairing.base, pairing.head
    if (base.config.python or base.config.command) and not base.config.setup:
        from evalsieve.impact.reach import environment_changed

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
        self._unreached = False
        if head.config.prompt:
            return
        self.always_runs = not head.config.python and not head.config.uses
        if base.config.python and revisions.changed:
            known = [case for case in cases if case]
            self.opened = _opened_and_changed(session, pairing, known, revisions.changed)
        self._unreached = _is_unreached(session, pairing, revisions.changed)

    def identical(self, base: Request, head: Request) -> bool:
        return (self._unreached or base.key == head.key) and self.opened is None


def _is_unreached(session: Session, pairing: Pairing, changed: set[str]) -> bool:
    """Keys can differ even so: a service has a URL for each side, and pyproject.toml holds other tools' settings."""
    from evalsieve.impact.reach import environment_changed

    suites = (pairing.base, pairing.head)
    before, after = ([getattr(suite.config, key) for key in _HOW_CODE_RUNS] for suite in suites)
    if before != after or pairing.base.project.folder != pairing.head.project.folder:
        return False
    base, head = (session.analysis(suite.project) for suite in suites)
    walks = (base.target_walk(pairing.base), head.target_walk(pairing.head))
    if any(walk.unknown or changed.intersection(walk.came_from) for walk in walks):
        return False
    return not environment_changed(base, head, pairing.head)


def _opened_and_changed(
    session: Session, pairing: Pairing, cases: Sequence[Case], changed: set[str]
) -> str | None:
    """One case's read counts for all, since another sample of any case might take the same path."""
    base, head = session.target(pairing.base), session.target(pairing.head)
    for case in cases:
        for value in (case.input, *case.vars.values()):  # whatever reads it, analysis cannot see this name
            if (
                isinstance(value, str)
                and len(value) < 500
                and (path := pairing.head.project.locate(value)) in changed
            ):
                return path
        for answer in session.sampler.stored(Request(base, case), even_if_fresh=True):
            if not head.accepts(answer):
                return min(changed.intersection(answer.reads) or answer.reads)
    return None
