"""Puts a case to base and to head, and tells whether the change can have moved its answer."""

from msgspec.structs import replace

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach, Request, RequestPair
from evalsieve.plan.prompt_model import refuse_unseen_settings
from evalsieve.plan.snapshot import question_digest
from evalsieve.project.cases import Case, with_default_vars
from evalsieve.project.prompt_formats import prompt_path
from evalsieve.targets.prompt import PromptTarget
from evalsieve.verdict.reasons import Cause, Reason


def why_base_cannot_run(context: PlanContext, match: SuiteMatch) -> Reason | None:
    base = match.base
    prompt = base.config.prompt and prompt_path(base.project, base.config.prompt)
    if prompt and not base.project.revision.exists(prompt):
        return Reason(Cause.NO_PROMPT, prompt)
    context.targets.pair(base, match.head)
    try:
        context.targets.target(base)
    except InputError as error:
        return Reason(Cause.CANNOT_RUN, str(error))
    return None


class CommitRequests:
    """Base is a commit. A case whose two requests are identical need not run."""

    def __init__(self, context: PlanContext, match: SuiteMatch, reach: CodeReach, everything: bool) -> None:
        self.base, self.head = context.variant("base", match.base), context.variant("head", match.head)
        refuse_unseen_settings(match.base, match.head)
        config = match.head.config
        self.always_runs = not (config.prompt or config.function or config.uses or reach.unreached)
        self._reach, self._may_differ = reach, bool(reach.because or (everything and not config.prompt))
        self._may_share = not (everything or reach.runtime_differs)

    def pair(self, on_base: Case, on_head: Case) -> RequestPair:
        base, head = self.base.request(on_base), self.head.request(on_head)
        unreached = self._reach.unreached and base.case.filled == head.case.filled
        is_alike = unreached or base.key == head.key
        if self._may_differ and base.key == head.key:
            # One key would let either side reuse the other's answers. Base's are safe if they show what they read.
            base, head = base if self._reach.is_seen else _with_own_key(base), _with_own_key(head)
        if self._reach.runtime_differs:
            base, head = (_with_own_key(each, self._reach.because) for each in (base, head))
        if_opened = self._reach.if_opened if is_alike and self._may_share else frozenset()
        return RequestPair(base, head, is_alike and not self._may_differ, if_opened=if_opened)


def _with_own_key(request: Request, *conditions: object) -> Request:
    from evalsieve.targets.code.digests import EVERYTHING
    from evalsieve.targets.code.target import CodeTarget

    target = request.variant.target
    code = target.function if isinstance(target, PromptTarget) else target
    files = code.digest(EVERYTHING) if isinstance(code, CodeTarget) else None
    return replace(request, key=digest(request.key, request.variant.name, files, *conditions))


class SnapshotRequests:
    """Base is a snapshot. Every case runs, since the provider may have changed where the repository has not."""

    always_runs = True

    def __init__(self, context: PlanContext, match: SuiteMatch, baseline: Baseline) -> None:
        assert match.saved
        self._context = context
        self._match, self._suite, self._id = match, match.saved.name, baseline.snapshot_id
        self.head = context.variant("head", match.head)
        self.base = self.head if match.saved_stands_in else context.variant("base", match.base)
        self._by_id = {case.id: case for case in match.saved.cases}
        self._by_question = {case.question: case for case in match.saved.cases}
        self._spent: set[str] = set()

    def pair(self, on_base: Case, on_head: Case) -> RequestPair:
        question, namesake = question_digest(on_head), self._by_id.get(on_head.id)
        saved = namesake if namesake and namesake.question == question else self._by_question.get(question)
        answers = [sample.answer for sample in saved.samples] if saved else []
        head = self.head.request(on_head)
        # Keys of their own, since head's usual stored answers may be the very ones that were saved.
        head = replace(head, key=digest((self._id, "head"), head.key))
        if self._match.saved_stands_in:
            key = digest((self._id, self._suite), question)
            base = Request(self.base, on_base, key, "The snapshot has no answer to this input.", answers[:1])
            spare = [] if question in self._spent else answers[1:]  # used twice, they would count twice
            if self._context.in_tier(on_head):
                self._spent.add(question)
            return RequestPair(base, head, False, saved, spare)
        if namesake and not saved and self.base.suite.config.prompt:  # it may need a variable since renamed
            on_base = with_default_vars(on_base, namesake.vars)
        base = self.base.request(on_base)
        return RequestPair(replace(base, key=digest(self._id, base.key), saved=answers), head, False, saved)
