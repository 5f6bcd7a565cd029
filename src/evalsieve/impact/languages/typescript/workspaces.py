"""Finds the repository's own packages by name, as npm, pnpm, Yarn or Bun would link them. It needs no install."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex, ancestors, nearest
from evalsieve.impact.languages.node_locks import SECTIONS, yaml_documents
from evalsieve.impact.languages.typescript.file_kinds import join
from evalsieve.impact.languages.typescript.tsconfig import best_match, read_json, strings
from evalsieve.impact.patterns import expand_braces, from_glob, matcher
from evalsieve.schema import as_dict

_LINK = re.compile(r"(?:file:|link:|portal:|workspace:(?=\.)|(?=\.\.?/))(.+)")
_ALIAS = re.compile(r"(?:workspace|npm):(@?[^@]+)@.*")


def split_package(specifier: str) -> tuple[str, str]:
    """Splits `@acme/ai/prompts` into `@acme/ai` and `./prompts`. The package itself is `.`."""
    parts, length = specifier.split("/"), 1 + specifier.startswith("@")
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


def mapped_targets(entries: object, name: str) -> list[str]:
    """Returns where a package's `exports` or `imports` lead a name, under any condition.

    Declarations count only if there is nothing else.
    """
    is_table = any(key.startswith((".", "#")) for key in as_dict(entries))
    by_name = as_dict(entries) if is_table else {".": entries}
    if not (match := best_match(by_name, name)):
        return []
    targets = list(_leaves(by_name[match[0]], "types")) or list(_leaves(by_name[match[0]]))
    return list(dict.fromkeys(target.replace("*", match[1]) for target in targets))


def _leaves(target: object, without: str | None = None) -> Iterator[str]:
    if isinstance(target, str):
        yield target
    elif isinstance(target, list):
        for item in target:
            yield from _leaves(item, without)
    for condition, item in as_dict(target).items():
        if condition.partition("@")[0] != without:
            yield from _leaves(item, without)


class Workspaces:
    def __init__(self, index: FileIndex, facts: FileFacts) -> None:
        self._index, self._facts = index, facts
        self._members: dict[str, list[tuple[bool, re.Pattern[str]]]] = {}

    def manifest(self, folder: str) -> dict[str, Any]:
        return read_json(self._facts, join(folder, "package.json")) if folder in self.folders else {}

    @cached_property
    def folders(self) -> frozenset[str]:
        """The folders that have a package.json."""
        return frozenset(map(posixpath.dirname, self._index.by_name.get("package.json", ())))

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder in sorted(self.folders):
            for name in strings(self.manifest(folder).get("name")):
                found.setdefault(name, []).append(folder)
        return found

    def package_of(self, path: str) -> str:
        """Returns the folder of the nearest package.json above a file, or else the root."""
        return next((folder for folder in ancestors(path) if folder in self.folders), "")

    def declared(self, name: str, user: str) -> tuple[str, str] | None:
        """Returns the version that the nearest package.json asks of a dependency, and that file's folder."""
        for folder in ancestors(user):
            for section in SECTIONS:
                if isinstance(wanted := as_dict(self.manifest(folder).get(section)).get(name), str):
                    return wanted, folder
        return None

    def find(self, name: str, user: str) -> list[str]:
        """Returns the folders that a package's name can mean in `user`. An installed package has none."""
        own = self.package_of(user)
        if self.manifest(own).get("name") == name and "exports" in self.manifest(own):
            return [own]
        wanted, folder = self.declared(name, user) or ("", "")
        if link := _LINK.fullmatch(wanted):
            return [found for found in [join(folder, link[1])] if found in self._index.folders]
        named = self.by_name.get(alias[1] if (alias := _ALIAS.fullmatch(wanted)) else name, [])
        members = [each for each in named if any(self._is_member(each, root) for root in ancestors(user))]
        is_linked = not wanted or wanted.startswith("workspace:")  # an undeclared one may be linked by hand
        return nearest(members or (named if is_linked else []), user)

    def _is_member(self, folder: str, root: str) -> bool:
        if root not in self._members:
            self._members[root] = [
                (glob.startswith("!"), matcher(from_glob(join(root, each))))
                for glob in self._member_globs(root)
                for each in expand_braces(glob.removeprefix("!"))
            ]
        matched = {is_excluded for is_excluded, pattern in self._members[root] if pattern.fullmatch(folder)}
        return matched == {False}

    def _member_globs(self, root: str) -> list[str]:
        listed = self.manifest(root).get("workspaces")
        globs = strings(as_dict(listed).get("packages", listed))
        for path in self._index.matching(join(root, "lerna.json")):
            globs += strings(read_json(self._facts, path).get("packages", "packages/*"))
        for path in self._index.matching(join(root, "pnpm-workspace.yaml")):
            globs += self._facts.get(path, "members", list[str], _pnpm_members)
        return globs


def _pnpm_members(data: bytes) -> list[str]:
    try:
        return strings(as_dict(yaml_documents(data.decode())[-1]).get("packages"))
    except (ValueError, IndexError):  # any package may be a member
        return ["**"]
