"""Runs code as far as its first model call, which is not sent, to see what it loads."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from msgspec import Struct

from evalsieve.errors import CaseError, MissingKey, Outage, Unusable
from evalsieve.impact.languages.registry import imported_packages
from evalsieve.impact.mentions import SOURCE
from evalsieve.project.cases import Case
from evalsieve.project.revision import Revision
from evalsieve.targets.code.conventions import conventional_paths, files_of
from evalsieve.targets.code.digests import UNSEEN
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.support import SupportFunction
from evalsieve.targets.code.target import CodeTarget

_MAX_CASES, _MAX_RESTARTS = 50, 5


class Loaded(Struct):
    """What a target was seen to load."""

    reads: dict[str, str | None] = {}  # as in an answer
    packages: set[str] = set()
    package_folders: list[str] = []
    variables: set[str] = set()
    complete: bool = True  # every case ran to its end, so there is no more to see
    is_traced: bool = True  # False if no Python or Node process ran
    failure: str | None = None  # why the first case did not get as far as its model call
    untracked: list[str] = []  # the git-ignored or built files that it could read later
    deferred_packages: set[str] = set()  # those that its libraries may import after the first model call
    conventional_paths: set[str] = set()  # the inert files and folders that its libraries' source names
    tools: dict[str, bool] = {}  # those that its first model call offers, as `offered_tools` returns them


async def rehearse(
    target: CodeTarget, new_launcher: Callable[[], Launcher], cases: Sequence[Case], concurrency: int
) -> Loaded:
    """`new_launcher` makes a rehearsal's launcher."""
    keys: dict[str, str] = {}
    while True:
        launcher = new_launcher()
        launcher.trace.environ |= keys
        try:
            loaded = await _run_cases(target.with_launcher(launcher), cases, concurrency)
            break
        except MissingKey as error:  # as on a fork's pull request; nothing is sent, so any key will do
            if error.variable in keys:
                raise
            keys[error.variable] = "no-key-is-needed-to-trace"
    if not loaded.complete:
        loaded.conventional_paths = conventional_paths(
            _library_files(launcher, target.revision, target.files)
        )
    return loaded


def _library_files(launcher: Launcher, revision: Revision, known: Collection[str]) -> list[str]:
    """Returns those that were loaded, and all of each package that the source has yet to import."""
    trace, folder = launcher.trace, launcher.workspace.folder
    sources = (path for path in {*known, *trace.dependencies} if path.endswith(SOURCE) and path[0] != "*")
    imported = {name for path in sources for name in imported_packages(path, revision.source(path))}
    folders = [
        *map(Path, trace.package_folders),
        *(above / "node_modules" for above in (folder, *folder.parents)),
    ]
    return [*trace.installed_files, *files_of(imported - trace.packages, set(folders))]


async def _run_cases(target: CodeTarget, cases: Sequence[Case], concurrency: int) -> Loaded:
    launcher, slots = await target.open_launcher(), asyncio.Semaphore(concurrency)
    trace = launcher.trace

    async def run(case: Case) -> str | None:
        try:
            async with slots:
                await target.answer(case)
        except (CaseError, Outage, Unusable) as error:
            return str(error)
        return None

    error = await run(cases[0])
    failure, others = None if trace.stopped else error, cases[1:_MAX_CASES]
    if trace.stopped:  # each case takes a new process, so only those that may load something else are run
        kinds = {(repr(case.tags), repr(case.vars)): case for case in reversed(cases)}
        others = [case for case in reversed(kinds.values()) if case is not cases[0]][:_MAX_RESTARTS]
    elif failure or trace.online or UNSEEN in trace.dependencies or not trace.started:
        others = []  # it may have called a model in a way that cannot be stopped
    errors = await asyncio.gather(*map(run, others), return_exceptions=True)
    if problem := next((each for each in errors if isinstance(each, BaseException)), None):
        raise problem
    trace.dependencies |= launcher.workspace.build_inputs  # it may read a built file later
    return Loaded(
        target.reads(trace),
        trace.packages,
        trace.package_folders,
        trace.variables,
        complete=len(others) + 1 == len(cases)
        and not (trace.stopped or any(errors) or isinstance(target, SupportFunction)),
        is_traced=trace.started,
        failure=failure,
        untracked=sorted(launcher.workspace.untracked),
        deferred_packages=trace.deferred_packages,
        tools=trace.tools,
    )
