"""Finds what must be built before a suite's JavaScript can load: workspace packages, and a Prisma client."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.languages.node_locks import SECTIONS
from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.onboarding.needs.code import Code, imports_of
from evalsieve.onboarding.needs.manifests import value_at
from evalsieve.onboarding.needs.node_packages import node_install
from evalsieve.project.revision import join
from evalsieve.schema import as_dict

_BUILD_IN = {
    "npm": "npm --prefix {} run build",
    "pnpm": "pnpm --dir {} run build",
    "yarn": "yarn --cwd {} run build",
    "bun": "bun run --cwd {} build",
}
_GENERATOR = re.compile(r'(?m)^\s*generator\s[^}]*"prisma-client[^}]*')
_OUTPUT = re.compile(r'(?m)^\s*output\s*=\s*"(.+?)"')
_USUAL_SCHEMAS = ("prisma/schema.prisma", "schema.prisma")


def setup_for(code: list[Code]) -> str:
    """Returns the `setup` that one suite's code needs, or "" if it needs none."""
    return " && ".join(dict.fromkeys(command for each in code for command in _commands(each)))


def _commands(code: Code) -> Iterator[str]:
    """Yields the build commands in order, to be run in the config's folder."""
    project = code.suite.project
    if code.runtime != "node" or not (install := node_install(project.revision, code.entry)):
        return

    def relative(folder: str) -> str:
        return shlex.quote(posixpath.relpath(folder or ".", project.folder or "."))

    modules = code.module_finder()
    for folder, command in _prisma_clients(code, modules):
        yield command if relative(folder) == "." else f"(cd {relative(folder)} && {command})"
    for folder in _unbuilt(code, modules):
        yield _BUILD_IN[install.manager].format(relative(folder))


def _prisma_clients(code: Code, modules: ModuleFinder) -> Iterator[tuple[str, str]]:
    """Yields the folder and the command for each client that the code loads, and that git does not have."""
    revision, workspaces = code.suite.project.revision, modules.workspaces
    packages = {"", *map(workspaces.package_of, code.files)}
    for schema in (path for path in revision.files if path.endswith(".prisma")):
        folder, generator = workspaces.package_of(schema), _GENERATOR.search(revision.source(schema))
        if folder not in packages or not generator:
            continue
        output = _OUTPUT.search(generator[0])
        if output and "node_modules" not in output[1]:
            found = (modules.resolve(*each) for each in code.javascript_imports())
            is_loaded = any(each.is_missing or folder in each.built_packages for each in found)
            is_needed = is_loaded and not revision.glob(join(posixpath.dirname(schema), output[1]))
        else:
            is_needed = "@prisma/client" in imports_of(revision, code)
        if is_needed:
            inner = posixpath.relpath(schema, folder or ".")
            is_configured = "prisma" in workspaces.manifest(folder) or revision.glob(
                join(folder, "prisma.config.*")
            )
            option = "" if is_configured or inner in _USUAL_SCHEMAS else f" --schema {shlex.quote(inner)}"
            yield folder, f"npx prisma generate{option}"


def _unbuilt(code: Code, modules: ModuleFinder) -> list[str]:
    """Returns the folders of the packages whose build the code loads, each after those that it depends on."""
    workspaces = modules.workspaces

    def dependencies(folder: str) -> list[str]:
        names = (name for key in SECTIONS for name in as_dict(workspaces.manifest(folder).get(key)))
        user = join(folder, "package.json")
        return [built for name in names for built in modules.resolve(name, user).built_packages]

    loaded = {built for each in code.javascript_imports() for built in modules.resolve(*each).built_packages}
    folders = list(breadth_first(sorted(loaded), dependencies).came_from)
    try:
        folders = list(TopologicalSorter({each: dependencies(each) for each in folders}).static_order())
    except CycleError:
        folders.reverse()
    return [folder for folder in folders if value_at(workspaces.manifest(folder), "scripts.build")]
