"""Installs the Python packages in which a side differs from the user's environment, with pip or uv."""

import os
import posixpath
import re
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from evalsieve.impact.requirements import normalized
from evalsieve.targets.code.copying import in_thread
from evalsieve.targets.code.packages.python_plan import PythonPlan, is_installable
from evalsieve.targets.code.packages.python_site import Interpreter, Site, link_packages, site_packages
from evalsieve.targets.code.packages.side import CannotInstall, Side
from evalsieve.targets.code.processes import BIN, PYTHON
from evalsieve.targets.code.recipe import PackageChange

_PATH = re.compile(
    r"(?P<start>(?:-f|--find-links)[\s=]+|[\w.\[\],-]+\s*@\s*(?:file:)?|)(?P<path>[^-\s:/][^\s:]*)"
)


async def own_venv(side: Side, change: PackageChange, python: Interpreter) -> Path | None:
    """Returns a virtual environment with the side's packages, or None if the user's already has just those."""
    if not any(map(is_installable, change.edited)):
        return None
    plan = PythonPlan(side, change, python)
    search = [
        side.revision.root / each for each in side.environ.get("PYTHONPATH", "").split(os.pathsep) if each
    ]
    if shadowed := plan.touched & Site(search).distributions.keys():
        raise CannotInstall(f"{min(shadowed)} is found through PYTHONPATH, where it cannot be replaced.")
    if not (plan.hidden or plan.missing or plan.folders):
        return None
    own = Site([])
    if plan.wanted.locks and plan.missing:
        own = await _uv_sync(side, plan, python)
    elif not plan.wanted.locks and (plan.missing or plan.hidden):
        own = await _pip_install(side, plan, python)
    venv = await python.new_venv(side)
    await in_thread(link_packages, venv, own, python.site, plan.hidden)
    folders = [side.copy / folder / layout for folder in sorted(plan.folders) for layout in ("src", "")]
    (site_packages(venv) / "evalsieve-projects.pth").write_bytes(b"\n".join(map(os.fsencode, folders)))
    return venv


async def carry_over(side: Side, users: Interpreter, other: Interpreter) -> Path:
    """Returns a virtual environment of another Python, with the user's packages.

    One that is compiled, or too new for that Python, is installed again: in its version, or the nearest before it.
    """
    site, version = users.site, other.markers["python_full_version"]
    is_alike = users.markers["python_version"] == other.markers["python_version"]
    from_index = {name: each for name, each in site.distributions.items() if not site.origin(name)}
    unfit = {name for name, each in from_index.items() if not (is_alike or _runs_on(each, version))}
    caps = sorted(f"{name}<={each.version.partition('+')[0]}" for name, each in from_index.items())
    backports = {
        str(needed)
        for name in site.distributions
        for needed in site.requirements(name, other.markers)
        if needed.marker and normalized(needed.name) not in site.distributions
    }
    own, wanted = Site([]), sorted(unfit | backports)

    async def install(venv: Path) -> None:
        command = await pip_command(side, users, venv, use_uv=bool(side.which("uv")))
        (constraints := venv.with_name("constraints.txt")).write_text("\n".join(caps), encoding="utf-8")
        await side.run([*command, "-c", str(constraints), *wanted], side.copy, PYTHONPATH="")

    if wanted:
        own = await cached_site(side, other, "pip", (wanted, caps), install)
    venv = await other.new_venv(side)
    await in_thread(link_packages, venv, own, site, unfit)
    return venv


def _runs_on(distribution: Distribution, version: str) -> bool:
    tags = re.findall(r"(?m)^Tag: (.*)", distribution.read_text("WHEEL") or "")
    with suppress(InvalidSpecifier):
        if version not in SpecifierSet((distribution.metadata.get_all("Requires-Python") or [""])[0]):
            return False
    return all(tag.startswith("py") for tag in tags)


async def cached_site(
    side: Side, python: Interpreter, tool: str, key: object, install: Callable[[Path], Awaitable[None]]
) -> Site:
    """Returns what `install` puts into a new virtual environment, calling it unless the cache has that."""

    async def fill(entry: Path) -> None:
        await install(venv := await python.new_venv(side))
        await in_thread(shutil.move, venv, entry / "venv")

    entry = await side.cached(tool, (os.fsencode(side.revision.root), python.identity, key), fill)
    return Site([site_packages(entry / "venv")])


async def pip_command(side: Side, python: Interpreter, venv: Path, use_uv: bool) -> list[str]:
    """Returns the command that installs into `venv`, with the settings of the user's environment."""
    target = ["--python", str(venv / BIN / PYTHON)]
    if use_uv:
        return ["uv", "pip", "install", *target]
    if (settings := python.prefix / "pip.conf").is_file():
        shutil.copy(settings, venv)
    pip, program = python.site.distributions.get("pip"), python.program
    if not pip or int(pip.version.partition(".")[0]) < 23:  # `--python` came in 22.3
        program = str(await python.new_venv(side, with_pip=True) / BIN / PYTHON)
    return [program, "-B", "-m", "pip", *target, "install", "--no-input", "--disable-pip-version-check"]


