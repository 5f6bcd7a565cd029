"""Matches each suite and case of head with base's, even under a new name."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.plan.baseline import Baseline, most_alike
from evalsieve.plan.choice import CaseChoice
from evalsieve.plan.snapshot import SavedCase, SavedSuite, Snapshot, question_digest
from evalsieve.plan.valid_cases import valid_cases
from evalsieve.project.cases import Case
from evalsieve.project.config import TARGET_KINDS, Service
from evalsieve.project.project import Project, Suite
from evalsieve.project.prompt_formats import prompt_path
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import Accepted
from evalsieve.targets.code.outside_files import OWN_FOLDER_VARIABLES
from evalsieve.verdict.reasons import Cause, Reason

OldCase = TypeVar("OldCase", Case, SavedCase)
OldSuite = TypeVar("OldSuite", Suite, SavedSuite)


class SuiteMatch(Struct, frozen=True, dict=True):
    """One suite on both sides of a change.

    suite       `head` runs                          `base` runs                          base's cases
    kept        head's definition                    base's definition                    `earlier`
    new         head's definition                    head's definition on base's files    (none)
    removed     base's definition on head's files    base's definition                    `earlier`
    snapshot    head's definition                    the release's definition             `saved`
    """

    project: Project  # head's
    head: Suite
    base: Suite
    earlier: Suite | None = None  # as base's commit defined it, with its cases and thresholds
    saved: SavedSuite | None = None  # as a snapshot has it
    removed: bool = False
    problem: Reason | None = None  # why `base` cannot run
    saved_stands_in: bool = False  # the saved answers are all that there is of base
    accepted: Sequence[Accepted] = ()
    choice: CaseChoice | None = None  # the only cases to run

    @property
    def is_new(self) -> bool:
        """Whether base is known not to have the suite."""
        unreadable = self.problem and self.problem.cause is Cause.INVALID_CONFIG
        return not (self.earlier or self.saved or unreadable)

    @property
    def new_cases(self) -> list[Case]:
        if self.choice:
            return [new for new, _ in self.pairs if new]
        return [] if self.removed else self.head.cases

    @cached_property
    def old_cases(self) -> list[Case]:
        return [old for _, old in self.pairs if old] if self.choice else valid_cases(self.earlier)

    @cached_property
    def pairs(self) -> list[tuple[Case | None, Case | None]]:
        """Each case as head defines it, and as base did. A case's position is its index here."""
        if self.choice:
            return [pair for pair in self.whole.pairs if any(map(self.choice.includes, pair))]
        return match_cases(self.new_cases, self.old_cases)

    @cached_property
    def whole(self) -> "SuiteMatch":
        """The suite with all its cases."""
        return replace(self, choice=None) if self.choice else self

    @cached_property
    def new_variables(self) -> dict[str, Any]:
        """The variables that this change introduces, each with one case's value, to lend to a removed case."""
        suites = self.project.suites.values() if self.removed else [self.head]
        known = {name for case in self.whole.old_cases for name in case.vars}
        cases = (case for suite in suites for case in reversed(suite.cases))
        return {name: value for case in cases for name, value in case.vars.items() if name not in known}

    @property
    def configured_tags(self) -> list[str]:
        return [*self.head.config.slices, *self.base.config.slices]

    def thresholds(self, tag: str | None) -> Thresholds:
        """The stricter of base's and head's. Against a snapshot head's apply, as each edit was checked then."""
        limits = self.head.thresholds(tag)
        if self.saved_stands_in:  # the saved latencies come from another machine on another day
            return replace(limits, max_latency_increase=None)
        return limits if self.saved else limits.stricter((self.earlier or self.base).thresholds(tag))

    def resolutions(self, tag: str | None, metric: str | None) -> list[float | None]:
        """The resolution that each side asks for; the finest applies."""
        sides = [self.head] if self.saved else [self.head, self.earlier or self.base]
        return [suite.thresholds(tag).resolution_of(metric) for suite in sides]

    def old_thresholds(self, tag: str | None) -> Thresholds:
        """For the cases as base defined them, which keep base's floor."""
        old = (self.earlier or self.head).thresholds(tag)
        return replace(self.thresholds(tag), min_pass_rate=old.min_pass_rate, min_means=old.min_means)


