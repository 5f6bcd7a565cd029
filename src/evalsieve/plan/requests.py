"""Puts a case to base and to head, and tells whether the change can have moved its answer."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.digest import digest
from evalsieve.plan.context import PlanContext
from evalsieve.plan.model import Request, RequestPair, Variant
from evalsieve.plan.snapshot import SavedCase, SavedSuite, question_digest
from evalsieve.project.cases import Case, with_default_vars

_HOW_CODE_RUNS = ("python", "command", "http", "setup", "interpreter", "env", "record")


class CommitRequests:
    """Base is a commit. A case whose two requests are identical need not run."""

    def __init__(
        self,
        context: PlanContext,
        base: Variant,
        head: Variant,
        changed: frozenset[str],
        cases: Sequence[Case],
    ) -> None:
        self._context, self._base, self._head, self._changed = context, base, head, changed
        config = head.suite.config
        self.untraceable = not (config.prompt or config.python or config.uses)  # so every case runs
        is_code = not config.prompt
        # A changed file that the target reads, though static analysis does not show it.
        self.opened = self._find_opened(cases) if is_code and base.suite.config.python and changed else None
        self._unreached = is_code and self._is_unreached()

    def pair(self, on_base: Case, on_head: Case) -> RequestPair:
        base, head = self._base.request(on_base), self._head.request(on_head)
        return RequestPair(base, head, (self._unreached or base.key == head.key) and self.opened is None)

    def saved_case(self, case: Case) -> None:
        return None

    def _is_unreached(self) -> bool:
        """Keys can differ even so: a service has a URL for each side, and pyproject.toml holds other settings."""
        from evalsieve.impact.reach import environment_changed

        base, head = self._base.suite, self._head.suite
        differently_run = any(
            getattr(base.config, key) != getattr(head.config, key) for key in _HOW_CODE_RUNS
        )
        if differently_run or base.project.folder != head.project.folder:
            return False
        before, now = (
            self._context.targets.analysis(base.project),
            self._context.targets.analysis(head.project),
        )
        walks = (before.target_walk(base), now.target_walk(head))
        if any(walk.unknown or self._changed.intersection(walk.came_from) for walk in walks):
            return False
        return not environment_changed(before, now, head)

    def _find_opened(self, cases: Sequence[Case]) -> str | None:
        """One case's read counts for all, since another sample of any case might take the same path."""
        for case in cases:
            names = (v for v in (case.input, *case.vars.values()) if isinstance(v, str) and len(v) < 500)
            if named := self._changed.intersection(map(self._head.suite.project.locate, names)):
                return min(named)
            for answer in self._context.earlier_answers(self._base.request(case)):
                if not self._head.target.accepts(answer):
                    return min(self._changed.intersection(answer.reads) or answer.reads)
        return None


class SnapshotRequests:
    """Base is a snapshot. Every case runs, since the provider may have changed where the repository has not."""

    untraceable, opened = True, None

    def __init__(self, release: Variant | None, head: Variant, saved: SavedSuite, snapshot_id: bytes) -> None:
        """`release` gave the saved answers; it is None if it cannot run again."""
        self._release, self._head, self._saved, self._id = release, head, saved, snapshot_id
        self._by_id = {case.id: case for case in saved.cases}
        self._by_question = {case.question: case for case in saved.cases}
        self._spent: set[str] = set()

    def pair(self, on_base: Case, on_head: Case) -> RequestPair:
        saved = self.saved_case(on_head)
        answers = [sample.answer for sample in saved.samples] if saved else []
        head = self._head.request(on_head)
        # Keys of their own, since head's usual stored answers may be the very ones that were saved.
        head = replace(head, key=digest((self._id, "head"), head.key))
        if self._release:
            if not saved and self._release.suite.config.prompt and (namesake := self._by_id.get(on_base.id)):
                on_base = with_default_vars(on_base, namesake.vars)
            base = self._release.request(on_base)
            return RequestPair(replace(base, key=digest(self._id, base.key), saved=answers), head, False)
        question = question_digest(on_head)
        key = digest((self._id, self._saved.name), question)
        base = Request(self._head, on_base, key, "The snapshot has no answer to this input.", answers[:1])
        spare = [] if question in self._spent else answers[1:]  # used twice, they would count twice as proof
        self._spent.add(question)
        return RequestPair(base, head, False, spare)

    def saved_case(self, case: Case) -> SavedCase | None:
        """The saved case that asked the same thing, under whatever name."""
        question, namesake = question_digest(case), self._by_id.get(case.id)
        return namesake if namesake and namesake.question == question else self._by_question.get(question)
