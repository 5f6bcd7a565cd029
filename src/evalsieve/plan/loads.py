"""What a suite's code was seen to load: by its stored answers, and by a trace where those do not tell."""

from collections.abc import Sequence

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import Request, Variant
from evalsieve.project.cases import Case
from evalsieve.targets.code.digests import INSTALLED
from evalsieve.targets.code.rehearsal import Loaded
from evalsieve.targets.code.support import SupportFunction
from evalsieve.targets.code.target import CodeTarget


class StoredLoads:
    """The answers that are stored for a suite's cases, on either side."""

    def __init__(self, context: PlanContext, match: SuiteMatch, cases: Sequence[Case]) -> None:
        self._base, self.head = context.variant("base", match.base), context.variant("head", match.head)
        self.reads: dict[str, str | None] = {}
        self.packages: set[str] = set()
        self.untraced: list[Case] = []  # the cases that have no answer with a trace
        self.is_agent = False
        self._of_base: list[list[Answer]] = []  # each case's, even outdated ones
        for case in cases:
            requests = self._base.request(case), self.head.request(case)
            stored = [list(context.stored_answers(request)) for request in requests]
            self._of_base.append(stored[0])
            self._add(case, [a for each in zip(requests, stored, strict=True) for a in _holding(*each)])

    def imported_by_base(self) -> set[str] | None:
        """The packages that base's answers loaded, even with other versions installed. None if there may be more."""
        target, found = self._base.target, set[str]()
        assert isinstance(target, CodeTarget)
        for stored in self._of_base:
            answers = [
                answer
                for answer in stored
                if target.still_holds({k: v for k, v in answer.reads.items() if not k.startswith(INSTALLED)})
            ]
            if not answers or any(a.packages is None or (a.steps or 0) > 1 for a in answers):
                return None
            found.update(*(answer.packages or () for answer in answers))
        return found

    def _add(self, case: Case, answers: list[Answer]) -> None:
        for answer in answers:
            self.reads |= answer.reads
            self.packages.update(answer.packages or ())
            self.is_agent |= (answer.steps or 0) > 1
        if all(answer.packages is None for answer in answers):
            self.untraced.append(case)


async def target_loads(
    context: PlanContext, match: SuiteMatch, cases: Sequence[Case], afresh: bool
) -> Loaded:
    """With `afresh`, every case is traced anew, for its packages and variables."""
    stored = StoredLoads(context, match, cases)
    unseen = cases if afresh else stored.untraced
    loaded = await context.trace(stored.head, unseen, afresh) if unseen else Loaded()
    if afresh and (imported := stored.imported_by_base()) is not None:
        loaded = replace(loaded, deferred_packages=imported)
    # An agent's next run may take another path, and read what these did not.
    return replace(
        loaded, reads=stored.reads | loaded.reads, complete=loaded.complete and not stored.is_agent
    )


async def function_loads(
    context: PlanContext, match: SuiteMatch, function: SupportFunction, cases: Sequence[Case], afresh: bool
) -> Loaded:
    """What importing it loads. Stored answers add what a tool function has loaded in its calls."""
    loaded = await context.trace(Variant("head", match.head, function), cases[:1], afresh)
    if function.reference != match.head.config.tool_results:
        return loaded
    stored = StoredLoads(context, match, cases)
    return replace(loaded, reads=stored.reads | loaded.reads, packages=stored.packages | loaded.packages)


def _holding(request: Request, answers: list[Answer]) -> list[Answer]:
    return list(filter(request.can_reuse, answers))
