"""Whether a change reaches a code target. Analysis can show that it does; only a run can show that it does not."""

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.impact.environment import is_manifest
from evalsieve.impact.index import ancestors
from evalsieve.impact.inert import is_inert
from evalsieve.plan.ci_values import JobVariables
from evalsieve.plan.context import PlanContext
from evalsieve.plan.loads import target_loads
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach
from evalsieve.plan.runtime_change import RuntimeChange
from evalsieve.plan.traced_code import TracedCode
from evalsieve.targets.code.runtimes import is_traceable, starts_a_runtime
from evalsieve.targets.code.target import CodeTarget

_HOW_CODE_RUNS = ("function", "command", "http", "setup", "interpreter", "env", "record")


class CodeReachFinder:
    def __init__(self, context: PlanContext, match: SuiteMatch, changed: frozenset[str]) -> None:
        self._context, self._match, self._changed = context, match, changed
        self._base, self._head, self._config = match.base, match.head, match.head.config
        self._walks = [context.targets.analysis(s.project).target_walk(s) for s in (match.base, match.head)]
        self._code = TracedCode(context, match, changed, self._walks)
        self._variables = JobVariables(match, changed, context.targets.environ)

    async def find(self) -> CodeReach:
        """Raises InputError if the two sides would not each run as they really are."""
        reach = await self._find()
        head = self._context.targets.target(self._head)
        servers = self._code.server_caveats(head) if isinstance(head, CodeTarget) else []
        reach = replace(reach, caveats=(*self._variables.caveats, *servers))
        reach = await RuntimeChange(self._context, self._match, self._code.files).added_to(
            reach, self._changed
        )
        return replace(reach, rests_on_uses=not reach.because and self._rests_on_uses())

    def _rests_on_uses(self) -> bool:
        head = self._head
        edits = self._changed.difference([head.project.path], head.case_files, head.holdout_files)
        is_untraced = bool(self._config.uses and edits) and not (
            self._code.loaded.is_traced or self._match.saved
        )
        return is_untraced and self._is_unreached_by_analysis()

    async def _find(self) -> CodeReach:
        code, edits_manifest = self._code, any(map(is_manifest, self._changed))
        base, head = map(self._context.targets.target, (self._base, self._head))
        sides = [side for side in (base, head) if isinstance(side, CodeTarget)]
        code.watch_generated_files(*sides)
        code.watch_servers(*sides)
        if edits_manifest and (self._config.setup or self._match.saved):
            code.separate_packages()  # a build may use any package
        if self._match.saved:  # against a snapshot, everything runs
            return CodeReach()
        variables, unreached = self._variables.in_doubt, self._is_unreached_by_analysis()
        may_skip = bool(self._changed) and (unreached or base.key(code.cases[0]) == head.key(code.cases[0]))
        if (may_skip or edits_manifest or variables) and is_traceable(self._config, code.known):
            afresh = edits_manifest or variables
            code.loaded = await target_loads(self._context, self._match, code.cases, afresh)
        if isinstance(head, CodeTarget) and not code.loaded.failure:
            head.refuse_shared_server(code.loaded.reads)
            if problem := head.generator_problem(code.loaded.reads):
                raise InputError(problem)
        code.check_variables(self._variables)
        if edits_manifest and (reach := code.separate_packages()):
            return reach
        if may_skip and isinstance(base, CodeTarget) and isinstance(head, CodeTarget):
            found = await code.reach(base, head) or CodeReach()
            return found if found.because and not found.if_opened else replace(found, unreached=unreached)
        return CodeReach(unreached)

    def _is_unreached_by_analysis(self) -> bool:
        base, head = self._base, self._head
        run_alike = all(getattr(base.config, key) == getattr(head.config, key) for key in _HOW_CODE_RUNS)
        if not run_alike or base.project.folder != head.project.folder or self._changed & self._code.known:
            return False
        if starts_a_runtime(head.config) and not head.config.uses:
            return bool(self._changed) and all(
                is_inert(p) or self._is_in_another_app(p) for p in self._changed
            )
        # What a function's walk cannot follow is left to its trace.
        return bool(head.config.function) or not any(walk.unknown for walk in self._walks)

    def _is_in_another_app(self, path: str) -> bool:
        """Whether the file is in a Node package that does not hold the config. The trace shows if it is used."""
        project = self._head.project
        others = set(ancestors(path)).difference(ancestors(project.path))
        return any(project.revision.exists(f"{folder}/package.json") for folder in others)
