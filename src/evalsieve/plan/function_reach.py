"""Whether a change reaches the code beside a suite's target: its tool function, its checks and a computed prompt."""

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.impact.environment import is_manifest
from evalsieve.plan.ci_values import JobVariables
from evalsieve.plan.context import PlanContext
from evalsieve.plan.loads import function_loads
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach
from evalsieve.plan.runtime_change import RuntimeChange
from evalsieve.plan.traced_code import TracedCode
from evalsieve.result.model import Caveat


class FunctionReachFinder:
    def __init__(self, context: PlanContext, match: SuiteMatch, changed: frozenset[str]) -> None:
        self._context, self._match, self._changed = context, match, changed
        self._variables = JobVariables(match, changed, context.targets.environ)

    async def add_to(self, reach: CodeReach, checks: list[str]) -> CodeReach:
        """Returns the target's reach with that of these functions. Raises as `CodeReachFinder` does."""
        if self._match.head.config.prompt and self._match.base.config.prompt:
            reach = await self._with_prompts_functions(reach)
        found, doubted = {}, []
        for reference in checks:
            code = self._code(reference)
            if each := await self._find(reference, code):
                found[reference] = replace(each, is_seen=each.changed_file in code.loaded.reads)
            elif code.could_read_unseen():
                doubted.append(reference)
        caveats = tuple(dict.fromkeys([*reach.caveats, *self._variables.caveats]))
        return replace(reach, checks=found, doubted_checks=tuple(doubted), caveats=caveats)

    async def _with_prompts_functions(self, reach: CodeReach) -> CodeReach:
        base, head = self._match.base, self._match.head
        tools, codes = head.config.tool_results, {}
        if head.prompt.is_computed:  # each side renders its own, so only what they share matters
            prompt = ":".join(head.prompt.reference or ())
            codes[prompt] = self._code(prompt)
            await self._find(prompt, codes[prompt], follows_files=False)
        if isinstance(tools, str):
            codes[tools] = self._code(tools)
            reach = await self._find(tools, codes[tools], tools == base.config.tool_results) or reach
        if not codes:
            return reach
        for reference, code in codes.items():
            servers = code.server_caveats(self._context.targets.function(head, reference))
            reach = replace(reach, caveats=(*reach.caveats, *servers))
        files = {path for code in codes.values() for path in code.files}
        runtime = RuntimeChange(self._context, self._match, files, min(codes))
        found = await runtime.added_to(reach, self._changed)
        if isinstance(tools, str):
            return found
        if missing := found.missing_runtime:  # samples of one request would show nothing
            advice = f"It may have been another with that. Install {missing} beside head's."
            caveat = Caveat(f"computed base's prompt without its {missing}", advice)
            return replace(reach, caveats=(*reach.caveats, caveat))
        return replace(reach, caveats=found.caveats)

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
