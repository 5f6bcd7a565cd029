"""Holds a change against what some code loads: a target, a tool function, a check or a computed prompt."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from evalsieve.impact.edges import MISSING, PathFreedom, Walk
from evalsieve.impact.inert import is_for_tools
from evalsieve.impact.mentions import SOURCE
from evalsieve.plan.ci_values import JobVariables
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach
from evalsieve.plan.possible_reads import PossibleReads
from evalsieve.plan.servers import named_server_caveats
from evalsieve.project.cases import Case
from evalsieve.project.project import CONFIG_NAMES
from evalsieve.project.revision import Commit
from evalsieve.result.model import Caveat
from evalsieve.targets.code.digests import (
    BUILT,
    BUILT_FROM,
    SETTINGS,
    UNSEEN,
    UNWATCHED,
    covers,
    may_be_data,
    path_in,
)
from evalsieve.targets.code.generator_inputs import GeneratorInputs
from evalsieve.targets.code.rehearsal import Loaded
from evalsieve.targets.code.servers import SharedServers
from evalsieve.targets.code.support import SupportFunction
from evalsieve.targets.code.target import CodeTarget

_OUT_OF_SIGHT = {
    UNSEEN: "{} starts another program, which may read {}",
    UNWATCHED: "{} may read {}, as the temporary folder's file system keeps no access times",
}


class TracedCode:
    """Set `loaded` before asking anything else."""

    def __init__(
        self,
        context: PlanContext,
        match: SuiteMatch,
        changed: frozenset[str],
        walks: Sequence[Walk],
        name: str = "it",
    ) -> None:
        """`walks` are what analysis finds on each side. `name` is what a reason calls the code."""
        self._context, self._match, self._changed, self._name = context, match, changed, name
        self._head, self._config = match.head, match.head.config
        self._before, self._now = (context.targets.analysis(s.project) for s in (match.base, match.head))
        self.known = {path for walk in walks for path in walk.came_from}
        reasons = (walk.unknown for walk in walks if walk.unknown)
        # What `setup` builds is traced, and compared between the sides.
        self._is_unknown = any(not (self._config.setup and each.endswith(MISSING)) for each in reasons)
        self._walks = walks
        self.loaded = Loaded(is_traced=False)

    async def reach(self, base: CodeTarget, head: CodeTarget) -> CodeReach | None:
        """Returns how the change reaches the code, or may. None is evidence that it does not."""
        return self._seen_reach(base, head) or await self._possible_reach(base, head)

    def could_read_unseen(self) -> bool:
        """Whether the code opens files at all, and the change edits data of which the suite has no known use."""
        data = {path for path in self._changed if may_be_data(path) and not path.endswith(SOURCE)}
        return bool(data and self._possible.can_open_files and data - self._used_by_suite())

    def watch_generated_files(self, *sides: CodeTarget) -> None:
        """Has the code refuse to run on a generated file that the change may have outdated."""
        inputs = GeneratorInputs(self._match.base, self._head, self._changed)
        for side in sides:
            side.generator_inputs = inputs

    def watch_servers(self, *sides: CodeTarget) -> None:
        """Has the code refuse to take both sides' answers from one server."""
        servers = SharedServers(self._head, self._changed, self._used_by_suite)
        for side in sides:
            side.shared_servers = servers

    def server_caveats(self, head: CodeTarget) -> list[Caveat]:
        servers = head.named_servers({*self.known, *self.loaded.reads}) if self._changed else {}
        return named_server_caveats(self._head, self._changed, servers.values())

    def separate_packages(self, own_language: bool = False) -> CodeReach | None:
        """Gives each side its own packages if one changed that the code may load.

        With `own_language`, only the manifests of the language of its files count, and not those of the suite's.
        """
        from evalsieve.plan.package_change import edited_manifests, manifests_of

        sides, present = (
            {self._match.base: self._before, self._head: self._now},
            self._now.graph.index.present,
        )
        files = self.known | present.intersection(self.loaded.reads)
        manifests = manifests_of(sides, files, own_language)
        if not (edited := edited_manifests(sides, manifests, files, self.loaded, self._changed)):
            return None
        if own_language or not self._config.http:
            self._context.targets.separate_packages(
                self._match.base, self._head, edited, manifests if own_language else ()
            )
        whose = "its installed packages" if self._name == "it" else f"the installed packages of {self._name}"
        return CodeReach(False, f"{whose} changed", edited[0], not own_language, packages_differ=True)

    def check_variables(self, variables: JobVariables) -> None:
        """Raises if the code reads one of which both sides would get head's value."""
        if variables.in_doubt:
            variables.check(self._texts, self.known, self.loaded)

    def _seen_reach(self, base: CodeTarget, head: CodeTarget) -> CodeReach | None:
        reads = self.loaded.reads
        names = (
            name for name in reads if name not in _OUT_OF_SIGHT and not name.startswith((BUILT, BUILT_FROM))
        )
        if read := tuple(path_in(name) for name in names if base.digest(name) != head.digest(name)):
            path = _first(self._changed.intersection(read)) or _first(
                p for p in self._changed if p.startswith(read)
            )
            verb = "reads" if any(read) else "may read"
            return CodeReach(False, f"{self._name} {verb} {path or max(read)}", path, is_seen=True)
        for name, reason in _OUT_OF_SIGHT.items():
            if name in reads and (path := _first(each for each in self._changed if covers(name, each))):
                return CodeReach(False, reason.format(self._name, path), path, is_seen=True)
        return None

    async def _possible_reach(self, base: CodeTarget, head: CodeTarget) -> CodeReach | None:
        loaded, possible, it = self.loaded, self._possible, self._name
        is_target = not isinstance(head, SupportFunction)
        if path := self._named_by_a_case():
            return CodeReach(False, f"a case names {path}", path)
        if path := _first(filter(self._is_folder_link, self._changed)):  # native code follows it unseen
            return CodeReach(False, f"{it} may follow the link {path}", path)
        if loaded.failure:
            return CodeReach(
                False, f"{it} could not be traced" + " as far as its first model call" * is_target
            )
        if not loaded.is_traced:  # it is in another language
            return None if self._config.uses else CodeReach(False, "what its command reads cannot be seen")
        may_read_more = not loaded.complete and (is_target or possible.can_open_files)
        unread = (
            possible.named_untracked(loaded.untracked)
            if may_read_more and (head.compared or self._config.setup)
            else []
        )
        if unread and not self._config.setup:
            return CodeReach(False, f"{it} may read {unread[0]}, which git ignores")
        built = [*unread, *(path_in(name) for name in loaded.reads if name.startswith(BUILT))]
        if path := await self._first_built_differently(base, head, built):
            return CodeReach(False, f"`setup` now builds {path} differently", is_seen=not unread)
        later = set() if loaded.complete else set(self._changed.intersection(self._later_walk.came_from))
        if may_read_more:
            later.update(
                possible.data_files(self._changed), possible.by_convention(self._changed, loaded, self.known)
            )
        if is_target and may_read_more and self._config.command and not self._config.uses:
            later.update(possible.in_own_packages(self._changed))  # no analysis knows its files
        when = "after its first model call" if is_target else "when it is called"
        if path := _first(later):
            return CodeReach(False, f"{it} may read {path} {when}", path)
        answers_cases = is_target or it == self._config.tool_results
        if answers_cases and may_read_more and (path := _first(self._by_computed_path(head, is_target))):
            names = frozenset(prefix + each for each in self._changed for prefix in ("", SETTINGS))
            because = f"{it} may open {path} by a computed path {when}"
            return CodeReach(False, because, path, is_seen=True, if_opened=names)
        return None

    def _by_computed_path(self, head: CodeTarget, is_target: bool) -> list[str]:
        """The changed files, inert ones too, whose path the code may come by where its trace does not go."""
        changed = [path for path in self._changed if not path.endswith(CONFIG_NAMES)]
        tools, in_use = self.loaded.tools, self._possible.sources_in_use(self.loaded.reads)
        levels = (each for walk in (*self._walks, self._later_walk) for each in walk.freedom.items())
        # A plugin that nothing names may be loaded, but only a tool call leads to it.
        capped = (level if path in in_use else min(level, PathFreedom.ARGUMENT) for path, level in levels)
        freedom = max(capped, default=PathFreedom.NONE)
        chosen_by_model = PathFreedom.ARGUMENT if tools or not is_target else PathFreedom.ANY
        # Analysis has bounded the tools that the repository defines, but not a library's.
        if freedom >= chosen_by_model or any(
            tools[name] and not self._possible.defines(name) for name in tools
        ):
            return changed
        if not (freedom or self._is_unknown):
            return []
        given = [*map(str, self._case_values()), *head.settings(self.loaded.reads)]
        found = list(self._possible.spelled_out(changed, given, {*self.loaded.reads, *self.known}))
        if self._is_unknown and not self._config.command:
            found += (path for path in changed if may_be_data(path) and not is_for_tools(path))
        return found

    async def _first_built_differently(
        self, base: CodeTarget, head: CodeTarget, paths: list[str]
    ) -> str | None:
        inputs = [name for name in self.loaded.reads if name.startswith(BUILT_FROM)]
        if not paths or all(base.digest(name) == head.digest(name) for name in inputs):
            return None  # a build may call a model, and need not give the same bytes twice
        before, now = [(await side.open_launcher()).workspace for side in (base, head)]
        return _first(path for path in paths if before.digest(path) != now.digest(path))

    def _used_by_suite(self) -> set[str]:
        """The files that analysis finds for the suite's target and for its cases."""
        from evalsieve.impact.reach import eval_walk

        sides = (self._before, self._match.base), (self._now, self._head)
        walks = (walk for side, suite in sides for walk in (side.target_walk(suite), eval_walk(side, suite)))
        return {path for walk in walks for path in walk.came_from}

    def _is_folder_link(self, path: str) -> bool:
        """No other changed path is a file on neither side."""
        return not any(side.project.revision.exists(path) for side in (self._match.base, self._head))

    def _case_values(self) -> Iterable[object]:
        return (value for case in self.cases for value in (case.input, *case.vars.values()))

    def _named_by_a_case(self) -> str | None:
        names = (value for value in self._case_values() if isinstance(value, str) and len(value) < 500)
        return _first(self._changed.intersection(map(self._head.project.locate, names)))

    @cached_property
    def _later_walk(self) -> Walk:
        """What analysis finds from the modules that only the trace found, or that a name may load."""
        roots, possible = self._context.targets.import_roots(), self._possible
        starts = [path for path in self._sources if roots or path not in self.known]
        starts += sorted(set(possible.modules_loaded_by_name(self.loaded.reads, self.known)) - self.known)
        return self._now.graph.walk_code(starts, "", roots)

    @cached_property
    def cases(self) -> list[Case]:
        return [*filter(None, (new or old for new, old in self._match.pairs)), *self._head.holdout]

    @property
    def files(self) -> set[str]:
        return self.known.union(self._sources)

    @cached_property
    def _sources(self) -> list[str]:
        """The code's source files, by analysis and by the trace."""
        present = self._now.graph.index.present
        return sorted(p for p in {*self.known, *self.loaded.reads} if p.endswith(SOURCE) and p in present)

    @cached_property
    def _possible(self) -> PossibleReads:
        base = self._match.base.project.revision
        return PossibleReads(self._now, self._texts, base.links if isinstance(base, Commit) else ())

    @cached_property
    def _texts(self) -> dict[str, str]:
        paths = self._sources if self.loaded.is_traced else sorted(self.known)
        return {path: self._head.project.revision.source(path) for path in paths}


def _first(names: Iterable[str]) -> str | None:
    return min(names, default=None)
