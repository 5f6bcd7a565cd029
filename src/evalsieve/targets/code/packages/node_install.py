"""Installs a side's Node packages from its own lock file, with npm or pnpm."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from evalsieve.impact.index import ancestors
from evalsieve.impact.languages.node_locks import read_npm, read_pnpm
from evalsieve.impact.packages import reinstalled_packages
from evalsieve.targets.code.copying import in_thread
from evalsieve.targets.code.packages.node_modules import NodeModules, read_record
from evalsieve.targets.code.packages.side import CannotInstall, Side
from evalsieve.targets.code.recipe import PackageChange

NODE_MANIFEST = re.compile(
    r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.[cm]js|\.npmrc"
    r"|(yarn|bun)\.lock|bun\.lockb|\.yarnrc(\.yml)?|[^/]+\.patch)"
)
INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_RECORDS = {"pnpm": "node_modules/.modules.yaml", "npm": "node_modules/.package-lock.json"}
# What native code is built for.
_PLATFORM = "[process.versions.modules, process.platform, process.arch].join()"


async def node_packages(
    side: Side, change: PackageChange | None, folders: Sequence[str]
) -> list[NodeModules]:
    """Returns the side's node_modules: the checkout's `folders`, except where the change calls for others."""
    edited = [path for path in change.edited if NODE_MANIFEST.fullmatch(path)] if change else []
    built: list[NodeModules] = []
    for project in sorted({project_of(side, path) for path in edited}):
        assert change
        own = [path for path in edited if project_of(side, path) == project]
        touched = reinstalled_packages(change.base, change.head, own)
        if touched == set() and not any(map(_is_lock, own)):  # only scripts, or the like
            continue
        if side.revision is change.head and _is_installed(side, project, own):
            continue
        folders = [each for each in folders if project_of(side, each) != project]
        if side.revision.exists(posixpath.join(project, "package.json")):
            built.append(await _install(side, project, touched or set()))
    return [NodeModules(side.revision.root, folders), *built]


def project_of(side: Side, path: str) -> str:
    """Returns the folder in which the package manager runs for a path: the nearest one with a lock file."""
    for marks in ((*LOCKS, "pnpm-workspace.yaml"), _RECORDS.values(), ["package.json"]):
        for folder in ancestors(path):
            paths = [posixpath.join(folder, mark) for mark in marks]
            if any(
                side.revision.exists(p) or ("node_modules/" in p and (side.revision.root / p).exists())
                for p in paths
            ):
                return folder
    return posixpath.dirname(path)


def manifests_of(side: Side, project: str) -> list[str]:
    """Returns every file that decides what is installed in a project, its workspaces included."""
    inside = (path for path in side.revision.files if not project or path.startswith(f"{project}/"))
    return [path for path in inside if NODE_MANIFEST.fullmatch(path) or path.endswith((".prisma", ".tgz"))]


def has_scripts(side: Side, project: str, names: Collection[str]) -> bool:
    manifests = (path for path in manifests_of(side, project) if path.endswith("package.json"))
    return any(
        name in read_record(side.copy / path).get("scripts", ()) for path in manifests for name in names
    )


async def installed_by(side: Side, project: str, command: Sequence[str], seed: str = "") -> NodeModules:
    """Returns what `command` installs in `project`, running it unless the cache has that. `seed` is a lock file."""
    manifests = manifests_of(side, project)

    async def fill(entry: Path) -> None:
        tree = await in_thread(side.staging_copy, manifests)
        if seed:
            (tree / project / "package-lock.json").write_text(seed, encoding="utf-8")
        await side.run(command, tree / project)
        folders = await in_thread(_keep_packages, tree, entry / "tree")
        about = {"at": os.fspath(tree), "folders": folders}
        (entry / "installed.json").write_text(json.dumps(about), encoding="utf-8")

    # The project's own install scripts may generate packages from any of its files.
    inputs = side.revision.files if has_scripts(side, project, INSTALL_SCRIPTS) else manifests
    platform = await side.run(["node", "-p", _PLATFORM], side.copy / project)
    key = (os.fsencode(side.revision.root), project, command, seed, platform, side.digests(inputs))
    entry = await side.cached(Path(command[0]).name, key, fill)
    about = read_record(entry / "installed.json")
    return NodeModules(entry / "tree", about["folders"], (Path(about["at"]), side.revision.root))


async def _install(side: Side, project: str, touched: set[str]) -> NodeModules:
    """Installs with the package manager that head was installed with, and with dev packages if head has them."""
    checkout = side.revision.root / project
    locked = [tool for lock, tool in LOCKS.items() if side.revision.exists(posixpath.join(project, lock))]
    in_use = [tool for tool, record in _RECORDS.items() if (checkout / record).exists()]
    tool = next((each for each in in_use if each in locked), None) or next(iter(locked + in_use), "npm")
    record = read_record(checkout / _RECORDS[tool]) if tool in _RECORDS else {}
    if tool == "pnpm" and locked:
        dev = record.get("included", {}).get("devDependencies") not in (False, "false")
        return await installed_by(
            side, project, ["pnpm", "install", "--frozen-lockfile", f"--prod={not dev}".lower()]
        )
    if tool != "npm":
        raise CannotInstall("Only npm's and pnpm's lock files are installed without `setup`.")
    installed = record.get("packages", {})
    declared = read_record(checkout / "package.json").get("devDependencies", {})
    untouched = [name for name in declared if f"node:{name}" not in touched]
    dev = not (installed and untouched) or all(f"node_modules/{name}" in installed for name in untouched)
    dev = dev or any(about.get("dev") for about in installed.values())
    options = ["--no-audit", "--no-fund", "--include=dev" if dev else "--omit=dev"]
    if locked:
        return await installed_by(side, project, ["npm", "ci", *options])
    # With no lock file, what head has installed holds the untouched packages at their versions.
    kept = {k: v for k, v in installed.items() if f"node:{k.rpartition('node_modules/')[2]}" not in touched}
    seed = json.dumps({"lockfileVersion": 3, "packages": {"": {}} | kept})
    return await installed_by(side, project, ["npm", "install", *options], seed)


def _is_lock(path: str) -> bool:
    return posixpath.basename(path) in LOCKS


def _is_installed(side: Side, project: str, edited: Sequence[str]) -> bool:
    """Whether the checkout's node_modules provably holds what the edited lock file says."""
    modules = side.revision.root / project / "node_modules"
    lock = next((path for path in edited if _is_lock(path) and side.revision.exists(path)), None)
    if not lock or any(path.endswith(".patch") for path in edited):
        return False
    try:
        if lock.endswith("pnpm-lock.yaml"):
            texts = (side.text(lock), (modules / ".pnpm/lock.yaml").read_text(encoding="utf-8"))
            wanted, found = (read_pnpm(text, ()) for text in texts)
            return bool(
                wanted and found and (wanted.versions, wanted.choices) == (found.versions, found.choices)
            )
        installed = read_record(modules / ".package-lock.json")["packages"]
        document = json.loads(side.text(lock))
        omitted = (
            "optional",
            "devOptional",
            *(() if any(p.get("dev") for p in installed.values()) else ("dev",)),
        )
        places = {
            place: about
            for place, about in document["packages"].items()
            if place in installed or not any(map(about.get, omitted))
        }
        for place, about in places.items():  # `--package-lock-only` updates the record without installing
            manifest = modules.parent / place / "package.json"
            is_package = "node_modules/" in place and not about.get("link")
            if is_package and read_record(manifest).get("version") != about.get("version"):
                return False
        wanted, found = (read_npm({"packages": each}, ()) for each in (places, installed))
        return bool(wanted and found and wanted.versions == found.versions)
    except (OSError, ValueError, LookupError, AttributeError, TypeError):
        return False


def _keep_packages(tree: Path, kept: Path) -> list[str]:
    """Moves each node_modules folder, and nothing built from source, to the same place below `kept`."""
    moved = []
    for parent, folders, _ in os.walk(tree):
        if "node_modules" in folders:
            folders.remove("node_modules")
            moved.append(path := (Path(parent).relative_to(tree) / "node_modules").as_posix())
            (kept / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(tree / path, kept / path)
            if (manifest := Path(parent, "package.json")).is_file():  # it says which packages are injected
                shutil.copy(manifest, (kept / path).parent)
    return moved
