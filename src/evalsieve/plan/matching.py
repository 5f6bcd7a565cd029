"""Matches each suite and case of head with base's, even under a new name."""

from collections import defaultdict, deque
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.plan.baseline import Baseline, most_alike, valid_cases
from evalsieve.plan.snapshot import SavedCase, SavedSuite, Snapshot, question_digest
from evalsieve.project.cases import Case
from evalsieve.project.config import Service
from evalsieve.project.project import Project, Suite
from evalsieve.verdict.reasons import Cause, Reason

OldCase = TypeVar("OldCase", Case, SavedCase)
OldSuite = TypeVar("OldSuite", Suite, SavedSuite)


class SuiteMatch(Struct, frozen=True):
    head: Suite  # to run as head; for a removed suite, base's definition on head's files
    base: Suite  # to run as base; for a new suite, head's definition on base's files
    earlier: Suite | None = None  # as base's commit defined it, with its cases and thresholds
    saved: SavedSuite | None = None  # as the snapshot has it
    removed: bool = False
    problem: Reason | None = None  # why `base` cannot run


def match_suites(head: Project, baseline: Baseline) -> list[SuiteMatch]:
    """Head's suites, then those that the change removes. A snapshot's removed suites are not run."""
    if snapshot := baseline.snapshot:
        saved, _ = _match_by_content(head, snapshot.suites)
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
        SuiteMatch(suite, _runnable(earlier[name], suite), earlier[name])
        if name in earlier
        else SuiteMatch(suite, on_base.suites[name], problem=problem)
        for name, suite in head.suites.items()
    ]
    if base and removed:
        on_head = _transplant(base, head)
        matches += [SuiteMatch(on_head.suites[old.name], old, old, removed=True) for old in removed]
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
    keys = ("prompt", "python", "command", "http")
    same = isinstance(other, Suite) and all(
        getattr(suite.config, k) == getattr(other.config, k) for k in keys
    )
    return len(shared), same


def _with_release(
    head: Suite, saved: SavedSuite | None, snapshot: Snapshot, baseline: Baseline
) -> SuiteMatch:
    """With the suite that gave the saved answers as base, if that can run again."""
    if saved is None:
        return SuiteMatch(head, head, problem=Reason(Cause.NOT_IN_SNAPSHOT))
    release = baseline.project.suites.get(saved.name) if baseline.project else None
    if not saved.committed or not snapshot.commit:
        why = "it was saved from files that were not committed."
    elif baseline.revision is None:
        why = f"its commit, {snapshot.commit[:7]}, is not in this clone."
    elif release is None:
        why = f"its config cannot be read. {baseline.error or ''}".strip()
    elif release.config.http:
        why = "its target is a service, which has moved on."
    else:
        return SuiteMatch(head, _runnable(release, head), saved=saved)
    return SuiteMatch(head, head, saved=saved, problem=Reason(Cause.RELEASE_GONE, why))


def _runnable(base: Suite, head: Suite) -> Suite:
    """A change that adds a `setup` command or base's URL says how to run base too."""
    config, service = base.config, head.config.http
    if head.config.setup and not config.setup and (config.python or config.command):
        config = replace(config, setup=head.config.setup)
    if config.http and isinstance(service, Service) and service.base:
        has_own = isinstance(config.http, Service) and config.http.base
        config = config if has_own else replace(config, http=service)
    return base if config is base.config else Suite(base.project, base.name, config)


def _transplant(definition: Project, host: Project) -> Project:
    """One revision's suites on the other's files, with its default thresholds, and its models where it has them."""
    models = definition.config.models | host.config.models
    config = replace(definition.config, models=models, gate=host.config.gate)
    # Where the config moved alone, its old paths still count from its old folder.
    prompts = [suite.prompt for suite in config.suites.values() if suite.prompt]
    stayed = any(host.revision.exists(definition.locate(prompt)) for prompt in prompts)
    return Project(host.revision, definition.path if stayed else host.path, config)
