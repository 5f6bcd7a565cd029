"""Finds the installed packages that a change to manifests and lock files can affect."""

from collections.abc import Callable, Collection, Iterable, Iterator

from evalsieve.errors import InputError
from evalsieve.impact.edges import breadth_first
from evalsieve.impact.environment import all_manifests, installs
from evalsieve.impact.manifests import Packages
from evalsieve.project.encoding import decode
from evalsieve.project.revision import Revision


class _Unattributable(Exception):
    """An edit may affect any package."""


def changed_packages(
    base: Revision,
    head: Revision,
    manifests: Collection[str],
    constrained_by: Callable[[str], Iterable[str]] = lambda name: (),
    runs_scripts: bool = True,
) -> frozenset[str] | None:
    """Returns the packages whose version or source can differ, like `python:openai` or `node:@ai-sdk/openai`.

    None means that it cannot tell, or that package.json changes how the project's own code runs. Its scripts
    count only for code that `runs_scripts`.

    `manifests` are all those beside or above the code that the target loads, on either side, changed or not:
    the package.json files among them say which members of a workspace count. `constrained_by` gives the
    packages whose version an installed package decides. They count with it, unless a manifest pins them.
    """
    try:
        pairs = list(_edited(base, head, manifests))
    except _Unattributable:
        return None
    if any((old.behaviour or None) != (new.behaviour or None) for old, new in pairs):
        return None
    if runs_scripts and any((old.scripts or None) != (new.scripts or None) for old, new in pairs):
        return None
    changed = {name for pair in pairs for name in _differing(*pair)}
    if not any(found for name in changed for found in constrained_by(name)):
        return frozenset(changed)
    pinned = _pinned(base, manifests) & _pinned(head, manifests)
    walk = breadth_first(changed, lambda name: [each for each in constrained_by(name) if each not in pinned])
    return frozenset(walk.came_from)


def reinstalled_packages(base: Revision, head: Revision, manifests: Collection[str]) -> set[str] | None:
    """Like `changed_packages`, but only for what the edits themselves say about installing."""
    try:
        return {name for pair in _edited(base, head, manifests) for name in _differing(*pair)}
    except _Unattributable:
        return None


def read_packages(revision: Revision, path: str, manifests: Collection[str]) -> Packages | None:
    """Returns what a manifest says about each package. None if it is missing, malformed or of another kind."""
    try:
        if (data := revision.read(path)) is None:
            return None
        text = decode(data, path)
        return next(filter(None, (kind.packages(path, text, manifests) for kind in all_manifests())), None)
    except (InputError, ValueError, LookupError, AttributeError, TypeError):
        return None


def _edited(
    base: Revision, head: Revision, manifests: Collection[str]
) -> Iterator[tuple[Packages, Packages]]:
    for path in manifests:
        if base.digest(path) == head.digest(path):
            continue
        old, new = (read_packages(side, path, manifests) for side in (base, head))
        if old and new:
            alike = (old.settings or None, old.includes) == (new.settings or None, new.includes)
        elif (only := old or new) and base.exists(path) != head.exists(path):
            old, new, alike = (
                old or Packages(only.ecosystem),
                new or Packages(only.ecosystem),
                not only.settings,
            )
        elif (installs(base, path) or None) == (installs(head, path) or None):
            continue
        else:
            raise _Unattributable
        if not alike:
            raise _Unattributable
        yield old, new


def _differing(old: Packages, new: Packages) -> set[str]:
    names = {
        name for name in {*old.versions, *new.versions} if old.versions.get(name) != new.versions.get(name)
    }
    names |= {key[1] for key, chosen in old.choices.items() if new.choices.get(key, chosen) != chosen}
    return {f"{old.ecosystem}:{name}" for name in names}


def _pinned(revision: Revision, manifests: Collection[str]) -> set[str]:
    found = filter(None, (read_packages(revision, path, manifests) for path in manifests))
    return {f"{packages.ecosystem}:{name}" for packages in found for name in packages.pinned}
