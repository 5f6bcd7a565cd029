"""Decides where one side's packages come from: the user's environment, its own manifests, or `setup`."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from msgspec import Struct

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.requirements import hashed_lines, included_file, requirement_name
from evalsieve.project.revision import join
from evalsieve.targets.code.copying import in_thread
from evalsieve.targets.code.packages import node_install, python_install
from evalsieve.targets.code.packages.node_modules import NodeModules
from evalsieve.targets.code.packages.python_plan import is_installable
from evalsieve.targets.code.packages.python_site import Interpreter, Site, add_pip, add_scripts, site_packages
from evalsieve.targets.code.packages.side import CannotInstall, InstallFailed, Side
from evalsieve.targets.code.processes import BIN, PYTHON
from evalsieve.targets.code.recipe import PackageChange
from evalsieve.targets.code.setup_command import SetupCommand, may_run_pip

INSTALL_COMMANDS = {
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync",
    "pixi.lock": "pixi install --frozen",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "deno.lock": "deno install --frozen",
    "go.mod": "go mod download",
    "go.sum": "go mod download",
    "Cargo.lock": "cargo build --locked",
    "Cargo.toml": "cargo build",
    "Gemfile.lock": "bundle install",
    "Gemfile": "bundle install",
    "composer.lock": "composer install",
    "composer.json": "composer install",
    "pom.xml": "mvn package",
    "build.gradle": "gradle build",
    "build.gradle.kts": "gradle build",
    "Pipfile": "pipenv install",
    "package.json": "npm install",
    "pyproject.toml": "pip install .",
    "setup.py": "pip install .",
    "setup.cfg": "pip install .",
}


class Provision(Struct):
    """A side's packages, ready to be put into its copy."""

    node_modules: list[NodeModules]
    venv: Path | None = None  # None if the user's environment serves
    command: str = ""  # what is left of `setup`


async def on_other_python(side: Side, users: str, other: str, setup: str | None) -> str:
    """Returns the program that stands in for the user's on a side with a Python of its own."""
    if setup and SetupCommand(setup).installs_python:
        return other
    pythons = [await Interpreter.of(program, side) for program in (users, other)]
    return str(await python_install.carry_over(side, *pythons) / BIN / PYTHON)


async def without_setup(side: Side, change: PackageChange, python: str, folders: Sequence[str]) -> Provision:
    """Raises CannotInstall. `folders` are the checkout's node_modules."""
    try:
        _refuse_other_tools(change)
        provision = Provision(await node_install.node_packages(side, change, folders))
        if any(map(is_installable, change.edited)):
            provision.venv = await python_install.own_venv(side, change, await Interpreter.of(python, side))
        if "python" in dict(change.runtimes):
            provision.venv = provision.venv or Path(python).parent.parent
        return provision
    except CannotInstall as error:
        if isinstance(error, InstallFailed) or side.revision is not change.head:
            raise
        return Provision([NodeModules(side.revision.root, folders)])  # base's error stops the comparison


async def for_setup(
    side: Side,
    change: PackageChange | None,
    program: str,
    folders: Sequence[str],
    setup: SetupCommand,
    cwd: str,
) -> Provision:
    """Lends `setup` the side's packages, in each language for which it installs none and they can be had."""
    python, node_modules, site, done = await Interpreter.of(program, side), [], Site([]), []
    if setup.node_step and _is_reusable(side, cwd, setup.node_step):
        node_modules = [await node_install.installed_by(side, cwd, setup.node_step.split())]
        done.append(setup.node_step)
    elif not setup.installs_node:
        with suppress(CannotInstall):
            node_modules = await node_install.node_packages(side, change, folders)
    if setup.pip_step and (reused := await _installed_by_pip(side, python, cwd, setup.pip_step)):
        site = reused
        done.append(setup.pip_step)
    elif not setup.installs_python:
        with suppress(CannotInstall):
            if change:
                _refuse_other_tools(change)
            own = change and await python_install.own_venv(side, change, python)
            site = Site([site_packages(own)]) if own else python.site
    command = setup.without(*done)
    venv = await python.new_venv(side, with_pip=may_run_pip(command) and "pip" not in site.distributions)
    # Packages that a .pth file adds are outside the environment, so no installer removes or replaces them.
    lines = (f"import site; site.addsitedir({str(folder)!a})\n" for folder in site.folders)
    (site_packages(venv) / "evalsieve-lent.pth").write_text("".join(lines), encoding="ascii")
    if "pip" in site.distributions:  # or `pip` would be the next one on PATH, which installs elsewhere
        add_pip(venv)
    await in_thread(add_scripts, venv, site, site.distributions)
    return Provision(node_modules, venv, command)


def suggested_setup(change: PackageChange, cwd: str) -> str:
    """Returns a `setup` command that installs what the change edits, from the config's folder."""
    edited = change.edited
    beside = [path for path in change.manifests if posixpath.dirname(path) in map(posixpath.dirname, edited)]
    is_node = node_install.NODE_MANIFEST.fullmatch
    locks = [path for path in beside if "lock" in path and bool(is_node(path)) == bool(is_node(edited[0]))]
    for name, command in INSTALL_COMMANDS.items():
        for path in (*edited, *locks):
            if posixpath.basename(path) == name:
                folder = posixpath.relpath(posixpath.dirname(path) or ".", cwd or ".")
                return command if folder == "." else f"cd {folder} && {command}"
    if edited[0].endswith((".txt", ".in", ".lock")):
        return f"pip install -r {posixpath.relpath(edited[0], cwd or '.')}"
    return "YOUR INSTALL COMMAND"


def _refuse_other_tools(change: PackageChange) -> None:
    for path in change.edited:
        if not (is_installable(path) or node_install.NODE_MANIFEST.fullmatch(path)):
            raise CannotInstall(
                f"Only pip, uv, npm and pnpm are run without `setup`, and none installs from {path}."
            )


def _is_reusable(side: Side, cwd: str, step: str) -> bool:
    """Whether an npm or pnpm step writes only node_modules: a project's own scripts may also build it."""
    project = node_install.project_of(side, posixpath.join(cwd, "package.json"))
    scripts = (*node_install.INSTALL_SCRIPTS, "prepare", "preprepare", "postprepare", "prepublish")
    builds = "--ignore-scripts" not in step and node_install.has_scripts(side, project, scripts)
    return project == cwd and not builds


async def _installed_by_pip(side: Side, python: Interpreter, cwd: str, step: str) -> Site | None:
    """Returns what `pip install -r …` installs, or None if its files name anything but an index's packages."""
    words = step.partition(" install ")[2].split()

    def included(path: str) -> list[str]:
        found = filter(None, map(included_file, hashed_lines(side.text(path))))
        return [join(posixpath.dirname(path), name) for name, _ in found]

    named = [join(cwd, word) for word in words if not word.startswith("-")]
    files = breadth_first(named, included).came_from
    lines = {k: v for path in files for k, v in hashed_lines(side.text(path)).items() if not included_file(k)}
    if not all(map(side.revision.exists, files)) or not all(
        "==" in k and "/" not in k and requirement_name(k) for k in lines
    ):
        return None

    async def install(venv: Path) -> None:
        command = await python_install.pip_command(side, python, venv, use_uv=step.startswith("uv "))
        await side.run([*command, *words], side.copy / cwd, PYTHONPATH="")

    # Only hashes show that a file pins everything. Otherwise the sides must not be installed weeks apart.
    day = None if all(lines.values()) else date.today()
    return await python_install.cached_site(
        side, python, "pip", (step, cwd, day, side.digests(files)), install
    )
