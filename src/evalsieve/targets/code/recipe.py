"""What a suite's workspace is made from, besides its revision."""

from msgspec import Struct

from evalsieve.project.revision import Revision


class PackageChange(Struct, frozen=True):
    """A change to a suite's manifests, for which each side needs its own packages."""

    base: Revision
    head: Revision
    manifests: tuple[str, ...]  # all of the suite's, on either side
    edited: tuple[str, ...]  # those that install something else
    runtimes: tuple[tuple[str, str], ...] = ()  # the side's own `python` or `node`, each with its program


class Recipe(Struct, frozen=True):
    """Suites of one revision share a workspace if their recipes are equal."""

    setup: str | None
    shared: tuple[str, ...]  # head's globs, from the repository's root
    change: PackageChange | None
    shared_outside: tuple[str, ...]  # head's globs of files outside the repository
