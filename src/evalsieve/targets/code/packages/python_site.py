"""Reads what a Python environment has installed, and links a selection of it into another."""

import csv
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from evalsieve.impact.requirements import normalized
from evalsieve.targets.code.packages.side import CannotInstall, Side
from evalsieve.targets.code.processes import BIN

CAPS = {"==", "===", "~=", "<", "<=", "!="}  # the operators that can rule out the latest version
_PROBE = """import json, platform, sys
print(json.dumps([sys.path, sys.prefix, platform.python_version(), platform.machine(), sys.implementation.name]))"""
_PYTHON_SHEBANG = re.compile(rb"#!.*(python|pypy).*\n|#!/bin/sh\n'''exec' .*\n' '''\n")


class Site:
    """The distributions in some site-packages folders. Of two with one name, the first counts."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = folders
        self.distributions: dict[str, Distribution] = {}
        for folder in folders:
            for info in sorted([*folder.glob("*.dist-info"), *folder.glob("*.egg-info")]):
                self.distributions.setdefault(normalized(info.stem.partition("-")[0]), PathDistribution(info))

    def requirements(self, name: str, markers: dict[str, str] | None = None) -> list[Requirement]:
        """Returns what a distribution needs, without its extras."""
        found = []
        for line in (name in self.distributions and self.distributions[name].requires) or ():
            with suppress(InvalidRequirement):
                found.append(Requirement(line))
        return [each for each in found if not each.marker or each.marker.evaluate(markers)]

    def origin(self, name: str) -> str:
        """Returns the record of the URL or folder that a distribution came from. From an index, it is empty."""
        return self.distributions[name].read_text("direct_url.json") or ""

    def files(self, name: str) -> list[str]:
        """Returns the absolute paths of a distribution's files."""
        distribution = self.distributions[name]
        rows = csv.reader((distribution.read_text("RECORD") or "").splitlines())
        folder = distribution.locate_file("")
        return [os.path.normpath(f"{folder}/{row[0]}") for row in rows if row]


class Interpreter:
    """A Python program, and the packages that it finds."""

    def __init__(self, program: str, about: str) -> None:
        path, prefix, version, machine, implementation = json.loads(about.splitlines()[-1])
        self.program, self.prefix, self.identity = program, Path(prefix), (version, machine, implementation)
        self.site = Site([Path(each) for each in path if each.endswith(("site-packages", "dist-packages"))])
        self.markers = {
            "python_version": ".".join(version.split(".")[:2]),
            "python_full_version": version,
            "platform_machine": machine,
            "implementation_name": implementation,
        }

    @classmethod
    async def of(cls, program: str, side: Side) -> "Interpreter":
        probe = [program, "-B", "-c", _PROBE]
        return cls(program, await side.run(probe, side.processes.scratch, PYTHONPATH=""))

    async def new_venv(self, side: Side, *, with_pip: bool = False) -> Path:
        venv = side.new_folder() / "evalsieve-venv"
        options = [] if with_pip else ["--without-pip"]  # saves seconds
        await side.run([self.program, "-B", "-m", "venv", *options, str(venv)], venv.parent)
        return venv


def constrained_by(folders: Sequence[Path]) -> Callable[[str], list[str]]:
    """Returns a function that lists the packages whose versions an installed package pins or caps."""
    site = Site(folders)

    def is_decided(needed: Requirement) -> bool:
        installed = site.distributions.get(normalized(needed.name))
        return any(
            s.operator in CAPS or (installed and s.version == installed.version) for s in needed.specifier
        )

    def decided(name: str) -> list[str]:
        needed = site.requirements(name.removeprefix("python:"))
        return [f"python:{normalized(each.name)}" for each in needed if each.url or is_decided(each)]

    return decided


def site_packages(venv: Path) -> Path:
    return next(venv.glob("[Ll]ib/**/site-packages"))


def link_packages(venv: Path, own: Site, users: Site, hidden: Collection[str]) -> None:
    """Fills `venv` with links to all of `own`, and to those of `users` that are neither there nor hidden."""
    left_out = {*hidden, *own.distributions} & users.distributions.keys()
    skipped: set[str] = set()
    for name in left_out:
        if not (files := users.files(name)):
            raise CannotInstall(f"{name} was installed with no list of its files, so it cannot be replaced.")
        skipped.update(files)
    kept = users.distributions.keys() - left_out
    # The parts of a namespace package may each list its __init__.py.
    skipped -= {file for name in kept for file in users.files(name)}
    opened = {folder for file in skipped for folder in Path(file).parents}
    _merge([*own.folders, *users.folders], site_packages(venv), skipped, opened)
    add_scripts(venv, own, own.distributions)
    add_scripts(venv, users, kept)


def add_scripts(venv: Path, site: Site, names: Iterable[str]) -> None:
    """Gives `venv` the programs of some distributions. Those in Python run with the first `python` on PATH."""
    for file in (Path(f) for name in names for f in site.files(name) if f.split(os.sep)[-2] == BIN):  # noqa: PTH206
        script = venv / BIN / file.name
        if script.exists() or not file.is_file() or any(map(file.is_relative_to, site.folders)):
            continue
        with file.open("rb") as content:
            shebang = _PYTHON_SHEBANG.match(content.read(4096))
        if shebang:
            script.write_bytes(b"#!/usr/bin/env python\n" + file.read_bytes()[shebang.end() :])
            script.chmod(0o755)
        else:
            script.symlink_to(file)


def add_pip(venv: Path) -> None:
    """Gives `venv` a `pip` program, for a pip that it can already import."""
    for name in ("pip", "pip3"):
        (venv / BIN / name).write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n')
        (venv / BIN / name).chmod(0o755)


def _merge(sources: Sequence[Path], destination: Path, skipped: set[str], opened: set[Path]) -> None:
    """Links the entries of `sources`. A folder that several have, or that holds a skipped file, is merged in turn."""
    by_name: dict[str, list[Path]] = {}
    for entry in (entry for source in sources if source.is_dir() for entry in source.iterdir()):
        if str(entry) not in skipped and entry.name != "__pycache__":
            by_name.setdefault(entry.name, []).append(entry)
    for name, entries in by_name.items():
        if entries[0].is_dir() and (len(entries) > 1 or entries[0] in opened):
            _merge(entries, destination / name, skipped, opened)
        else:
            destination.mkdir(parents=True, exist_ok=True)  # only now, since an empty folder can be imported
            (destination / name).symlink_to(entries[0])
