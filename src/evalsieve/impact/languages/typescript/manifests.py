"""The manifests and lock files of Node, Bun and Deno."""

import json
import re

from evalsieve.impact.languages.node_locks import SECTIONS
from evalsieve.impact.languages.node_packages import BEHAVIOUR_KEYS, INSTALL_KEYS, read_packages
from evalsieve.impact.manifests import Manifests, select_keys

_PATHS = re.compile(
    r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|(yarn|bun|deno)\.lock|bun\.lockb"
    r"|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.[cm]js|\.npmrc|\.yarnrc(\.yml)?|patches/[^/]+\.patch|\.nvmrc"
    r"|\.node-version)"
)


def _installs(name: str, text: str) -> object:
    if name == "package.json":
        return select_keys(json.loads(text), (*SECTIONS, *INSTALL_KEYS, *BEHAVIOUR_KEYS, "scripts"))
    if name == "package-lock.json":  # it repeats the project's own version, which installs nothing
        document = json.loads(text)
        for own in (document, document.get("packages", {}).get("", {})):
            own.pop("version", None)
        return document
    return None


MANIFESTS = Manifests(_PATHS, _installs, subfolders=("patches",), packages=read_packages)
