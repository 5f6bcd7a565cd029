"""Puts together what a job must install for each runtime: the runtime, package managers and packages."""

import posixpath
import re
from typing import NamedTuple, get_args

from evalsieve.onboarding.needs.code import Code, Runtime, imports_of, programs_of
from evalsieve.onboarding.needs.install import Install
from evalsieve.onboarding.needs.node_packages import node_install, node_tool
from evalsieve.onboarding.needs.python_packages import python_install, python_tool
from evalsieve.onboarding.needs.versions import Version, version_for
from evalsieve.project.project import Project
from evalsieve.targets.code.setup_command import SetupCommand

_MANAGERS = {"python": ("uv", "poetry", "pdm", "pipenv"), "node": ("pnpm", "yarn", "bun")}
_PROGRAMS = {"uvx": "uv", "bunx": "bun"}
_DOWNLOADS = {  # where each manager keeps them on Linux, below the home folder
    "pip": [".cache/pip"],
    "uv": [".cache/uv"],
    "poetry": [".cache/pypoetry"],
    "pdm": [".cache/pdm"],
    "pipenv": [".cache/pipenv", ".cache/pip"],
    "npm": [".npm"],
    "pnpm": [".local/share/pnpm/store"],
    "yarn": [".cache/yarn", ".yarn/berry/cache"],
    "bun": [".bun/install/cache"],
}


class Toolchain(NamedTuple):
    runtime: Runtime
    version: Version
    tools: dict[str, str]  # each package manager that the runtime lacks, and how pip or npm installs it
    installs: list[Install]  # those that the job runs; a suite's `setup` may run others
    manifests: list[str]
    downloads: list[str]
    code: list[Code]
    venv: str = ""  # where a suite's `interpreter` expects one, if anywhere

    @property
    def title(self) -> str:
        return self.runtime.title()

    @property
    def third_party_imports(self) -> list[str]:
        """The packages that the code imports, without any that is named like one of the repository's files."""
        revision = self.code[0].suite.project.revision
        found = {name for each in self.code for name in imports_of(revision, each)}
        if self.runtime == "python":
            parts = (path.removesuffix(".py").split("/") for path in revision.files if path.endswith(".py"))
            found -= {name for path in parts for name in path}
        return sorted(found)


def toolchains(project: Project, code: list[Code]) -> list[Toolchain]:
    by_runtime = {
        runtime: [each for each in code if each.runtime == runtime] for runtime in get_args(Runtime)
    }
    return [_toolchain(project, runtime, own) for runtime, own in by_runtime.items() if own]


def install_for(code: Code) -> Install | None:
    revision = code.suite.project.revision
    if code.runtime == "node":
        return node_install(revision, code.entry)
    return python_install(revision, code.entry, imports_of(revision, code))


def _toolchain(project: Project, runtime: Runtime, code: list[Code]) -> Toolchain:
    code = sorted(code, key=lambda each: not each.is_target)  # a target's version counts before a check's
    found = [(each, install) for each in code if (install := install_for(each))]
    tools = {install.manager: install.tool for _, install in found if install.tool}
    folder = posixpath.dirname(found[0][1].manifest) if found else project.folder
    for name in (_PROGRAMS.get(name, name) for each in code for name in programs_of(each.suite)):
        if name in _MANAGERS[runtime] and name not in tools:
            tools[name] = (python_tool if runtime == "python" else node_tool)(project.revision, name, folder)
    managers = dict.fromkeys((*(install.manager for _, install in found), *tools))
    toolchain = Toolchain(
        runtime,
        version_for(project.revision, runtime, code[0].entry),
        tools,
        list(dict.fromkeys(install for each, install in found if not _is_installed_by_setup(each))),
        list(dict.fromkeys(install.manifest for _, install in found)),
        [path for manager in managers for path in _DOWNLOADS[manager]],
        code,
    )
    return _for_interpreter(project, toolchain) if runtime == "python" else toolchain


def _is_installed_by_setup(code: Code) -> bool:
    setup = SetupCommand(code.suite.config.setup or "")
    return setup.installs_python if code.runtime == "python" else setup.installs_node


def _for_interpreter(project: Project, toolchain: Toolchain) -> Toolchain:
    """Follows an `interpreter` such as `python3.11` or `.venv/bin/python`."""
    for interpreter in filter(None, (each.suite.config.interpreter for each in toolchain.code)):
        if version := re.search(r"python(3\.\d+)$", interpreter):
            toolchain = toolchain._replace(version=Version(version[1], project.path))
        if venv := re.fullmatch(r"([^/~].*)/bin/python[\d.]*", interpreter):
            toolchain = toolchain._replace(venv=project.locate(venv[1]))
    return toolchain
