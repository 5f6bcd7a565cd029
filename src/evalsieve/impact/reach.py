"""Decides which suites a change affects, and through which files. In doubt, a suite is affected."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from evalsieve.checks.base import Check
from evalsieve.errors import InputError
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.edges import Walk
from evalsieve.impact.environment import installs, is_manifest
from evalsieve.impact.packages import changed_packages
from evalsieve.impact.requirements import ARCHIVES, is_requirements
from evalsieve.project.project import Project, Suite


class Reach(Struct, frozen=True):
    """How a change reaches one suite."""

    chain: list[str]  # from a changed file to the suite's target; empty if no known path leads there
    reason: str | None = None  # why it is affected, where the chain does not explain it


def trace(base: Analysis | None, head: Analysis, changed: set[str]) -> dict[str, Reach]:
    """Returns head's affected suites by name. Without a base, any change to the config affects them all."""
    found = {name: _reach(base, head, suite, changed) for name, suite in head.project.suites.items()}
    for side in filter(None, (head, base)):
        side.graph.cache.save()
    return {name: reach for name, reach in found.items() if reach}


def every_chain(base: Analysis | None, head: Analysis, name: str, changed: set[str]) -> Iterator[list[str]]:
    """Yields a chain from each changed file that reaches a suite, where `trace` gives only the nearest.

    Where there are held-out cases, what the cases and checks use is left out, since it may give them away.
    """
    if not (changed and (suite := head.project.suites.get(name))):
        return
    old = base.project.suites.get(name) if base else None
    with suppress(InputError):  # the suite's own error says so
        walks = [target := head.target_walk(suite)]
        if not all(map(head.project.revision.exists, changed)):
            walks += _walk_on_base(base, old, lambda side, base_suite: side.target_walk(base_suite))
        if not any(side.config.holdout for side in (suite, old) if side):
            walks.append(eval_walk(head, suite))
        chains = [walk.chain(path) for walk in walks for path in walk.came_from if path in changed]
        chains += [[path] for path in _edited_manifests(base, head, suite, changed)]
        chains += [[suite.project.path]] if _config_change(base, suite, old, changed) else []
        yield from (_ending_at_target(chain, suite, target) for chain in chains)


def environment_changed(base: Analysis, head: Analysis, suite: Suite) -> list[str]:
    """Returns the suite's manifests and lock files that install something else on head than on base."""
    paths = set(head.environment_files(suite))
    with suppress(InputError):  # base's suite may be invalid. A git failure is no InputError, and is raised
        paths.update(base.environment_files(base.project.suites.get(suite.name, suite)))
    before, after = base.project.revision, head.project.revision
    edited = sorted(
        path
        for path in paths
        if before.digest(path) != after.digest(path)
        and (installs(before, path) or None) != (installs(after, path) or None)
    )
    runs_scripts = not suite.config.function or suite.config.setup
    if not runs_scripts and all(path.endswith("package.json") for path in edited):
        return [] if changed_packages(before, after, edited, runs_scripts=False) == frozenset() else edited
    return edited


def _reach(base: Analysis | None, head: Analysis, suite: Suite, changed: set[str]) -> Reach | None:
    """Returns how the change reaches a suite, or None if it certainly does not."""
    config = suite.config
    if not changed:
        always = (config.command or config.http) and not config.uses
        return Reach([], head.target_walk(suite).unknown) if always else None
    target = head.target_walk(suite)
    old = base.project.suites.get(suite.name) if base else None
    walks = [target]
    if not _chain_from_change(walks, changed):
        head.graph.cache.save()  # so that base, which has mostly the same files, can reuse the facts
        walks += _walk_on_base(base, old, lambda side, base_suite: side.target_walk(base_suite))
    if chain := _chain_from_change(walks, changed):
        return Reach(_ending_at_target(chain, suite, target))
    if paths := _edited_manifests(base, head, suite, changed):
        return Reach(_ending_at_target(paths[:1], suite, target), "its installed packages changed")
    if reason := _config_change(base, suite, old, changed):
        return Reach(_ending_at_target([suite.project.path], suite, target), reason)
    eval_walks = [eval_walk(head, suite), *_walk_on_base(base, old, eval_walk)]
    if chain := _chain_from_change(eval_walks, changed):
        return Reach(_ending_at_target(chain, suite, target), "its cases or checks changed")
    unknown = next((walk.unknown for walk in (*walks, eval_walks[0]) if walk.unknown), None)
    return Reach([], unknown) if unknown else None