def match_suites(head: Project, baseline: Baseline, note: Callable[[str], None]) -> list[SuiteMatch]:
    """Head's suites, then those that the change removes. A snapshot's removed suites are not run."""
    if snapshot := baseline.snapshot:
        saved, gone = _match_by_content(head, snapshot.suites)
        for suite_then in gone:
            note(f"The suite {suite_then.name} has been removed since the release.")
        if not saved:
            raise InputError(
                f"The snapshot {snapshot.name} shares no suite with {head.path}. "
                f"It was saved from {snapshot.project}; name one of this project."
            )
        return [
            _with_release(suite, saved.get(name), snapshot, baseline) for name, suite in head.suites.items()
        ]
    assert baseline.revision
    base = baseline.project
    earlier, removed = _match_by_content(head, list(base.suites.values()) if base else [])
    on_base = _transplant(head, base or Project(baseline.revision, head.path, head.config))
    problem = Reason(Cause.INVALID_CONFIG, baseline.error) if baseline.error else None
    matches = [
        SuiteMatch(head, suite, runnable(earlier[name], suite), earlier[name])
        if name in earlier
        else SuiteMatch(head, suite, on_base.suites[name], problem=problem)
        for name, suite in head.suites.items()
    ]
    if base and removed:
        on_head = _transplant(base, head)
        matches += [SuiteMatch(head, on_head.suites[old.name], old, old, removed=True) for old in removed]
    return matches


def match_cases(new: Sequence[Case], old: Sequence[OldCase]) -> list[tuple[Case | None, OldCase | None]]:
    """By id, and then by what they ask. Head's cases in their order, then the removed ones."""
    unmatched = {case.id: case for case in old}
    by_id = {case.id: unmatched.pop(case.id) for case in new if case.id in unmatched}
    by_question: dict[str, deque[OldCase]] = defaultdict(deque)
    for left_over in unmatched.values():
        by_question[question_digest(left_over)].append(left_over)
    pairs: list[tuple[Case | None, OldCase | None]] = []
    for case in new:
        earlier = by_id.get(case.id)
        if earlier is None and unmatched and (alike := by_question.get(question_digest(case))):
            earlier = unmatched.pop(alike.popleft().id)
        pairs.append((case, earlier))
    return pairs + [(None, case) for case in unmatched.values()]


def _match_by_content(head: Project, old: Sequence[OldSuite]) -> tuple[dict[str, OldSuite], list[OldSuite]]:
    """The old suite behind each of head's, by name or else by likeness, and those left over."""
    matches = {suite.name: suite for suite in old if suite.name in head.suites}
    left_over = [suite for suite in old if suite.name not in head.suites]
    for name, suite in head.suites.items():
        if name not in matches and (best := most_alike(left_over, partial(_likeness, suite))):
            matches[name] = best
            left_over.remove(best)
    return matches, left_over


def _likeness(suite: Suite, other: Suite | SavedSuite) -> tuple[int, bool]:
    """How many questions the two share, and whether they have the same target."""
    cases = valid_cases(other) if isinstance(other, Suite) else other.cases
    shared = set(map(question_digest, suite.cases)).intersection(map(question_digest, cases))
    same = isinstance(other, Suite) and all(
        getattr(suite.config, k) == getattr(other.config, k) for k in TARGET_KINDS
    )
    return len(shared), same


def _with_release(
    head: Suite, saved: SavedSuite | None, snapshot: Snapshot, baseline: Baseline
) -> SuiteMatch:
    """With the suite that gave the saved answers as base, if that can run again."""
    if saved is None:
        return SuiteMatch(head.project, head, head, problem=Reason(Cause.NOT_IN_SNAPSHOT))
    release = baseline.project.suites.get(saved.name) if baseline.project else None
    if not saved.committed or not snapshot.commit:
        why = "it was saved from files that were not committed."
    elif baseline.revision is None:
        why = f"its commit, {snapshot.commit[:7]}, is not in this clone."
    elif release is None:
        why = f"its config cannot be read. {baseline.error or ''}".strip()
    elif release.config.http or release.config.base_env:
        why = "its target is a service, which has moved on."
    else:
        return SuiteMatch(head.project, head, runnable(release, head), saved=saved)
    return SuiteMatch(head.project, head, head, saved=saved, problem=Reason(Cause.RELEASE_GONE, why))


def runnable(base: Suite, head: Suite) -> Suite:
    """A change that adds a `setup` command, a home folder, or base's URL or variables, says how to run base too."""
    config, service = base.config, head.config.http
    if head.config.setup and not config.setup and not config.http:
        config = replace(config, setup=head.config.setup)
    if folders := {name: head.config.env[name] for name in OWN_FOLDER_VARIABLES if name in head.config.env}:
        config = replace(config, env=folders | config.env)
    if base_env := head.config.base_env or config.base_env:
        config = replace(config, env=config.env | base_env)
    if config.http and isinstance(service, Service) and service.base:
        has_own = isinstance(config.http, Service) and config.http.base
        config = config if has_own else replace(config, http=service)
    return base if config is base.config else Suite(base.project, base.name, config)


def _transplant(definition: Project, host: Project) -> Project:
    """One revision's suites on the other's files, with its default thresholds, and its models where it has them."""
    models = definition.config.models | host.config.models
    config = replace(definition.config, models=models, gate=host.config.gate)
    # Where the config moved alone, its old paths still count from its old folder.
    prompts = [prompt_path(definition, suite.prompt) for suite in config.suites.values() if suite.prompt]
    stayed = any(map(host.revision.exists, filter(None, prompts)))
    return Project(host.revision, definition.path if stayed else host.path, config)
