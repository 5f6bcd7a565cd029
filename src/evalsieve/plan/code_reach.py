"""Whether a change reaches a suite's code. Analysis can show that it does; only a run can show that it does not."""

from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.index import ancestors
from evalsieve.impact.inert import is_inert
from evalsieve.impact.mentions import SOURCE
from evalsieve.plan.ci_values import JobVariables
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.model import CodeReach, Variant
from evalsieve.plan.runtime_change import RuntimeChange
from evalsieve.plan.suspects import Suspects
from evalsieve.project.cases import Case
from evalsieve.project.revision import Commit
from evalsieve.targets.code.digests import BUILT, BUILT_FROM, INSTALLED, UNSEEN, path_in
from evalsieve.targets.code.rehearsal import Loaded
from evalsieve.targets.code.runtimes import is_traceable, starts_a_runtime
from evalsieve.targets.code.target import CodeTarget

_HOW_CODE_RUNS = ("function", "command", "http", "setup", "interpreter", "env", "record")


class CodeReachFinder:
    def __init__(self, context: PlanContext, match: SuiteMatch, changed: frozenset[str]) -> None:
        self._context, self._match, self._changed = context, match, changed
        self._base, self._head, self._config = match.base, match.head, match.head.config
        self._before, self._now = (context.targets.analysis(s.project) for s in (match.base, match.head))
        self._walks = [self._before.target_walk(match.base), self._now.target_walk(match.head)]
        self._known = {path for walk in self._walks for path in walk.came_from}
        self._loaded = Loaded(is_traced=False)
        self._variables = JobVariables(match, changed, context.targets.environ)

    async def find(self) -> CodeReach:
        """Raises InputError if the two sides would not each run as they really are."""
        reach = await self._find()
        files = self._known.union(self._sources)
        reach = replace(reach, caveats=tuple(self._variables.caveats))
        reach = await RuntimeChange(self._context, self._match, files).added_to(reach, self._changed)
        return replace(reach, rests_on_uses=not reach.because and self._rests_on_uses())

    def _rests_on_uses(self) -> bool:
        head = self._head
        edits = self._changed.difference([head.project.path], head.case_files, head.holdout_files)
        is_untraced = bool(self._config.uses and edits) and not (self._loaded.is_traced or self._match.saved)
        return is_untraced and self._is_unreached_by_analysis()

    async def _find(self) -> CodeReach:
        edits_manifest = any(map(is_manifest, self._changed))
        if edits_manifest and (self._config.setup or self._match.saved):
            self._separate_packages()  # a build may use any package
        if self._match.saved:  # against a snapshot, everything runs
            return CodeReach()
        variables, unreached = self._variables.in_doubt, self._is_unreached_by_analysis()
        may_skip = bool(self._changed) and (unreached or self._have_one_key())
        if (may_skip or edits_manifest or variables) and is_traceable(self._config, self._known):
            self._loaded = await self._load(afresh=edits_manifest or bool(variables))
        if variables:
            self._variables.check(self._texts, self._known, self._loaded)
        if edits_manifest and (manifest := self._separate_packages()):
            return CodeReach(False, "its installed packages changed", manifest, True, packages_differ=True)
        if not may_skip or self._config.http or self._base.config.http:
            return CodeReach(unreached)
        return self._seen_reach() or await self._possible_reach() or CodeReach(unreached)

    def _is_unreached_by_analysis(self) -> bool:
        base, head = self._base, self._head
        run_alike = all(getattr(base.config, key) == getattr(head.config, key) for key in _HOW_CODE_RUNS)
        if not run_alike or base.project.folder != head.project.folder or self._changed & self._known:
            return False
        if starts_a_runtime(head.config) and not head.config.uses:
            return bool(self._changed) and all(
                is_inert(p) or self._is_in_another_app(p) for p in self._changed
            )
        return not any(walk.unknown for walk in self._walks)

    def _is_in_another_app(self, path: str) -> bool:
        """Whether the file is in a Node package that does not hold the config. The trace shows if it is used."""
        project = self._head.project
        others = set(ancestors(path)).difference(ancestors(project.path))
        return any(project.revision.exists(f"{folder}/package.json") for folder in others)

    def _have_one_key(self) -> bool:
        targets, case = self._context.targets, self._cases[0]
        return targets.target(self._base).key(case) == targets.target(self._head).key(case)

    async def _load(self, afresh: bool) -> Loaded:
        """What stored answers loaded, and a trace of the cases that have none."""
        variants = [self._context.variant("base", self._base), self._context.variant("head", self._head)]
        reads: dict[str, str | None] = {}
        unseen, is_agent = [], False
        for case in self._cases:
            requests = [variant.request(case) for variant in variants]
            stored = [a for each in requests for a in self._context.stored_answers(each) if each.can_reuse(a)]
            for answer in stored:
                reads |= answer.reads
                is_agent |= (answer.steps or 0) > 1
            if afresh or all(answer.packages is None for answer in stored):
                unseen.append(case)
        loaded = await self._context.trace(variants[1], unseen, afresh) if unseen else Loaded()
        if afresh and (imported := self._imported_by_base(variants[0])) is not None:
            loaded = replace(loaded, deferred_packages=imported)
        # An agent's next run may take another path, and read what these did not.
        return replace(loaded, reads=reads | loaded.reads, complete=loaded.complete and not is_agent)

    def _imported_by_base(self, base: Variant) -> set[str] | None:
        """The packages that base's answers loaded, even with other versions installed. None if there may be more."""
        target, found = self._targets()[0], set[str]()
        for case in self._cases:
            answers = [
                answer
                for answer in self._context.stored_answers(base.request(case))
                if target.still_holds({k: v for k, v in answer.reads.items() if not k.startswith(INSTALLED)})
            ]
            if not answers or any(a.packages is None or (a.steps or 0) > 1 for a in answers):
                return None
            found.update(*(answer.packages or () for answer in answers))
        return found

    def _seen_reach(self) -> CodeReach | None:
        (base, head), reads = self._targets(), self._loaded.reads
        names = (name for name in reads if name != UNSEEN and not name.startswith((BUILT, BUILT_FROM)))
        if read := tuple(path_in(name) for name in names if base.digest(name) != head.digest(name)):
            path = _first(path for path in self._changed if path.startswith(read))
            verb = "reads" if all(read) else "may read"
            return CodeReach(False, f"it {verb} {path or min(read)}", path, is_seen=True)
        if UNSEEN in reads and (path := _first(each for each in self._changed if not is_inert(each))):
            return CodeReach(False, f"it starts another program, which may read {path}", path, is_seen=True)
        return None

    async def _possible_reach(self) -> CodeReach | None:
        loaded, revision = self._loaded, self._base.project.revision
        if path := self._named_by_a_case():
            return CodeReach(False, f"a case names {path}", path)
        if loaded.failure:
            return CodeReach(False, "it could not be traced as far as its first model call")
        if not loaded.is_traced:  # it is in another language
            return None if self._config.uses else CodeReach(False, "what its command reads cannot be seen")
        suspects = Suspects(self._now, self._texts, revision.links if isinstance(revision, Commit) else ())
        unread = [] if loaded.complete else suspects.named(loaded.untracked)
        if unread and not self._config.setup:
            return CodeReach(False, f"it may read {unread[0]}, which git ignores")
        built = [*unread, *(path_in(name) for name in loaded.reads if name.startswith(BUILT))]
        if path := await self._first_built_differently(built):
            return CodeReach(False, f"`setup` now builds {path} differently", is_seen=not unread)
        later = () if loaded.complete else (*self._imported_later(suspects), *suspects.among(self._changed))
        if self._config.command and not (self._config.uses or loaded.complete):  # no analysis knows its files
            later = (*later, *suspects.in_own_packages(self._changed))
        path = _first(later)
        return CodeReach(False, f"it may read {path} after its first model call", path) if path else None

    async def _first_built_differently(self, paths: list[str]) -> str | None:
        base, head = self._targets()
        inputs = [name for name in self._loaded.reads if name.startswith(BUILT_FROM)]
        if not paths or all(base.digest(name) == head.digest(name) for name in inputs):
            return None  # a build may call a model, and need not give the same bytes twice
        before, now = [(await side.open_launcher()).workspace for side in (base, head)]
        return _first(path for path in paths if before.digest(path) != now.digest(path))

    def _targets(self) -> tuple[CodeTarget, CodeTarget]:
        base, head = map(self._context.targets.target, (self._base, self._head))
        assert isinstance(base, CodeTarget) and isinstance(head, CodeTarget)
        return base, head

    def _named_by_a_case(self) -> str | None:
        values = (value for case in self._cases for value in (case.input, *case.vars.values()))
        names = (value for value in values if isinstance(value, str) and len(value) < 500)
        return _first(self._changed.intersection(map(self._head.project.locate, names)))

    def _imported_later(self, suspects: Suspects) -> set[str]:
        """The changed files that analysis finds from the modules that only the trace found, or that a name may load."""
        roots = self._context.targets.import_roots()
        starts = [path for path in self._sources if roots or path not in self._known]
        starts += sorted(set(suspects.modules_loaded_by_name(self._loaded.reads, self._known)) - self._known)
        return set(self._changed.intersection(self._now.graph.walk_code(starts, "", roots).came_from))

    def _separate_packages(self) -> str | None:
        """Gives each side its own packages if one changed that the target may load, and then names the manifest."""
        from evalsieve.plan.package_change import edited_manifests

        sides, present = {self._base: self._before, self._head: self._now}, self._now.graph.index.present
        files = self._known | present.intersection(self._loaded.reads)
        edited = edited_manifests(sides, files, self._loaded, self._changed)
        if edited and not self._config.http:
            self._context.targets.separate_packages(self._base, self._head, edited)
        return _first(edited)

    @cached_property
    def _cases(self) -> list[Case]:
        return [*filter(None, (new or old for new, old in self._match.pairs)), *self._head.holdout]

    @cached_property
    def _sources(self) -> list[str]:
        """The target's source files, by analysis and by the trace."""
        present = self._now.graph.index.present
        return sorted(p for p in {*self._known, *self._loaded.reads} if p.endswith(SOURCE) and p in present)

    @cached_property
    def _texts(self) -> dict[str, str]:
        paths = self._sources if self._loaded.is_traced else sorted(self._known)
        return {path: self._head.project.revision.source(path) for path in paths}


def _first(names: Iterable[str]) -> str | None:
    return min(names, default=None)
