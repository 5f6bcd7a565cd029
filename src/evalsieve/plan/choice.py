"""The part of the evals that a command is asked to run, and what the limits mean on such a part."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, Suite
from evalsieve.spelling import suggest
from evalsieve.stats.model import Rule
from evalsieve.verdict.evidence import Floors

NOTHING_FAILED = "--failed: none of these cases failed when it last ran here. Run without --failed."


class CaseChoice(Struct, frozen=True):
    """Some of a suite's cases. One that is named must hold on its own, and a tag keeps its slice's limits."""

    ids: frozenset[str]
    tags: frozenset[str] = frozenset()
    whole: frozenset[str | None] = frozenset()  # the slices with no case left out; None is the suite

    def includes(self, case: Case | None) -> bool:
        return case is not None and (case.id in self.ids or not self.tags.isdisjoint(case.tags))

    def rules(self, rules: Iterable[Rule]) -> Iterator[Rule]:
        """A slice that a chosen tag cuts through only reports: its limit is not meant for that part."""
        for rule in rules:
            if not self.tags or rule.tag in self.whole or rule.kind in ("critical", "crash"):
                yield rule
            elif not (rule.old_version or rule.remainder):
                yield replace(rule, limit=None, floor=None, resolution=None, accepted=False)

    def floors(self, floors: Floors, given: float | None = None) -> Floors:
        """A tag has its own floors where it has any, and otherwise the suite's. `given` is `--threshold`."""
        if not self.tags:
            return replace(floors, suite=given or 1.0, tags={} if given else floors.tags)
        own = {(mean.tag, mean.metric) for mean in floors.means}
        tags = {tag: floor for tag, floor in floors.tags.items() if tag in self.whole}
        means = [
            mean
            for mean in floors.means
            if mean.tag in self.whole
            or (mean.tag is None and not any((tag, mean.metric) in own for tag in self.tags))
        ]
        lowest = floors.suite if None in self.whole else min(tags.get(t) or floors.suite for t in self.tags)
        return replace(floors, suite=given or lowest, tags=tags, means=means)


Choices = Mapping[str, CaseChoice | None]  # by suite; None is all of it


class Selection(Struct, frozen=True):
    """What the command line asks for. `cases` and `tags` add up, and `suites` and `failed` narrow that."""

    suites: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    failed: bool = False

    @property
    def picks_cases(self) -> bool:
        return bool(self.cases or self.tags or self.failed)

    def words(self, project: Project) -> list[str]:
        """Describes it for a result's `only`. It is empty if nothing is left out."""
        suites = [] if set(self.suites) >= set(project.suites) else sorted(set(self.suites))
        picked = [*(f"--case {name}" for name in self.cases), *(f"--tag {name}" for name in self.tags)]
        return [*suites, *dict.fromkeys(picked), *(["--failed"] if self.failed else [])]

    def choose(self, project: Project, failed: Mapping[str, Collection[str]]) -> Choices | None:
        """Returns None for all the evals. `failed` has the ids of the cases that last failed, by suite."""
        suites = project.select(self.suites)
        if not self.picks_cases:
            return dict.fromkeys(suite.name for suite in suites) if self.words(project) else None
        _require("--case", "case", self.cases, [case.id for suite in suites for case in suite.cases])
        _require("--tag", "tag", self.tags, [tag for suite in suites for tag in suite.tags])
        found = {suite.name: self._in(suite, failed.get(suite.name, ())) for suite in suites}
        if not (choices := {name: choice for name, choice in found.items() if choice.ids or choice.tags}):
            raise InputError(NOTHING_FAILED)
        return choices

    def _in(self, suite: Suite, failed: Collection[str]) -> CaseChoice:
        ids = frozenset(self.cases).intersection(case.id for case in suite.cases)
        choice = CaseChoice(ids, frozenset(self.tags).intersection(suite.tags))
        if self.failed and (self.cases or self.tags):
            return CaseChoice(frozenset(c.id for c in suite.cases if choice.includes(c)).intersection(failed))
        if self.failed:
            return CaseChoice(frozenset(failed))
        cut = {tag for case in suite.cases if not choice.includes(case) for tag in (None, *case.tags)}
        return replace(choice, whole=frozenset({None, *suite.tags} - cut))


def _require(option: str, kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    """A held-out case is not `known`, so it gets the same answer as one that does not exist."""
    for name in names:
        if name not in known:
            raise InputError(
                f"{option} {name}: there is no such {kind} to run. {suggest(name, dict.fromkeys(known))}"
            )
