"""Finds TypeScript that Node cannot load without a package such as tsx."""

import posixpath
import re

from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.impact.languages.typescript.workspaces import split_package
from evalsieve.onboarding.needs.code import Code
from evalsieve.onboarding.needs.versions import allows, version_for
from evalsieve.project.revision import join

_LOADERS = ("tsx", "ts-node", "jiti")
_GIVES_A_HOOK = re.compile(r"--(import|require|(experimental-)?loader)\b|(^|\s)-r\s")
_ENUM = re.compile(r"(?m)^(export )?(const )?enum \w")


def typescript_files(code: Code) -> list[str]:
    return [path for path in code.files if path.endswith((".ts", ".mts", ".cts", ".tsx", ".jsx"))]


def lacks_loader(code: Code) -> bool:
    """Whether the code needs a TypeScript loader that the project lacks.

    Node's own type stripping needs 22.18, has no JSX or enums, and takes only imports that name a file.
    """
    config, project, files = code.suite.config, code.suite.project, typescript_files(code)
    has_hook = _GIVES_A_HOOK.search(str(config.env.get("NODE_OPTIONS")))
    if not files or (config.command and code.is_target) or has_hook:
        return False
    modules = code.module_finder()
    if any(
        modules.workspaces.declared(name, user) for name in _LOADERS for user in (code.entry, project.path)
    ):
        return False
    imports = code._replace(files=files).javascript_imports()
    return (
        not allows(">=22.18", version_for(project.revision, "node", code.entry).number)
        or any(path.endswith("x") or _ENUM.search(project.revision.source(path)) for path in files)
        or any(_needs_resolving(modules, specifier, user) for specifier, user in imports)
    )


def _needs_resolving(modules: ModuleFinder, specifier: str, user: str) -> bool:
    """Whether an import finds its file only by an alias, or with another extension."""
    if re.fullmatch(r"next/\w+", specifier):  # the package has no `exports`
        return True
    found = modules.resolve(specifier, user).files
    if specifier.startswith("."):
        return bool(found) and join(posixpath.dirname(user), specifier) not in found
    is_package = specifier.startswith("#") or modules.workspaces.find(split_package(specifier)[0], user)
    return bool(found) and not is_package
