"""Finds what must be built before a suite's JavaScript can load: workspace packages, and a Prisma client."""

import posixpath
import shlex
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from evalsieve.impact.ci.files import as_dict
from evalsieve.impact.edges import breadth_first
from evalsieve.onboarding.needs.code import Code, imports_of
from evalsieve.onboarding.needs.manifests import nearest_file, read_manifest, value_at
from evalsieve.onboarding.needs.node_packages import node_install
from evalsieve.onboarding.product_files import product_files
from evalsieve.project.renderer import strings
from evalsieve.project.revision import Revision, join

_IN_FOLDER = {"npm": "--prefix", "pnpm": "--dir", "yarn": "--cwd", "bun": "--cwd"}


class Build(NamedTuple):
    what: str  # a package's name
    command: str  # for the config's folder


def builds_for(code: Code) -> list[Build]:
    """Returns them in the order in which they must run."""
    project = code.suite.project
    revision = project.revision
    if code.runtime != "node" or not (install := node_install(revision, code.entry)):
        return []

    def relative(folder: str) -> str:
        return shlex.quote(posixpath.relpath(folder or ".", project.folder or "."))

    imports, found = imports_of(revision, code), []
    own = nearest_file(revision, code.entry, ["package.json"]) or ""
    schema = join(posixpath.dirname(own), "prisma/schema.prisma")
    if "@prisma/client" in imports and revision.exists(schema):
        folder = relative(posixpath.dirname(own))
        command = "npx prisma generate" if folder == "." else f"(cd {folder} && npx prisma generate)"
        found.append(Build("the Prisma client", command))
    for name, folder in _unbuilt(revision, install.folder, imports, own):
        option = _IN_FOLDER[install.manager]
        words = (
            ("run", option, relative(folder))
            if install.manager == "bun"
            else (option, relative(folder), "run")
        )
        found.append(Build(name, " ".join((install.manager, *words, "build"))))
    return found


def setup_for(code: list[Code]) -> str:
    """Returns the `setup` that one suite's code needs, or "" if it needs none."""
    return " && ".join(dict.fromkeys(build.command for each in code for build in builds_for(each)))


def _unbuilt(revision: Revision, root: str, imports: set[str], own: str) -> Iterator[tuple[str, str]]:
    """Yields the name and folder of each workspace package in use whose code git does not have."""
    paths = (path for path in product_files(revision, root) if posixpath.basename(path) == "package.json")
    manifests = {path: read_manifest(revision, path) for path in paths if path != own}
    by_name = {str(manifest.get("name")): path for path, manifest in manifests.items()}

    def dependencies(name: str) -> list[str]:
        manifest = manifests[by_name[name]]
        sections = ("dependencies", "devDependencies", "peerDependencies")
        return [each for key in sections for each in as_dict(manifest.get(key)) if each in by_name]

    used = list(breadth_first(sorted(imports & by_name.keys()), dependencies).came_from)
    try:
        used = list(TopologicalSorter({name: dependencies(name) for name in used}).static_order())
    except CycleError:
        used.reverse()
    for name in used:
        folder, manifest = posixpath.dirname(by_name[name]), manifests[by_name[name]]
        if value_at(manifest, "scripts.build") and _is_unbuilt(revision, folder, manifest):
            yield name, folder


def _is_unbuilt(revision: Revision, folder: str, manifest: dict[str, Any]) -> bool:
    entries = strings(manifest.get("exports") or manifest.get("main") or [])
    code = (entry for entry in entries if not entry.endswith((".d.ts", ".d.mts", ".d.cts")))
    return any(not revision.glob(join(folder, entry.partition("*")[0].rstrip("/"))) for entry in code)
