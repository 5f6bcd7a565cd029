"""Tells the files that a generator has written among installed packages from those that were installed."""

import base64
import csv
import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from evalsieve.targets.code.digests import NODE_RECORDS

_PLACE = re.compile(
    r"(?P<folder>.*?/node_modules)/(\.pnpm/([^/]+/)?node_modules/)?(?P<name>(@[^/]+/)?[^/]+)/"
    r"|(?P<site>.*/(site|dist)-packages)/(?P<top>[^/]+)"
)
_TOOLS_OWN = {".bin", ".cache", ".pnpm", ".store", ".tmp", ".vite", ".vite-temp"}
_START_UP = ("sitecustomize.py", "usercustomize.py", ".pth", "-info", ".egg")
_FINDS_THE_PROJECT = re.compile(r"INIT_CWD|local_prefix|\.\./\.\.(?!/?\w)")
_UNPACKING_SECONDS = 120  # npm stamps a package's files as it unpacks them


class InstalledFiles:
    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self._sites: dict[str, _Site] = {}
        self._modules: dict[str, _NodeModules] = {}

    def is_generated(self, file: str) -> bool:
        """`file` is a real path."""
        with suppress(OSError):
            if (place := _PLACE.match(file)) and (site := place["site"]):
                self._sites[site] = self._sites.get(site) or _Site(Path(site), self._checkout)
                return self._sites[site].is_generated(file[len(site) + 1 :], place["top"])
            if place:
                folder = place["folder"]
                self._modules[folder] = self._modules.get(folder) or _NodeModules(Path(folder))
                return self._modules[folder].is_generated(Path(file), Path(place[0]), place["name"])
        return False


def package_of(file: str) -> str:
    """Returns an installed file's package, like `node_modules/@acme/client` or `site-packages/client`."""
    place = _PLACE.match(f"/{file}")
    assert place
    return f"site-packages/{place['top']}" if place["site"] else f"node_modules/{place['name']}"


def known_inputs(file: str, files: Iterable[str]) -> list[str]:
    """Returns those of a repository's files from which a well-known generator makes `file`."""
    name = package_of(file).partition("/")[2]
    if name in (".prisma", "@prisma/client", "prisma"):
        return [path for path in files if path.endswith(".prisma")]
    patch = re.compile(rf"(^|/){re.escape(name.replace('/', '+'))}\+\d[^/]*\.patch$")  # patch-package's
    return list(filter(patch.search, files))


class _NodeModules:
    """A package manager writes its record of what it installed last."""

    def __init__(self, folder: Path) -> None:
        records = [file for name in NODE_RECORDS if (file := folder / name).is_file()]
        self._record = "".join(file.read_text(errors="replace") for file in records)
        self._is_npms = [file.name for file in records] == [NODE_RECORDS[0]]
        records += [file] if (file := folder / ".modules.yaml").is_file() else []
        self._installed = max((file.stat().st_mtime for file in records), default=0)
        self._unpacked: dict[Path, float | None] = {}
        self._builds_from_project = cache(_builds_from_project)

    def is_generated(self, file: Path, package: Path, name: str) -> bool:
        if name.startswith(".") or not self._record:
            return name.startswith(".") and name not in _TOOLS_OWN and file.is_file()
        if package not in self._unpacked:
            is_listed = re.search(rf"""[\s/"']{re.escape(name)}[@/"':]""", self._record)
            manifest = package / "package.json"
            self._unpacked[package] = manifest.stat().st_mtime if is_listed and manifest.exists() else None
        written, unpacked = file.stat().st_mtime, self._unpacked[package]
        if unpacked is None:
            return True
        if unpacked > self._installed:  # the folder was copied without its times
            return False
        is_nested = "node_modules" in file.relative_to(package).parts
        is_late = self._is_npms and not is_nested and written > unpacked + _UNPACKING_SECONDS
        is_scripts = written > unpacked and self._builds_from_project(package)
        return written > self._installed or is_late or is_scripts


def _builds_from_project(package: Path) -> bool:
    """Whether a package has an install script that looks for the project which installs it."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        scripts = json.loads((package / "package.json").read_bytes()).get("scripts", {})
        line = " ".join(scripts.get(name, "") for name in ("preinstall", "install", "postinstall"))
        named = (package / f"{word}{end}" for word in re.findall(r"[\w./-]+", line) for end in ("", ".js"))
        texts = [line, *(file.read_text(errors="replace") for file in named if file.is_file())]
        return any(map(_FINDS_THE_PROJECT.search, texts))
    return False


class _Site:
    """A distribution's RECORD lists its files, with their hashes."""

    def __init__(self, folder: Path, checkout: Path) -> None:
        self._folder = folder
        self._built: set[str] = set()  # the files of distributions that were built from the checkout
        self._records = {file: file.stat().st_mtime for file in folder.glob("*.dist-info/RECORD")}
        self._hashes: dict[str, list[tuple[str, float]]] = {}  # several distributions may hold one file
        for record, written in self._records.items():
            rows = csv.reader(record.read_text(errors="replace").splitlines())
            origin = record.with_name("direct_url.json")
            is_built = origin.exists() and _is_built_from(origin.read_text(errors="replace"), checkout)
            for row in (row for row in rows if len(row) > 1):
                self._built.update([row[0]] * is_built)
                self._hashes.setdefault(row[0], []).append((row[1], written))

    def is_generated(self, path: str, top: str) -> bool:
        file = self._folder / path
        if path in self._built:  # any that has a source is imported from the copy instead
            return not (top.endswith(_START_UP) or "editable" in top)
        if path in self._hashes:
            return path.endswith(".py") and all(
                recorded.startswith("sha256=")
                and file.stat().st_mtime > installed
                and recorded != _hash_of(file)
                for recorded, installed in self._hashes[path]
            )
        if top.endswith(_START_UP) or top.removesuffix(".py") in self._eggs or not file.is_file():
            return False
        if not path.endswith(".py") and any(each.startswith(f"{top}/") for each in self._hashes):
            return False  # libraries keep their downloads there
        if any((above / "pyvenv.cfg").exists() for above in self._folder.parents[:3]):
            return True
        # The system and conda install some files without a record.
        is_newest = file.stat().st_mtime > max(self._records.values(), default=float("inf"))
        return is_newest and not self._folder.is_relative_to("/usr/lib")

    @cached_property
    def _eggs(self) -> set[str]:
        lists = self._folder.glob("*.egg-info/top_level.txt")
        return {name for file in lists for name in file.read_text(errors="replace").split()}


def _is_built_from(direct_url: str, checkout: Path) -> bool:
    """Whether the record of a distribution's origin names a folder of the checkout, and not a wheel in it."""
    return '"dir_info"' in direct_url and any(f'"{checkout.as_uri()}{end}' in direct_url for end in '/"')


def _hash_of(file: Path) -> str:
    encoded = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest())
    return f"sha256={encoded.decode().rstrip('=')}"
