"""The manifests of languages whose code is not followed. A `command` or `http` suite may depend on them."""

import json
import re

from evalsieve.impact.manifests import Manifests, select_keys

_PATHS = re.compile(
    r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|(yarn|bun|deno|Cargo|Gemfile|composer)\.lock|bun\.lockb"
    r"|pnpm-lock\.yaml|go\.(mod|sum)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|\.nvmrc)"
)
_PACKAGE_KEYS = (
    *("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "overrides", "pnpm"),
    *("resolutions", "engines", "workspaces", "packageManager", "type", "imports", "exports", "main"),
)


def _installs(name: str, text: str) -> object:
    if name == "package.json":
        document = json.loads(text)
        scripts = {"scripts": document["scripts"]} if "scripts" in document else {}
        return select_keys(document, _PACKAGE_KEYS) | scripts
    if name == "package-lock.json":  # it repeats the project's own version, which installs nothing
        document = json.loads(text)
        for own in (document, document.get("packages", {}).get("", {})):
            own.pop("version", None)
        return document
    return None


OTHER_MANIFESTS = Manifests(_PATHS, _installs)
