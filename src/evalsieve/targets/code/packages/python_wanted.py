"""Reads what one revision's requirements files, pyproject.toml and uv.lock ask for."""

import posixpath
import re
import tomllib
from collections.abc import Iterable
from typing import Any, NamedTuple

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.requirements import (
    hashed_lines,
    included_file,
    is_requirements,
    normalized,
    requirement_name,
)
from evalsieve.project.revision import Revision, join
from evalsieve.targets.code.packages.side import CannotInstall, read_text

ARCHIVES = (".whl", ".tar.gz", ".zip")
_FOLDER = re.compile(
    r"(?:(?:-e|--editable)[\s=]*|[\w.\[\],-]+\s*@\s*(?=file:))?(?:file:)?([^-\s:@;\[][^\s:@;\[]*)(\[.*\])?"
)


class Group(NamedTuple):
    """Packages that are installed together: a requirements file, an extra or a dependency group."""

    path: str
    option: tuple[str, ...] = ()  # selects it in `uv sync`
    is_main: bool = False


class Wanted(NamedTuple):
    """One requirement."""

    path: str  # of its manifest
    line: str
    specifier: SpecifierSet | None  # None for a URL or a file
    hashes: str = ""


class WantedPackages:
    """The requirements that apply to an interpreter. A uv.lock among the manifests stands for all the others."""

    def __init__(self, revision: Revision, manifests: Iterable[str], markers: dict[str, str]) -> None:
        self._markers = markers
        self.by_name: dict[str, list[Wanted]] = {}
        self.groups: dict[Group, set[str]] = {}
        self.folders: set[str] = set()  # projects that are installed from the repository
        self.options: dict[str, list[str]] = {}  # by requirements file
        # Each is a file, one that it names, and whether as constraints.
        self.includes: set[tuple[str, str, bool]] = set()
        self.locked: dict[str, list[dict[str, Any]]] = {}  # the entries of uv.lock
        paths = [path for path in manifests if revision.exists(path)]
        self.locks = [path for path in paths if posixpath.basename(path) == "uv.lock"]
        for path in self.locks or paths:
            try:
                if self.locks:
                    self._read_lock(path, tomllib.loads(read_text(revision, path)))
                elif path.endswith("pyproject.toml"):
                    self._read_pyproject(path, tomllib.loads(read_text(revision, path)))
                elif is_requirements(path):
                    self._read_requirements(path, read_text(revision, path))
            except (ValueError, LookupError, AttributeError, TypeError) as error:
                raise CannotInstall(f"{path} cannot be read: {error}.") from None
        for path in paths:
            kinds = {constrains for _, used, constrains in self.includes if used == path}
            if kinds == {True} or "constraints" in posixpath.basename(path):
                self.groups.pop(Group(path), None)

    def needed_by(self, names: Iterable[str]) -> set[str]:
        """Returns `names` and, as far as a lock file tells, all that they depend on."""

        def dependencies(name: str) -> list[str]:
            entries = self.locked.get(name, ())
            extras = (edges for entry in entries for edges in entry.get("optional-dependencies", {}).values())
            edges = [edge for entry in entries for edge in entry.get("dependencies", ())]
            # A third-party package is locked with only those extras that something asks for.
            return [edge["name"] for edge in edges + [edge for each in extras for edge in each]]

        return set(
            breadth_first(names, lambda name: dependencies(name) if name in self.by_name else []).came_from
        )

    def _read_requirements(self, path: str, text: str) -> None:
        folder, name = posixpath.split(path)
        group = Group(path, is_main=name == "requirements.txt")
        for line, hashes in hashed_lines(text).items():
            if included := included_file(line):
                self.includes.add((path, join(folder, included[0]), included[1]))
            elif not self._add(group, line, hashes):
                self.options.setdefault(path, []).append(line)

    def _read_pyproject(self, path: str, document: dict[str, Any]) -> None:
        project, uv = document.get("project", {}), document.get("tool", {}).get("uv", {})
        groups = {Group(path, is_main=True): project.get("dependencies", [])}
        groups |= {
            Group(path, ("--extra", k)): v for k, v in project.get("optional-dependencies", {}).items()
        }
        groups |= {Group(path, ("--group", k)): v for k, v in document.get("dependency-groups", {}).items()}
        groups[Group(path, ("--dev",))] = uv.get("dev-dependencies", [])
        for group, lines in groups.items():
            for line in lines:
                if isinstance(line, str) and requirement_name(line) != normalized(project.get("name", "")):
                    self._add(group, line)

    def _add(self, group: Group, line: str, hashes: str = "") -> bool:
        """Returns False if the line is an option, or names no package."""
        name, folder = requirement_name(line), _FOLDER.fullmatch(line)
        if folder and (not name or "file:" in line) and not folder[1].endswith(ARCHIVES):
            self.folders.add(join(posixpath.dirname(group.path), folder[1]))
            return True
        if not name:
            return False
        try:
            parsed = Requirement(line)
            if parsed.marker and not parsed.marker.evaluate(self._markers):
                return True
            specifier = None if parsed.url or line.endswith(ARCHIVES) else parsed.specifier
        except InvalidRequirement:
            specifier = None
        self.by_name.setdefault(name, []).append(Wanted(group.path, line, specifier, hashes))
        self.groups.setdefault(group, set()).add(name)
        return True

    def _read_lock(self, path: str, document: dict[str, Any]) -> None:
        for entry in document.get("package", ()):
            name, ((kind, place), *_) = entry["name"], entry["source"].items()
            if not any(map(self._applies, entry.get("resolution-markers", [""]))):
                continue
            self.locked.setdefault(name, []).append(entry)
            if kind in ("editable", "virtual", "directory"):
                self._add_member(path, entry)
                self.folders |= {join(posixpath.dirname(path), place)} if kind != "virtual" else set()
            elif kind == "registry":
                pin = SpecifierSet(f"=={entry['version']}")
                self.by_name.setdefault(name, []).append(Wanted(path, f"{name}{pin} from {place}", pin))
            else:
                self.by_name.setdefault(name, []).append(Wanted(path, place, None))

    def _add_member(self, path: str, entry: dict[str, Any]) -> None:
        groups: dict[tuple[str, ...], Any] = {(): entry.get("dependencies", [])}
        for flag, key in (("--extra", "optional-dependencies"), ("--group", "dev-dependencies")):
            groups |= {(flag, name): edges for name, edges in entry.get(key, {}).items()}
        for option, edges in groups.items():
            names = {edge["name"] for edge in edges if self._applies(edge.get("marker", ""))}
            self.groups[Group(f"{path}:{entry['name']}", option, is_main=not option)] = names

    def _applies(self, marker: str) -> bool:
        """uv marks conflicting groups with made-up extras, which say nothing about the interpreter."""
        return not marker or "extra" in marker or Marker(marker).evaluate(self._markers)
