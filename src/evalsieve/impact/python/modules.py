"""From a module's name to the files that importing it runs."""

import sys
from collections.abc import Sequence
from functools import cached_property

from evalsieve.impact.index import Index, ancestors
from evalsieve.impact.patterns import ANY, STAR, fixed_start

_MARKS_A_ROOT = ("pyproject.toml", "setup.py", "requirements.txt", "Dockerfile", "manage.py")


def _inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _parts(name: str) -> list[str]:
    """A relative name starts with "", the package that it is relative to."""
    return [""] * name.startswith(".") + name.lstrip(".").split(".")


class Modules:
    def __init__(self, index: Index, roots: Sequence[str], anywhere: bool = False) -> None:
        """`roots` are known to be on the import path. With `anywhere`, any folder may be."""
        self._index, self._roots, self._anywhere = index, roots, anywhere
        self._found: dict[tuple[str, str], list[str]] = {}
        self._places: dict[tuple[str, str], list[str]] = {}

    def files(self, name: str, user: str) -> list[str]:
        """Each package on the way, then the module. `name` may go on to an attribute, or be a pattern."""
        return [path for place in self._starts(name, user) for path in self._descend(place, name)]

    def named(self, name: str, user: str) -> list[str]:
        """Like `files`, without the packages on the way."""
        name = name.removesuffix("*")
        return [path for place in self._starts(name, user) for path in self._descend(place, name)[-1:]]

    def folders(self, name: str, user: str) -> list[str]:
        """Where a package's data lies."""
        found = ("/".join(filter(None, [place, *_parts(name)])) for place in self._starts(name, user))
        return [path if path in self._index.folders else path.rpartition("/")[0] for path in found]

    def definitions(self, name: str, user: str) -> list[tuple[str, str]]:
        """The module that a dotted name leads to, and the rest of the name."""
        found, parts = [], _parts(name)
        for place in self._starts(name, user):
            for size in range(len(parts) - 1, 0, -1):
                path = "/".join(filter(None, [place, *parts[:size]]))
                if files := self._index.present & {_inside(path, "__init__.py"), f"{path}.py"}:
                    found.append((max(files), ".".join(parts[size:])))
                    break
        return found

    def packages_of(self, path: str) -> list[str]:
        """The `__init__.py` files that run before a module."""
        found = []
        for folder in ancestors(path):
            if folder in self._roots:
                break
            if (init := f"{folder}/__init__.py") in self._index.present and init != path:
                found.append(init)
        return found

    def _starts(self, name: str, user: str) -> list[str]:
        if not (top := name.partition(".")[0]):
            level = len(name) - len(name.lstrip("."))
            return ancestors(user)[level - 1 : level] if level else []
        if top not in self._homes:
            return []
        key = top, user.rpartition("/")[0]
        if key not in self._places:
            self._places[key] = self._places_of(top, user)
        return self._places[key]

    def _descend(self, place: str, name: str) -> list[str]:
        if (place, name) not in self._found:
            self._found[place, name] = self._along(place, _parts(name))
        return self._found[place, name]

    def _along(self, path: str, parts: list[str]) -> list[str]:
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
    def _homes(self) -> dict[str, set[str]]:
        """For each name, the folders that hold a module or package of that name."""
        homes: dict[str, set[str]] = {}
        for path in self._index.files:
            if path.endswith(".py"):
                path = path[:-3]
                while path:
                    path, _, name = path.rpartition("/")
                    if path in (known := homes.setdefault(name, set())):
                        break
                    known.add(path)
        return homes

    def _places_of(self, top: str, user: str) -> list[str]:
        homes = self._homes[top]
        places = [root for root in self._roots if root in homes]
        if top in sys.stdlib_module_names:
            return places
        if self._anywhere:
            return sorted(homes)
        places += [folder for folder in ancestors(user) if folder in homes and self._may_be_root(folder)][:1]
        if any(self._is_regular(place, top) for place in places):
            return list(dict.fromkeys(places))
        return places + sorted(home for home in homes if self._may_be_installed(home, top))

    def _is_regular(self, folder: str, top: str) -> bool:
        path = _inside(folder, top)
        return f"{path}/__init__.py" in self._index.present or f"{path}.py" in self._index.present

    def _is_marked(self, folder: str) -> bool:
        return any(_inside(folder, name) in self._index.present for name in _MARKS_A_ROOT)

    def _may_be_root(self, folder: str) -> bool:
        return _inside(folder, "__init__.py") not in self._index.present or self._is_marked(folder)

    def _may_be_installed(self, folder: str, top: str) -> bool:
        """Another project of the same repository, installed in place or put on PYTHONPATH."""
        is_package = _inside(folder, f"{top}/__init__.py") in self._index.present
        holds_code = folder.rpartition("/")[2] in ("src", "lib", "libs") or self._is_marked(folder)
        return self._may_be_root(folder) and (is_package or holds_code)
