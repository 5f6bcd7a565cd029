"""Which installed Python distributions are behind the modules that a target imports."""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from evalsieve.impact.edges import breadth_first
from evalsieve.impact.requirements import normalized
from evalsieve.targets.code.packages.python_site import Site

_PYTHON = "python:"


class Distributions:
    """Names are written like `python:bs4` for a module and `python:beautifulsoup4` for a distribution."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._site = Site(list(folders))

    def providing(self, modules: Collection[str], among: Collection[str]) -> set[str]:
        """Returns the distributions of the modules. One of `among` that is not installed is known by its name."""
        # Node imports a package by its name.
        found = {name for name in modules if not name.startswith(_PYTHON)}
        absent = [name for name in among if name.removeprefix(_PYTHON) not in self._site.distributions]
        for module in set(modules) - found:
            own = normalized(module.removeprefix(_PYTHON))
            likely = (
                name for name in absent if name.endswith((f"-{own}", f":py{own}")) or f":{own}-" in name
            )
            found |= {*self._by_module.get(module, [_PYTHON + own]), *likely}
        return found

    def with_requirements(self, names: Iterable[str]) -> set[str]:
        def required_by(name: str) -> list[str]:
            return [
                _PYTHON + normalized(each.name)
                for each in self._site.requirements(name.removeprefix(_PYTHON))
            ]

        return set(breadth_first(names, required_by).came_from)

    @cached_property
    def _by_module(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name, distribution in self._site.distributions.items():
            record = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
            for top in {line.partition("/")[0].partition(".")[0] for line in record.split()}:
                found.setdefault(_PYTHON + top, set()).add(_PYTHON + name)
        return found