async def _uv_sync(side: Side, plan: PythonPlan, python: Interpreter) -> Site:
    wanted, kept = plan.wanted, python.site.distributions.keys() - plan.hidden
    if len(wanted.locks) > 1:
        raise CannotInstall(f"Both {' and '.join(wanted.locks)} apply.")
    needed = wanted.needed_by(plan.missing) & wanted.by_name.keys() - kept
    groups = {g.option for g, names in wanted.groups.items() if g in plan.groups}
    reached = wanted.needed_by(name for group in plan.groups for name in wanted.groups[group])
    groups |= {g.option for g, names in wanted.groups.items() if wanted.needed_by(names) & needed - reached}
    command = ["uv", "sync", "--frozen", "--all-packages", "--no-default-groups"]
    command += [word for option in sorted(groups) for word in option]
    command += [f"--no-install-package={name}" for name in sorted(wanted.locked.keys() - needed)]

    async def install(venv: Path) -> None:
        tree = await in_thread(side.staging_copy, plan.manifests)
        folder = tree / posixpath.dirname(wanted.locks[0])
        await side.run(
            [*command, "--python", str(venv / BIN / PYTHON)], folder, UV_PROJECT_ENVIRONMENT=str(venv)
        )

    return await cached_site(side, python, "uv", (command, side.digests(plan.manifests)), install)


async def _pip_install(side: Side, plan: PythonPlan, python: Interpreter) -> Site:
    """The installer is shown the packages that stay as if they were installed, so it replaces only what it must."""
    installed = python.site.distributions
    kept = {name: each for name, each in installed.items() if name not in plan.hidden}
    asked = [each for name in sorted(plan.missing) for each in plan.requirements(name)]
    if is_hashed := bool(asked) and all(any(e.hashes for e in plan.requirements(n)) for n in plan.missing):
        asked = [each for each in asked if each.hashes]
    else:  # what depends on a replaced package may have to follow it
        staying = sorted(kept.keys() & plan.wanted.by_name.keys() - plan.missing)
        asked += [each for name in staying for each in plan.requirements(name) if each.specifier is not None]
    lines = [(each.path, each.line + each.hashes * is_hashed) for each in asked]
    lines += [("", name) for name in sorted(plan.missing) if not plan.requirements(name)]
    if not lines:
        return Site([])
    options = plan.wanted.options.items()
    lines += [
        (path, line)
        for path, each in options
        for line in each
        if re.match(r"-(?!e|-editable|-require-hashes)", line)
    ]
    held = [f"{name}=={installed[name].version}" for name in sorted(plan.hidden) if plan.keeps_version(name)]
    by_uv = sum((each.read_text("INSTALLER") or "").strip() == "uv" for each in installed.values())
    use_uv = bool(side.which("uv")) and (2 * by_uv > len(installed) or "pip" not in installed)

    async def install(venv: Path) -> None:
        text = "\n".join(_with_absolute_path(side, path, line) for path, line in lines)
        (requirements := venv.with_name("requirements.txt")).write_text(text, encoding="utf-8")
        (constraints := venv.with_name("constraints.txt")).write_text("\n".join(held), encoding="utf-8")
        stand_ins = [_stand_in(site_packages(venv), python.site, name) for name in kept]
        command = [*await pip_command(side, python, venv, use_uv), "-r", str(requirements)]
        command += ["--no-deps"] if is_hashed else ["-c", str(constraints)]
        await side.run(command, side.copy / posixpath.dirname(lines[0][0]), PYTHONPATH="")
        for folder in stand_ins:
            if (folder / "STAND-IN").exists():
                shutil.rmtree(folder)

    versions = sorted(
        (name, each.version) for name, each in kept.items() if "dir_info" not in python.site.origin(name)
    )
    key = (lines, held, versions, side.digests(plan.manifests))
    return await cached_site(side, python, "uv" if use_uv else "pip", key, install)


def _stand_in(folder: Path, site: Site, name: str) -> Path:
    """Writes a distribution's metadata alone. Uninstalling it removes nothing else."""
    distribution = site.distributions[name]
    info = folder / f"{name.replace('-', '_')}-{distribution.version}.dist-info"
    files = {
        "METADATA": distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or "",
        "STAND-IN": "",
    }
    files["WHEEL"] = distribution.read_text("WHEEL") or "Wheel-Version: 1.0\nTag: py3-none-any\n"
    files["RECORD"] = "".join(f"{info.name}/{file},,\n" for file in [*files, "RECORD"])
    info.mkdir()
    for file, text in files.items():
        (info / file).write_text(text, encoding="utf-8")
    return info


def _with_absolute_path(side: Side, manifest: str, line: str) -> str:
    """Points a line that names a wheel or a folder of wheels at the side's copy, or at the checkout if ignored."""
    found = _PATH.fullmatch(line)
    if found and (found["start"] or line.endswith(".whl")):
        for root in (side.copy, side.revision.root):
            for folder in (posixpath.dirname(manifest), ""):
                if (path := root / folder / found["path"]).exists():
                    return found["start"].removesuffix("file:") + path.resolve().as_uri()
    return line
