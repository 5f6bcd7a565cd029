"""Whether a change reaches the code beside a suite's target: its tool function, its checks and a computed prompt."""

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.impact.environment import is_manifest
from evalsieve.plan.ci_values import JobVariables
from evalsieve.plan.context import PlanContext
from evalsieve.plan.loads import function_loads
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach
from evalsieve.plan.traced_code import TracedCode


class FunctionReachFinder:
    def __init__(self, context: PlanContext, match: SuiteMatch, changed: frozenset[str]) -> None:
        self._context, self._match, self._changed = context, match, changed
        self._variables = JobVariables(match, changed, context.targets.environ)

    async def add_to(self, reach: CodeReach, checks: list[str]) -> CodeReach:
        """Returns the target's reach with that of these functions. Raises as `CodeReachFinder` does."""
        base, head = self._match.base, self._match.head
        if head.config.prompt and base.config.prompt:
            tools = head.config.tool_results
            if head.prompt.is_computed:  # each side renders its own, so only what they share matters
                prompt = ":".join(head.prompt.reference or ())
                await self._find(prompt, self._code(prompt), follows_files=False)
            if isinstance(tools, str):
                reach = await self._find(tools, self._code(tools), tools == base.config.tool_results) or reach
        found, doubted = {}, []
        for reference in checks:
            code = self._code(reference)
            if each := await self._find(reference, code):
                found[reference] = replace(each, is_seen=each.changed_file in code.loaded.reads)
            elif code.could_read_unseen():
                doubted.append(reference)
        caveats = tuple(dict.fromkeys([*reach.caveats, *self._variables.caveats]))
        return replace(reach, checks=found, doubted_checks=tuple(doubted), caveats=caveats)

    async def _find(self, reference: str, code: TracedCode, follows_files: bool = True) -> CodeReach | None:
        context, match = self._context, self._match
        base, head = (context.targets.function(suite, reference) for suite in (match.base, match.head))
        if not code.cases:
            return None
        code.watch_generated_files(base, head)
        edits_manifest = any(map(is_manifest, self._changed))
        if (
            edits_manifest
            and match.head.config.setup
            and (reach := code.separate_packages(own_language=True))
        ):
            return reach  # a build may use any package
        code.loaded = await function_loads(
            context, match, head, code.cases, edits_manifest or self._variables.in_doubt
        )
        code.check_variables(self._variables)
        if problem := head.generator_problem(code.loaded.reads):
            raise InputError(problem)
        if edits_manifest and (reach := code.separate_packages(own_language=True)):
            return reach
        # The keys of answers, and the digests of checks, already cover what analysis finds.
        return await code.reach(base, head) if follows_files and not self._changed & code.known else None

    def _code(self, reference: str) -> TracedCode:
        sides = (
            self._context.targets.analysis(suite.project) for suite in (self._match.base, self._match.head)
        )
        walks = [side.function_walk(reference) for side in sides]
        return TracedCode(self._context, self._match, self._changed, walks, reference)
