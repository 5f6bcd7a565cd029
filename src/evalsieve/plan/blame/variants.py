"""A suite's variants between base and head: built on demand, and compared with both sides before any is run."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from evalsieve.errors import EvalsieveError, InputError
from evalsieve.impact.languages.registry import is_code
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.blame.broken_cases import BrokenCase
from evalsieve.plan.blame.diff import Diff
from evalsieve.plan.blame.reaching_files import reaching_files
from evalsieve.plan.context import PlanContext
from evalsieve.plan.matching import runnable
from evalsieve.plan.model import Compared, Request, Variant
from evalsieve.plan.variants import keyed_apart, runs_code
from evalsieve.project.patched import Patched
from evalsieve.project.project import Project, Suite, load_project
from evalsieve.providers.config import Model
from evalsieve.result.model import Side
from evalsieve.stats.blame.model import HEAD, Edits, Part
from evalsieve.targets.code.env_files import is_env_file

_ADDRESS = re.compile(r"https?://|url|host|api_?base|endpoint", re.IGNORECASE)
_CREDENTIAL = re.compile(r"api[_-]?key|_key\b|_token\b|secret|authorization|bearer", re.IGNORECASE)
_LIVE_VARIANTS = 5  # of code; each has a copy of the repository, and its workers
_CASES_TO_PROBE = 10


class SuiteVariants:
    """It answers the search's questions about variants, as its `Variants`."""

    def __init__(
        self, context: PlanContext, plan: Compared, cases: Sequence[BrokenCase], baseline: Baseline
    ) -> None:
        self.cases, self._context, self._plan = cases, context, plan
        self._base, self._head = base, head = plan.base.suite, plan.head.suite
        paths = reaching_files(context.targets, plan, [case.result for case in cases], baseline.changed)
        self._configs = paths & {base.project.path, head.project.path}
        moved = {head.project.path: base.project.path} if len(self._configs) > 1 else {}
        self.diff = Diff(base.project.revision, head.project.revision, paths, moved)
        self._in_config = self._edits_in(self._configs)
        self._packages = self._edits_in(set(context.targets.edited_manifests(head)))
        self._runs_code = runs_code(base) or runs_code(head)
        self._connection = self._connection_edits()
        self._built: dict[Edits, Variant | None] = {}  # in the order of their last use
        self._discarded: list[Project] = []
        self._matches = cache(self._matching_sides)

    def parts(self) -> list[Part]:
        """The hunks, less those of the config that concern something else. Changed packages are one part."""
        hunks = [hunk for file in self.diff.files if file.edits - self._packages for hunk in file.hunks()]
        probed = range(min(len(self.cases), _CASES_TO_PROBE))
        kept = [
            h for h in hunks if h.edits - self._in_config or any(self.reaches(at, h.edits) for at in probed)
        ]
        return [*kept, Part(self._packages, "line")] if self._packages else kept

    def reaches(self, symptom: int, edits: Edits) -> bool:
        if self._runs_code:  # only a run can tell what an edit to code does
            return bool(edits - self._in_config) or self.kind(symptom, edits) != "head"
        # Another edit may hide it, as when a prompt no longer includes its file.
        alone = self.diff.edits - edits
        return self.kind(symptom, edits) != "head" or "base" not in (self._matches(symptom, alone) or ())

    def kind(self, symptom: int, undone: Edits) -> Literal["base", "head", "new", "invalid"]:
        if (sides := self._matches(symptom, undone)) is None:
            return "invalid"
        if "head" in sides:
            return "head"
        # Base's answers cannot stand for a variant's if they are a snapshot's, or come from another Python or Node.
        is_apart = self._plan.against_snapshot or self._context.targets.has_own_runtime(self._base)
        return "base" if "base" in sides and not is_apart else "new"

    def request(self, symptom: int, undone: Edits) -> Request | None:
        request = self._request(symptom, undone)
        edited = [file.path for file in self.diff.files] if self._runs_code else None
        return keyed_apart(request, "blame", edited) if request else None

    async def release(self, keep: int = _LIVE_VARIANTS) -> None:
        """Ends the workers of all but the variants that were used last."""
        live = [(undone, each) for undone, each in self._built.items() if each] if self._runs_code else []
        for undone, variant in live[: max(len(live) - keep, 0)]:
            del self._built[undone]
            self._discarded.append(variant.suite.project)
        while self._discarded:
            await self._context.targets.release(self._discarded.pop())

    def _request(self, symptom: int, undone: Edits) -> Request | None:
        """A prompt with base's line may need a variable that only base's case has."""
        variant, pair = self._variant(undone), self.cases[symptom].version.requests
        requests = (variant.request(side.case) for side in (pair.head, pair.base) if variant)
        return next((each for each in requests if not (undone and each.error)), None)

    def _matching_sides(self, symptom: int, undone: Edits) -> set[str] | None:
        """The sides that send the variant's very request. None if it has none."""
        if not undone:
            return {"head"}
        if not (request := self._request(symptom, undone)):
            return None
        pair, result = self.cases[symptom].version.requests, self.cases[symptom].result
        sides = (("base", pair.base, result.base, self._packages), ("head", pair.head, result.head, HEAD))
        return {
            name
            for name, own, samples, packages in sides
            if undone & self._packages == packages and samples and _is_identical(request, own, samples)
        }

    def _variant(self, undone: Edits) -> Variant | None:
        if not undone:
            return self._plan.head
        self._built[undone] = self._built.pop(undone) if undone in self._built else self._build(undone)
        return self._built[undone]

    def _build(self, undone: Edits) -> Variant | None:
        if undone & self._connection not in (HEAD, self._connection):
            return None
        project = None
        try:
            project = self._project(self.diff.revision(undone))
            suite = runnable(self._suite_in(project), self._head)
            self._context.targets.pair_variant(suite, self._head, bool(undone & self._packages))
            variant = self._context.variant("variant", suite)
            known = [_connection(side.model) for side in (self._base, self._head) if side.config.prompt]
            if not suite.config.prompt or _connection(suite.model) in known:
                return variant
        except EvalsieveError:  # half an edit need not be valid
            pass
        self._discarded += [project] if project else []
        return None

    def _project(self, revision: Patched) -> Project:
        head = self._head.project
        if self._configs.isdisjoint(revision.contents):
            return Project(revision, head.path, head.config)
        return load_project(revision, head.path if revision.exists(head.path) else self._base.project.path)

    def _suite_in(self, project: Project) -> Suite:
        if suite := project.suites.get(self._head.name) or project.suites.get(self._base.name):
            return suite
        raise InputError(f"The variant has no suite {self._head.name}.")

    def _edits_in(self, paths: set[str]) -> Edits:
        return HEAD.union(*(file.edits for file in self.diff.files if file.path in paths))

    def _connection_edits(self) -> Edits:
        """Code's edits to keys and addresses, which go together: one side's key must not go to the other's host."""
        if self._base.config.prompt and self._head.config.prompt:
            return HEAD
        paths = self._configs | {f.path for f in self.diff.files if is_code(f.path) or is_env_file(f.path)}
        keys, addresses = (self.diff.matching(pattern, paths) for pattern in (_CREDENTIAL, _ADDRESS))
        return keys | addresses if keys and addresses else HEAD


def _connection(model: Model) -> tuple[object, ...]:
    """Where a model's calls go, and with which key. A variant has base's or head's, never a mix."""
    return (
        model.provider,
        model.base_url,
        model.api_key_env,
        model.api_key_header,
        model.region,
        model.project,
    )


def _is_identical(request: Request, side: Request, samples: Side) -> bool:
    """For code, the key is not enough: what the side's samples read must be the same too."""
    if request.key != side.variant.request(side.case).key:
        return False
    answers = [sample.answer for sample in samples.records if sample.answer]
    return bool(answers or not runs_code(request.variant.suite)) and all(map(request.can_reuse, answers))
