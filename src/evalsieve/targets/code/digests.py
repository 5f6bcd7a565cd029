"""Digests of a target's dependencies at one revision, for cache keys and for validating stored answers.

A dependency is a path, a folder's listing (`prompts/`), or one of the names below.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evalsieve import limits
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.impact.environment import is_manifest, module_settings_in, settings_in
from evalsieve.impact.inert import is_about_the_repository, is_inert
from evalsieve.project.project import CONFIG_NAMES
from evalsieve.project.revision import Revision, WorkingTree

EVERYTHING = "**"
UNSEEN = "*unseen"  # whatever a program that cannot be traced may read: every file that is not inert
UNWATCHED = "*unwatched"  # whatever native code may read, where there are no access times to show it
LINKS = "*links"  # where the links to folders lead, which native code follows unseen
# Each of these is followed by a path or a name.
BUILT = "*built "  # a file that `setup` made. It has no digest, since it is not there until `setup` has run.
BUILT_FROM = "*input of setup "  # a dependency of the files that `setup` made
GENERATED = "*generated "  # a file that a generator wrote among the checkout's installed packages
ALIKE = "*files like "  # which files a folder has with one extension, as in `docs/*.md`, and which folders
IGNORED = "*ignored "  # a git-ignored file of the checkout
OUTSIDE = "*outside "  # a file outside the repository that `shared` does not declare
INSTALLED = "*installed "  # a folder of installed packages
SETTINGS = "*settings "  # a manifest, apart from what it installs
MODULE_SETTINGS = "*module settings "  # what a loader reads in a package.json to resolve imports
ENV_FILE = "*env file "  # these two depend on the suite, so `TargetEnvironment` has their digests
VARIABLE = "*variable "
SERVER = "*server "  # the address of one that the answer depends on. It has no digest.

_FOLDER = "folder"
NODE_RECORDS = (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")


class DependencyDigests:
    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._known: dict[str, str | None] = {}

    def of(self, name: str) -> str | None:
        """Returns a dependency's digest, or None if it does not exist."""
        if name not in self._known:
            self._known[name] = self._compute(name)
        return self._known[name]

    def is_source(self, name: str) -> bool:
        """Whether a file or folder is part of the revision."""
        folder, _, last = name.rstrip("/").rpartition("/")
        return name == "./" or last in self._listings.get(folder or ".", ())

    def text(self, path: str) -> str:
        with suppress(InputError):
            return self._revision.source(path)
        return ""

    def is_as_in_checkout(self, path: str) -> bool:
        if isinstance(self._revision, WorkingTree) or self.of(path) == _FOLDER:
            return True
        return self.of(path) == DependencyDigests(WorkingTree(self._revision.root))._of_file(path)

    def below(self, folder: str, paths: Iterable[str]) -> list[tuple[str, str | None]]:
        """Returns each path, relative to `folder`, with its digest. Moving the folder changes nothing."""
        return sorted((posixpath.relpath(path, folder or "."), self.of(path)) for path in set(paths))

    def _compute(self, name: str) -> str | None:
        revision = self._revision
        if name in (EVERYTHING, UNSEEN, UNWATCHED):
            paths = (path for path in revision.files if covers(name, path))
            return digest([(os.fsencode(path), self.of(path)) for path in paths]).hex()
        if name == LINKS:
            return digest(sorted(os.fsencode(f"{a}\0{b}") for a, b in revision.folder_links().items())).hex()
        if name.startswith((BUILT, SERVER)):
            return None
        if name.startswith(BUILT_FROM):
            return self.of(name.removeprefix(BUILT_FROM))
        if name.startswith(IGNORED):
            return digest_on_disk(revision.root / name.removeprefix(IGNORED))
        if name.startswith((GENERATED, OUTSIDE)):
            return digest_on_disk(revision.root / Path(name.partition(" ")[2]).expanduser())
        if name.startswith(ALIKE):
            return digest(sorted(map(os.fsencode, self._alike(name.removeprefix(ALIKE))))).hex()
        if name.startswith(INSTALLED):
            return _installed_digest(revision.root / Path(name.removeprefix(INSTALLED)).expanduser())
        if name.startswith(SETTINGS):
            return digest(settings_in(revision, name.removeprefix(SETTINGS))).hex()
        if name.startswith(MODULE_SETTINGS):
            return digest(module_settings_in(revision, name.removeprefix(MODULE_SETTINGS))).hex()
        if name.endswith("/"):
            names = self._listings.get(name[:-1])
            return digest(sorted(map(os.fsencode, names))).hex() if names else None
        return _FOLDER if name in self._listings else self._of_file(name)

    def _alike(self, pattern: str) -> Iterator[str]:
        folder, _, extension = pattern.rpartition("*")
        for name in self._listings.get(folder[:-1] or ".", ()):
            if folder + name in self._listings:
                yield from [name] * (bool(folder) or not is_inert(f"{name}/data"))
            elif posixpath.splitext(name)[1] == extension and may_be_data(folder + name):
                yield name

    def _of_file(self, path: str) -> str | None:
        try:
            return self._revision.digest(path)
        except InputError:  # too large to hash, so its commit and modification time identify it
            file = self._revision.root / path
            return f"{self._revision.commit} {file.exists() and file.stat().st_mtime_ns}"

    @cached_property
    def _listings(self) -> dict[str, set[str]]:
        listings: dict[str, set[str]] = {}
        for path in self._revision.files:
            while path:
                path, _, name = path.rpartition("/")
                listings.setdefault(path or ".", set()).add(name)
        return listings


def may_be_data(path: str) -> bool:
    """Whether a file is anything but a README or the like, a manifest or our own config."""
    return not (is_about_the_repository(path) or is_manifest(path) or path.endswith(CONFIG_NAMES))


def covers(name: str, path: str) -> bool:
    """Whether a file is among those that `EVERYTHING`, `UNSEEN` or `UNWATCHED` stands for."""
    return name == EVERYTHING or (may_be_data(path) if name == UNWATCHED else not is_inert(path))


def path_in(name: str) -> str:
    """Returns the file or folder that a dependency names, or "" if it stands for many."""
    if name.startswith(ALIKE):
        return name.removeprefix(ALIKE).rpartition("*")[0]
    prefix = next(
        (each for each in (BUILT, IGNORED, SETTINGS, MODULE_SETTINGS, ENV_FILE) if name.startswith(each)), ""
    )
    return "" if name.startswith("*") and not prefix else name.removeprefix(prefix).removeprefix("./")


def digest_on_disk(file: Path, without: bytes = b"") -> str | None:
    """Returns a digest of a file's content less `without`. Its size and time identify a large one, or a folder."""
    with suppress(OSError):
        about = file.stat()
        if file.is_file() and about.st_size <= limits.FILE_BYTES:
            return digest(file.read_bytes().replace(without, b"")).hex()
        return f"{about.st_size} {about.st_mtime_ns}"
    return None


def _installed_digest(folder: Path) -> str | None:
    """pip names a folder after each package's version, and Node's package managers keep a record."""
    versions = sorted(entry.name for entry in folder.glob("*.dist-info"))
    return digest(versions, [digest_on_disk(folder / name) for name in NODE_RECORDS]).hex()
