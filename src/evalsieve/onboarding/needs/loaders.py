"""Finds TypeScript that Node cannot load without a package such as tsx."""

import posixpath

from evalsieve.impact.ci.files import as_dict
from evalsieve.impact.index import ancestors
from evalsieve.impact.languages.typescript.imports import find_imports
from evalsieve.onboarding.needs.code import Code
from evalsieve.onboarding.needs.manifests import read_manifest
from evalsieve.onboarding.needs.versions import allows, version_for
from evalsieve.project.revision import Revision, join

_LOADERS = ("tsx", "ts-node", "jiti")


def lacks_loader(code: Code) -> bool:
    """Node's own type stripping needs 22.18, has no JSX, and takes only imports that name a file."""
    config, project = code.suite.config, code.suite.project
    revision = project.revision
    files = [path for path in code.files if path.endswith((".ts", ".mts", ".cts", ".tsx", ".jsx"))]
    if not files or (config.command and code.is_target) or "NODE_OPTIONS" in config.env:
        return False
    folders = {*ancestors(code.entry), *ancestors(project.path)}
    manifests = (read_manifest(revision, posixpath.join(folder, "package.json")) for folder in folders)
    declared = {
        name
        for each in manifests
        for key in ("dependencies", "devDependencies")
        for name in as_dict(each.get(key))
    }
    if declared.intersection(_LOADERS):
        return False
    is_recent = allows(">=22.18", version_for(revision, "node", code.entry).number)
    return not is_recent or any(path.endswith("x") or _needs_resolving(revision, path) for path in files)


def _needs_resolving(revision: Revision, path: str) -> bool:
    names = [name for name, _, _ in find_imports(revision.read(path) or b"", path)]
    relative = (join(posixpath.dirname(path), name) for name in names if name.startswith("."))
    return any(name.startswith(("@/", "~/")) for name in names) or not all(map(revision.exists, relative))
