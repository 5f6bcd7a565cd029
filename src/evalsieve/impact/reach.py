"""Which suites a change reaches, and how."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.impact.edges import Walk
from evalsieve.impact.environment import installs, is_environment_file
from evalsieve.project.project import Suite

if TYPE_CHECKING:
    from evalsieve.impact.analysis import Analysis


class Reach(Struct, frozen=True):
    chain: list[str]  # from a changed file to the suite's target; empty if no known path leads there
    reason: str | None = None  # what the chain alone does not say


def trace(base: "Analysis | None", head: "Analysis", changed: set[str]) -> dict[str, Reach]:
    """Head's affected suites. Without a base, any change to the config reaches them all."""
    found = {name: _reach(base, head, suite, changed) for name, suite in head.project.suites.items()}
    for side in filter(None, (head, base)):
        side.graph.cache.save()
    return {name: reach for name, reach in found.items() if reach}


def environment_changed(base: "Analysis", head: "Analysis", suite: Suite) -> list[str]:
    """The suite's dependency files that now install something else."""
    paths = set(head.environment_files(suite))
    with suppress(InputError):
        paths.update(base.environment_files(base.project.suites.get(suite.name, suite)))
    before, after = base.project.revision, head.project.revision
    return sorted(
        path
        for path in paths
        if before.digest(path) != after.digest(path)
        and (installs(before, path) or None) != (installs(after, path) or None)
    )


def _reach(base: "Analysis | None", head: "Analysis", suite: Suite, changed: set[str]) -> Reach | None:
    config = suite.config
    if not changed:
        always = (config.command or config.http) and not config.uses
        return Reach([], head.target_walk(suite).unknown) if always else None
    target = head.target_walk(suite)
    old = base.project.suites.get(suite.name) if base else None
    walks = [target]
    if not _chain(walks, changed):
        head.graph.cache.save()  # base holds mostly the same files
        walks += _on_base(base, old, lambda side, twin: side.target_walk(twin))
    if chain := _chain(walks, changed):
        return Reach(_to_target(chain, suite, target))
    if any(map(is_environment_file, changed)):
        edited = environment_changed(base, head, suite) if base else head.environment_files(suite)
        if paths := [path for path in edited if path in changed]:
            return Reach(_to_target(paths[:1], suite, target), "its installed packages changed")
    if reason := _config_change(base, suite, old, changed):
        return Reach(_to_target([suite.project.path], suite, target), reason)
    rulers = [_ruler(head, suite), *_on_base(base, old, _ruler)]
    if chain := _chain(rulers, changed):
        return Reach(_to_target(chain, suite, target), "its cases or checks changed")
    unknown = next((walk.unknown for walk in (*walks, rulers[0]) if walk.unknown), None)
    return Reach([], unknown) if unknown else None


def _on_base(
    base: "Analysis | None", old: Suite | None, walk: Callable[["Analysis", Suite], Walk]
) -> Iterator[Walk]:
    """An invalid part of base was repaired by a change to a file that head's walk finds."""
    try:
        if base and old:
            yield walk(base, old)
    except InputError:
        return


def _chain(walks: list[Walk], changed: set[str]) -> list[str]:
    return next((walk.chain(path) for walk in walks for path in walk.came_from if path in changed), [])


def _to_target(chain: list[str], suite: Suite, target: Walk) -> list[str]:
    entry = next(iter(target.came_from), None) if not suite.config.http else None
    return chain if entry is None or entry in chain else [*chain, entry]


def _ruler(side: "Analysis", suite: Suite) -> Walk:
    """The files that decide what is asked, and how it is scored."""
    project = side.project
    walk = Walk(dict.fromkeys([*suite.case_files, *suite.holdout_files]))
    try:
        checks = [check for case in suite.cases + suite.holdout for check in case.checks]
    except InputError as error:
        return Walk(walk.came_from, str(error))
    walk.came_from |= {project.locate(check.file): None for check in checks if check.file}
    for reference in dict.fromkeys(check.code for check in checks if check.code):
        walk = walk.then(side.function_walk(reference))
    for path in (*suite.case_files, *suite.holdout_files):  # a rubric may include a file
        walk = walk.then(Walk(side.graph.walk_prompt(path).came_from))
    if "{%" in repr(suite.config.checks):
        included = side.graph.walk_prompt(project.path).came_from
        walk = walk.then(Walk(dict.fromkeys(included.keys() - {project.path})))
    return walk


def _config_change(base: "Analysis | None", suite: Suite, old: Suite | None, changed: set[str]) -> str | None:
    if old is None:
        if base:
            return "it is new"
        return "the config changed" if suite.project.path in changed else None
    if old.project.folder != suite.project.folder:
        return "the config moved"
    if suite.project.path not in changed:
        return None
    for what, part in _PARTS.items():
        try:  # compared as JSON, since the order of keys in a schema matters to a model
            same = msgspec.json.encode(part(old)) == msgspec.json.encode(part(suite))
        except InputError:
            same = False
        if not same:
            return f"{what} changed"
    return None


_PARTS: dict[str, Callable[[Suite], object]] = {
    "its part of the config": lambda suite: suite.config,
    "its model": lambda suite: suite.config.prompt and suite.model,
    "its judge": lambda suite: [
        c.model for case in suite.cases + suite.holdout for c in case.checks if c.model
    ],
}
