"""Works out how a Node project's packages are installed: by npm, pnpm, Yarn or Bun."""

import posixpath
import re
import shlex

from evalsieve.impact.index import ancestors
from evalsieve.onboarding.needs.install import Install
from evalsieve.onboarding.needs.manifests import nearest_file, read_manifest, value_at
from evalsieve.project.revision import Revision
from evalsieve.targets.code.packages.node_install import LOCKS
from evalsieve.targets.code.packages.provision import INSTALL_COMMANDS

_PNPM_FOR_LOCK = {"5": "7", "6": "8"}  # by `lockfileVersion`
_YARN_FOR_LOCK = {"4": "2", "5": "3", "6": "3"}  # by `__metadata.version`
_WITHOUT_LOCK = {  # a new lock file would be a change
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn": "yarn install --no-lockfile",
    "bun": "bun install --no-save",
}


def node_install(revision: Revision, path: str) -> Install | None:
    """Returns the install for the code at `path`: of its workspace, or else of its package."""
    if not (manifest := _root_manifest(revision, path)):
        return None
    folder = posixpath.dirname(manifest)
    locks = [name for name in LOCKS if revision.exists(posixpath.join(folder, name))]
    declared = _declared(revision, folder)[0]
    is_pnpm_workspace = revision.exists(posixpath.join(folder, "pnpm-workspace.yaml"))
    manager = declared or (LOCKS[locks[0]] if locks else "pnpm" if is_pnpm_workspace else "npm")
    tool = node_tool(revision, manager, folder)
    if not (lock := next((name for name in locks if LOCKS[name] == manager), None)):
        return Install(manager, manifest, folder, _WITHOUT_LOCK[manager], tool)
    command = INSTALL_COMMANDS.get(lock, "npm ci")
    if "@yarnpkg" in tool:  # plain `node` finds no package under Plug'n'Play
        command = "YARN_NODE_LINKER=node-modules yarn install --immutable"
    return Install(manager, posixpath.join(folder, lock), folder, command, tool)


def node_tool(revision: Revision, manager: str, folder: str) -> str:
    """Returns a manager as npm installs it, at the version that the project asks for or was locked with.

    Corepack would do this, but Node no longer ships it.
    """
    declared, version = _declared(revision, folder)
    version = version if declared == manager else ""
    if manager == "pnpm" and not version:
        found = re.search(
            r"lockfileVersion: '?(\d)", revision.source(posixpath.join(folder, "pnpm-lock.yaml"))
        )
        version = _PNPM_FOR_LOCK.get(found[1] if found else "", "10")
    if manager == "yarn" and not version:
        found = re.search(
            r"__metadata:\s+version: (\d+)", revision.source(posixpath.join(folder, "yarn.lock"))
        )
        version = _YARN_FOR_LOCK.get(found[1], "4") if found else "1"
    if manager == "npm" and not version:
        return ""
    name = "@yarnpkg/cli-dist" if manager == "yarn" and not re.match(r"\D*1\b", version) else manager
    return shlex.quote(f"{name}@{version}" if version else name)


def _declared(revision: Revision, folder: str) -> tuple[str, str]:
    """Returns the manager and the version that package.json names. Either may be empty."""
    manifest = read_manifest(revision, posixpath.join(folder, "package.json"))
    name, _, version = str(manifest.get("packageManager") or "").partition("@")
    name = name or str(value_at(manifest, "devEngines.packageManager.name"))
    keys = ("devEngines.packageManager.version", f"volta.{name}", f"engines.{name}")
    version = version or next((str(each) for key in keys if (each := value_at(manifest, key))), "")
    return (name, version.partition("+")[0]) if name in _WITHOUT_LOCK else ("", "")


def _root_manifest(revision: Revision, path: str) -> str | None:
    """Returns the nearest package.json that has a lock file or workspaces, or else the nearest of all."""
    nearest = nearest_file(revision, path, ["package.json"])
    for folder in ancestors(nearest) if nearest else ():
        manifest = posixpath.join(folder, "package.json")
        if revision.exists(posixpath.join(folder, "pnpm-workspace.yaml")):
            return manifest
        has_lock = any(revision.exists(posixpath.join(folder, name)) for name in LOCKS)
        is_own = manifest == nearest or not read_manifest(revision, nearest).get("dependencies")
        if "workspaces" in read_manifest(revision, manifest) or (has_lock and is_own):
            return manifest
    return nearest
