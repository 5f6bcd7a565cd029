"""Which suite and case of base each one of head is, even under a new name."""

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.cases import Case, question_key
from evalsieve.project.config import Service
from evalsieve.project.project import Project, Suite
from evalsieve.workflows.revisions import Revisions


class Pairing(Struct):
    head: Suite  # the target at head; for a removed suite, base's definition on head's files
    base: Suite  # the target at base; for a new suite, head's definition on base's files
    earlier: Suite | None  # as base defined it, cases and thresholds included; None for a new suite
    removed: bool = False


def pair_suites(revisions: Revisions) -> list[Pairing]:
    head, base = revisions.head, revisions.base
    gone = [suite for name, suite in base.suites.items() if name not in head.suites] if base else []
    borrowed: Project | None = None
    pairings = []
    for name, suite in head.suites.items():
        if earlier := (base.suites.get(name) if base else None) or _take_most_alike(suite, gone):
            pairings.append(Pairing(suite, _runnable(earlier, suite), earlier))
        else:
            borrowed = borrowed or _transplant(
                head, base or Project(revisions.base_revision, head.path, head.config)
            )
            pairings.append(Pairing(suite, borrowed.suites[name], None))
    if base and gone:
        at_head = _transplant(base, head)
        pairings += [Pairing(at_head.suites[suite.name], suite, suite, removed=True) for suite in gone]
    return pairings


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


def _take_most_alike(suite: Suite, candidates: list[Suite]) -> Suite | None:
    if not candidates:
        return None
    questions = set(map(question_key, suite.cases))

    def likeness(other: Suite) -> tuple[int, bool]:
        targets = [
            (s.config.prompt, s.config.python, s.config.command, s.config.http) for s in (suite, other)
        ]
        return len(questions.intersection(map(question_key, earlier_cases(other)))), targets[0] == targets[1]

    best = max(candidates, key=likeness)
    if not any(likeness(best)):
        return None
    candidates.remove(best)
    return best


def earlier_cases(suite: Suite | None, held_out: bool = False) -> list[Case]:
    """None where base's are not valid: a change that mends them must not be held up."""
    try:
        return [] if suite is None else suite.holdout if held_out else suite.cases
    except InputError:
        return []


def pair_cases(new: Sequence[Case], old: Sequence[Case]) -> list[tuple[Case | None, Case | None]]:
    """By id, and then by what they ask. Head's order, then the removed ones."""
    unmatched = {case.id: case for case in old}
    by_id = {case.id: unmatched.pop(case.id) for case in new if case.id in unmatched}
    by_question: dict[bytes, deque[Case]] = defaultdict(deque)
    for case in unmatched.values():
        by_question[question_key(case)].append(case)
    pairs: list[tuple[Case | None, Case | None]] = []
    for case in new:
        earlier = by_id.get(case.id)
        if earlier is None and unmatched and (alike := by_question.get(question_key(case))):
            earlier = unmatched.pop(alike.popleft().id)
        pairs.append((case, earlier))
    return pairs + [(None, case) for case in unmatched.values()]
