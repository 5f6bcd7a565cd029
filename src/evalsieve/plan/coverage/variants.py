"""A suite without some of its instructions: built in memory, on demand."""

from evalsieve.errors import InputError
from evalsieve.plan.context import PlanContext
from evalsieve.plan.coverage.instructions import SuiteText
from evalsieve.plan.model import Request, Variant
from evalsieve.plan.variants import keyed_apart, runs_code
from evalsieve.project.cases import Case
from evalsieve.project.patched import Patched
from evalsieve.project.project import Project
from evalsieve.stats.coverage.model import Lines

_LIVE_VARIANTS = 4  # one of code has a copy of the repository, and its workers


class Removals:
    def __init__(self, context: PlanContext, text: SuiteText) -> None:
        self._context, self.text = context, text
        self.whole = context.variant("head", text.suite)
        self._built: dict[Lines, tuple[Project, Variant | InputError]] = {}  # in the order of their last use

    def request(self, case: Case, removed: Lines) -> Request:
        """The request as `check` would make it, if this were head. Its `error` is set if it does not render."""
        if not removed:
            return self.whole.request(case)
        built = self._built.pop(removed) if removed in self._built else self._build(removed)
        self._built[removed], variant = built, built[1]
        return (
            variant.request(case)
            if isinstance(variant, Variant)
            else Request(self.whole, case, b"", str(variant))
        )

    def is_unchanged(self, request: Request, case: Case) -> bool:
        """Whether the case sends the same as with the whole prompt. For code, only a run could tell."""
        return bool(self.text.suite.config.prompt) and request.key == self.whole.request(case).key

    def with_own_key(self, request: Request) -> Request:
        """No variant's sample may count in a verdict: a line is deleted because of these very samples."""
        edited = self.text.sources if runs_code(request.variant.suite) else None
        return keyed_apart(request, "coverage", edited)

    async def release(self, keep: int = _LIVE_VARIANTS) -> None:
        """Ends the workers of all but the variants that were used last."""
        for removed in list(self._built)[: max(len(self._built) - keep, 0)]:
            await self._context.targets.release(self._built.pop(removed)[0])

    def _build(self, removed: Lines) -> tuple[Project, Variant | InputError]:
        head = self.text.suite
        revision = Patched(head.project.revision, self.text.contents(removed))
        project = Project(revision, head.project.path, head.project.config)
        suite = project.suites[head.name]
        try:
            self._context.targets.pair_variant(suite, head, False)
            return project, self._context.variant("variant", suite)
        except InputError as error:
            return project, error
