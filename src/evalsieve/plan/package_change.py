"""Whether a change to manifests and lock files touches a package that a suite's code may load."""

from collections.abc import Collection, Iterable
from pathlib import Path

from evalsieve.impact.analysis import Analysis
from evalsieve.impact.environment import installs, manifests_for
from evalsieve.impact.languages.registry import imported_packages, language_of
from evalsieve.impact.mentions import SOURCE
from evalsieve.impact.packages import changed_packages
from evalsieve.impact.requirements import is_prose, is_requirements
from evalsieve.impact.runtime_pins import VERSION_FILES
from evalsieve.project.project import Suite
from evalsieve.targets.code.digests import UNSEEN
from evalsieve.targets.code.packages.python_modules import Distributions
from evalsieve.targets.code.packages.python_site import constrained_by
from evalsieve.targets.code.rehearsal import Loaded
from evalsieve.targets.code.trace import ANY_PACKAGE

# Libraries import these within their test and debugging helpers.
_DEVELOPMENT_TOOLS = {
    f"python:{name}"
    for name in (
        "pytest",
        "_pytest",
        "hypothesis",
        "IPython",
        "black",
        "mypy",
        "sphinx",
        "coverage",
        "setuptools",
        "pip",
    )
}


def manifests_of(sides: dict[Suite, Analysis], files: Collection[str], own_language: bool) -> set[str]:
    """Returns the manifests that apply to some files, in their own language or else in that of the suite's target."""
    found = {
        path for suite, side in sides.items() if not own_language for path in side.manifests_of(suite, files)
    }
    for side in sides.values() if own_language else ():
        for language in {language_of(path) for path in files if path.endswith(SOURCE)}:
            found.update(
                manifests_for(side.project.revision, side.graph.index, [side.project.path, *files], language)
            )
    found -= {path for path in found if path.endswith(VERSION_FILES)}  # see runtime_change.py
    return found - {path for path in found.intersection(files) if _is_data(path, sides.values())}


def edited_manifests(
    sides: dict[Suite, Analysis],
    manifests: set[str],
    files: Collection[str],
    loaded: Loaded,
    changed: frozenset[str],
) -> list[str]:
    """Returns the edited manifests, or none if no package that they change is loaded.

    `sides` has base and then head. `files` are the code's on either side, and `loaded` is head's trace.
    """
    before, now = (side.project.revision for side in sides.values())
    edited = sorted(path for path in changed & manifests if installs(before, path) != installs(now, path))
    if not edited:
        return []
    folders = [Path(folder) for folder in dict.fromkeys(loaded.package_folders)]
    runs_scripts = (
        any(suite.config.command or suite.config.setup for suite in sides) or UNSEEN in loaded.reads
    )
    differing = changed_packages(
        before, now, manifests, constrained_by(folders), runs_scripts or not loaded.is_traced
    )
    if (
        differing
        and loaded.is_traced
        and not loaded.failure
        and ANY_PACKAGE not in loaded.packages | loaded.deferred_packages
    ):
        # What head did not get to, and what base's version of a file needs, is known only from its imports.
        unseen = _imports(next(iter(sides.values())), changed.intersection(files))
        if not loaded.complete:
            unseen |= {name for side in sides.values() for name in _imports(side, files)}
        unseen |= loaded.deferred_packages - _DEVELOPMENT_TOOLS
        installed = Distributions(folders)
        differing &= installed.providing(loaded.packages, differing) | installed.with_requirements(
            installed.providing(unseen - loaded.packages, differing)
        )
    return [] if differing == frozenset() else edited


def _is_data(path: str, sides: Iterable[Analysis]) -> bool:
    """Whether a file that the target reads only has a manifest's name, as a prompt in `constraints.txt` does."""
    return is_requirements(path) and any(is_prose(side.project.revision.source(path)) for side in sides)


def _imports(side: Analysis, files: Iterable[str]) -> set[str]:
    sources = (path for path in files if path.endswith(SOURCE))
    return {name for path in sources for name in imported_packages(path, side.project.revision.source(path))}
