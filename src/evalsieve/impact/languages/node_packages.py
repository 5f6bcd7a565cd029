"""Attributes each part of Node's manifests to the package that it concerns."""

import json
import posixpath
import re
from collections.abc import Collection
from typing import Any

from evalsieve.impact.languages import node_locks
from evalsieve.impact.languages.node_locks import PACKAGE_NAME, SECTIONS
from evalsieve.impact.manifests import Packages, select_keys

INSTALL_KEYS = (
    *("overrides", "resolutions", "pnpm", "devEngines", "workspaces", "packageManager"),
    "dependenciesMeta",
)
BEHAVIOUR_KEYS = ("type", "imports", "exports", "main")
_INSTALL_SCRIPTS = ("scripts.preinstall", "scripts.install", "scripts.postinstall")
_BY_NAME = ("overrides", "resolutions", "patchedDependencies", "catalog")  # tables whose keys end in a name
_SELECTED = re.compile(rf"(?:.*?[>/])??({PACKAGE_NAME})(?:@[^/]*)?")
# As patch-package and pnpm name them: @scope+name+1.0.0.patch and @scope__name@1.0.0.patch.
_PATCH = re.compile(r"(?:.*\+\+)?(?:(@[^+@]+?)(?:\+|__))?([^+@]+)[+@]\d+\.\d+\.\d+.*\.patch")


def read_packages(path: str, text: str, manifests: Collection[str]) -> Packages | None:
    folder, _, name = path.rpartition("/")
    if name == "package.json":
        return _package_json(json.loads(text))
    if name == "pnpm-workspace.yaml":
        return _pnpm_workspace(*node_locks.yaml_documents(text))
    if name == "yarn.lock":
        return node_locks.read_yarn(text)
    if patch := _PATCH.fullmatch(name):
        packages = Packages("node")
        packages.add("/".join(filter(None, patch.groups())), text)
        return packages
    users = [
        posixpath.relpath(posixpath.dirname(each) or ".", folder or ".")
        for each in manifests
        if posixpath.basename(each) == "package.json"
    ]
    if name in ("package-lock.json", "npm-shrinkwrap.json"):
        return node_locks.read_npm(json.loads(text), users)
    return node_locks.read_pnpm(text, users) if name == "pnpm-lock.yaml" else None


def _package_json(document: dict[str, Any]) -> Packages:
    packages = Packages("node")
    for section in SECTIONS:
        for name, wanted in document.get(section, {}).items():
            packages.add(name, wanted)
            if alias := re.match(rf"npm:({PACKAGE_NAME})", wanted):
                packages.add(alias[1], wanted)
    _take_named(packages, document)
    _take_named(packages, document.get("pnpm", {}))
    packages.settings = select_keys(document, (*INSTALL_KEYS, *_INSTALL_SCRIPTS))
    packages.behaviour = select_keys(document, BEHAVIOUR_KEYS)
    packages.scripts = document.get("scripts")
    return packages


def _pnpm_workspace(document: dict[str, Any]) -> Packages:
    packages = Packages("node", document)
    _take_named(packages, document)
    for catalog in document.pop("catalogs", {}).values():
        _add_selected(packages, catalog)
    return packages


def _take_named(packages: Packages, document: dict[str, Any]) -> None:
    """Moves overrides, patches and the like from `document` to `packages`."""
    for key in _BY_NAME:
        _add_selected(packages, document.pop(key, {}))


def _add_selected(packages: Packages, table: dict[str, Any]) -> None:
    """Adds a table whose keys are selectors, such as `openai`, `ai>zod@3` or `**/zod`. npm nests them."""
    for selector, wanted in table.items():
        if selector == ".":
            continue
        if not (selected := _SELECTED.fullmatch(re.split(r">(?=[@a-z])", selector)[-1])):
            raise ValueError(selector)
        packages.add(selected[1], (selector, wanted))
        if isinstance(wanted, dict):
            _add_selected(packages, wanted)