def _edited_manifests(base: Analysis | None, head: Analysis, suite: Suite, changed: set[str]) -> list[str]:
    if not any(is_manifest(path) or is_requirements(path) or path.endswith(ARCHIVES) for path in changed):
        return []
    edited = environment_changed(base, head, suite) if base else head.environment_files(suite)
    return [path for path in edited if path in changed]


def _walk_on_base(
    base: Analysis | None, old: Suite | None, walk: Callable[[Analysis, Suite], Walk]
) -> Iterator[Walk]:
    """Yields `walk` of the suite on base, or nothing if it is missing or invalid there.

    Skipping an invalid base is safe: the change that repairs it touches a file that head's walk finds. A
    git failure says nothing about base, so it is raised.
    """
    try:
        if base and old:
            yield walk(base, old)
    except InputError:
        return


def _chain_from_change(walks: list[Walk], changed: set[str]) -> list[str]:
    """Returns the chain from the nearest changed file back to the start of its walk, or []."""
    return next((walk.chain(path) for walk in walks for path in walk.came_from if path in changed), [])


def _ending_at_target(chain: list[str], suite: Suite, target: Walk) -> list[str]:
    """Appends the target's entry file to a chain that does not pass through it."""
    entry = next(iter(target.came_from), None) if not suite.config.http else None
    return chain if entry is None or entry in chain else [*chain, entry]


def eval_walk(side: Analysis, suite: Suite) -> Walk:
    """Returns the files that define the suite's cases and checks."""
    project = side.project
    walk = Walk({})
    try:
        walk = Walk(dict.fromkeys([*suite.case_files, *suite.holdout_files]))  # base lacks a new suite's
        checks = [check for case in suite.cases + suite.holdout for check in case.checks]
    except InputError as error:
        return Walk(walk.came_from, str(error))
    walk.came_from |= _attached(suite)
    walk.came_from |= {project.locate(check.file): None for check in checks if check.file}
    walk.came_from |= dict.fromkeys(_judges_param_files(project, checks))
    for reference in dict.fromkeys(function for check in checks for function in check.functions):
        walk = walk.merged(side.function_walk(reference))
    for path in (*suite.case_files, *suite.holdout_files):  # a rubric may include a file
        walk = walk.merged(Walk(side.graph.walk_prompt(path).came_from))
    if "{%" in repr(suite.config.checks):
        included = side.graph.walk_prompt(project.path).came_from
        walk = walk.merged(Walk(dict.fromkeys(included.keys() - {project.path})))
    return walk


def _judges_param_files(project: Project, checks: list[Check]) -> list[str]:
    """Returns the files from which the `params` of the checks' models are read."""
    names = [name for name in project.config.models if project.param_files(name)]
    used = [check.model for check in checks if check.model] if names else []
    found = []
    for name in names:
        with suppress(InputError):  # then no check has it, since the checks were built
            found += project.param_files(name) if project.model(name, name) in used else []
    return found


def _attached(suite: Suite) -> dict[str, str | None]:
    """Returns each file that a case attaches, with the case file that names it."""
    return {file.path: case.file for case in suite.cases + suite.holdout for file in case.files}


def _config_change(base: Analysis | None, suite: Suite, old: Suite | None, changed: set[str]) -> str | None:
    """Returns how the config's change affects the suite, or None if it does not."""
    if old is None:
        if base:
            return "it is new"
        return "the config changed" if suite.project.path in changed else None
    if old.project.folder != suite.project.folder:
        return "the config moved"
    if suite.project.path not in changed:
        return None
    for what, setting in _SETTINGS.items():
        try:  # compared as JSON, since the order of keys in a schema matters to a model
            same = msgspec.json.encode(setting(old)) == msgspec.json.encode(setting(suite))
        except InputError:
            same = False
        if not same:
            return f"{what} changed"
    return None


_SETTINGS: dict[str, Callable[[Suite], object]] = {
    "its part of the config": lambda suite: suite.config,
    "its model": lambda suite: suite.config.prompt and suite.model,
    "its judge": lambda suite: [
        c.model for case in suite.cases + suite.holdout for c in case.checks if c.model
    ],
}
