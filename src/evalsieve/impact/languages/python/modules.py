"""Maps a module's name to the files that importing it runs. `user` is the file that imports it."""

import sys
from collections.abc import Sequence
from functools import cached_property

from evalsieve.impact.index import FileIndex, ancestors
from evalsieve.impact.patterns import ANY, STAR, fixed_start

_ROOT_MARKERS = ("pyproject.toml", "setup.py", "requirements.txt", "Dockerfile", "manage.py")


def _inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _parts(name: str) -> list[str]:
    """Splits a dotted name. A relative name starts with "", for the package that it is relative to."""
    return [""] * name.startswith(".") + name.lstrip(".").split(".")


class ModuleFinder:
    def __init__(self, index: FileIndex, roots: Sequence[str], anywhere: bool = False) -> None:
        """`roots` are known to be on the import path. With `anywhere`, any folder may be."""
        self._index, self._roots, self._anywhere = index, roots, anywhere
        self._found: dict[tuple[str, str], list[str]] = {}
        self._roots_by_name: dict[tuple[str, str], list[str]] = {}

    def files(self, name: str, user: str) -> list[str]:
        """Returns the `__init__.py` of each parent package, then the module's file.

        `name` may continue with an attribute of the module, or be a pattern.
        """
        return [path for root in self._search_roots(name, user) for path in self._descend(root, name)]

    def files_named(self, name: str, user: str) -> list[str]:
        """Like `files`, without the parent packages."""
        name = name.removesuffix("*")
        return [path for root in self._search_roots(name, user) for path in self._descend(root, name)[-1:]]

    def folders(self, name: str, user: str) -> list[str]:
        """Returns the folders that hold a package's data files."""
        found = ("/".join(filter(None, [root, *_parts(name)])) for root in self._search_roots(name, user))
        return [path if path in self._index.folders else path.rpartition("/")[0] for path in found]

    def definitions(self, name: str, user: str) -> list[tuple[str, str]]:
        """Splits a dotted name into (the file of its module, the rest of the name), for each match."""
        found, parts = [], _parts(name)
        for root in self._search_roots(name, user):
            for size in range(len(parts) - 1, 0, -1):
                path = "/".join(filter(None, [root, *parts[:size]]))
                if files := self._index.present & {_inside(path, "__init__.py"), f"{path}.py"}:
                    found.append((max(files), ".".join(parts[size:])))
                    break
        return found

    def packages_of(self, path: str) -> list[str]:
        """Returns the `__init__.py` files that run before a module."""
        found = []
        for folder in ancestors(path):
            if folder in self._roots:
                break
            if (init := f"{folder}/__init__.py") in self._index.present and init != path:
                found.append(init)
        return found

    @cached_property
    def data_names(self) -> frozenset[str]:
        """The names, extensions and folders of the files that are not Python. A string may refer to these."""
        index = self._index
        folders = {folder for path in index.files if not path.endswith(".py") for folder in ancestors(path)}
        names = {f.rpartition("/")[2] for f in folders if f"{f}/__init__.py" not in index.present}
        return index.data_names.union(filter(None, names))

    def _search_roots(self, name: str, user: str) -> list[str]:
        """Returns the folders that an import of `name` can start from."""
        if not (top := name.partition(".")[0]):
            level = len(name) - len(name.lstrip("."))
            return ancestors(user)[level - 1 : level] if level else []
        if top not in self._parent_folders:
            return []
        key = top, user.rpartition("/")[0]
        if key not in self._roots_by_name:
            self._roots_by_name[key] = self._roots_holding(top, user)
        return self._roots_by_name[key]

    def _descend(self, root: str, name: str) -> list[str]:
        if (root, name) not in self._found:
            self._found[root, name] = self._files_along(root, _parts(name))
        return self._found[root, name]

    def _files_along(self, path: str, parts: list[str]) -> list[str]:
        found: list[str] = []
        for part in parts:
            if part == "*":  # `__all__` may name any submodule
                return found + self._index.matching(_inside(path, f"{STAR}.py"))
            if ANY in part or STAR in part:
                return found + self._index.matching(_inside(path, f"{fixed_start(part)}{ANY}.py"))
            path = _inside(path, part) if part else path
            if (init := _inside(path, "__init__.py")) in self._index.present:
                found.append(init)
            elif part and f"{path}.py" in self._index.present:
                return [*found, f"{path}.py"]
        return found

    @cached_property
    def _parent_folders(self) -> dict[str, set[str]]:
        """For each name, the folders that hold a module or package of that name."""
        parents: dict[str, set[str]] = {}
        for path in self._index.files:
            if path.endswith(".py"):
                path = path[:-3]
                while path:
                    path, _, name = path.rpartition("/")
                    if path in (known := parents.setdefault(name, set())):
                        break
                    known.add(path)
        return parents

    def _roots_holding(self, top: str, user: str) -> list[str]:
        parents = self._parent_folders[top]
        roots = [root for root in self._roots if root in parents]
        if top in sys.stdlib_module_names:
            return roots
        if self._anywhere:
            return sorted(parents)
        roots += [folder for folder in ancestors(user) if folder in parents and self._may_be_root(folder)][:1]
        if any(self._is_regular(root, top) for root in roots):
            return list(dict.fromkeys(roots))
        return roots + sorted(parent for parent in parents if self._may_be_installed(parent, top))

    def _is_regular(self, folder: str, top: str) -> bool:
        """Whether `folder` has a module or package called `top`, other than a namespace package."""
        path = _inside(folder, top)
        return f"{path}/__init__.py" in self._index.present or f"{path}.py" in self._index.present

    def _has_root_marker(self, folder: str) -> bool:
        return any(_inside(folder, name) in self._index.present for name in _ROOT_MARKERS)

    def _may_be_root(self, folder: str) -> bool:
        return _inside(folder, "__init__.py") not in self._index.present or self._has_root_marker(folder)

    def _may_be_installed(self, folder: str, top: str) -> bool:
        """Whether `folder` looks like a sibling project, which may be installed or on PYTHONPATH."""
        is_package = _inside(folder, f"{top}/__init__.py") in self._index.present
        holds_code = folder.rpartition("/")[2] in ("src", "lib", "libs") or self._has_root_marker(folder)
        return self._may_be_root(folder) and (is_package or holds_code)
