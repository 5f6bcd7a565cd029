"""What each suite depends on at one revision. It runs none of the user's code."""

import os
import re
from functools import cached_property

from msgspec import Struct

from evalsieve.impact.cache import Cache
from evalsieve.impact.consumers import Consumer, consumers, notable_consumers
from evalsieve.impact.edges import Walk
from evalsieve.impact.environment import governing
from evalsieve.impact.graph import Graph
from evalsieve.impact.reach import Reach, environment_changed, trace
from evalsieve.project.project import Project, Suite
from evalsieve.project.revision import WorkingTree
from evalsieve.schema import as_list, split_function

__all__ = [
    "Analysis",
    "Consumer",
    "Dependencies",
    "Reach",
    "consumers",
    "environment_changed",
    "notable_consumers",
    "trace",
]


class Dependencies(Struct, frozen=True):
    files: frozenset[str]
    unknown: str | None = None  # why there may be more


class Analysis:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._targets: dict[str, Walk] = {}
        self._functions: dict[tuple[str, tuple[str, ...]], Walk] = {}

    @cached_property
    def graph(self) -> Graph:
        project = self.project
        try:
            if isinstance(project.revision, WorkingTree):
                project.make_state_folder()
        except OSError:  # a read-only checkout goes without a cache
            pass
        folder = project.state_folder if project.state_folder.is_dir() else None
        return Graph(project.revision, project.folder, Cache(folder))

    def target_dependencies(self, suite: Suite) -> Dependencies:
        """Every file that can change the suite's answers."""
        walk = self.target_walk(suite)
        self.graph.cache.save()
        return Dependencies(frozenset([*walk.came_from, *self.environment_files(suite)]), walk.unknown)

    def function_dependencies(self, reference: str) -> Dependencies:
        """Every file that can change what `module:function` returns, installed packages aside."""
        walk = self.function_walk(reference)
        self.graph.cache.save()
        return Dependencies(frozenset(walk.came_from), walk.unknown)

    def environment_files(self, suite: Suite) -> list[str]:
        """The dependency and lock files that govern a code suite."""
        if suite.config.prompt:
            return []
        reached = self.target_walk(suite).came_from
        code = [self.project.path, *(p for p in reached if p.endswith(".py") or not suite.config.python)]
        return governing(self.project.revision, self.graph.index, code, bool(suite.config.python))

    def target_walk(self, suite: Suite) -> Walk:
        """The target's dependencies, short of its environment files, and how each was reached."""
        if suite.name not in self._targets:
            walk = self._prompt_walk(suite) if suite.config.prompt else self._code_walk(suite)
            if suite.config.uses:
                walk = Walk(walk.then(self.graph.walk_code(self._glob(suite.config.uses))).came_from)
            self._targets[suite.name] = walk
        return self._targets[suite.name]

    def function_walk(self, reference: str, roots: tuple[str, ...] = ()) -> Walk:
        if (reference, roots) not in self._functions:
            module, function = split_function(reference)
            if starts := self._entry(module, roots):
                walk = self.graph.walk_code(starts, function, roots)
            else:
                walk = Walk({}, f"{self.project.path} names `{module}`, which is not in the repository")
            self._functions[reference, roots] = walk
        return self._functions[reference, roots]

    def _entry(self, module: str, roots: tuple[str, ...]) -> list[str]:
        if module.endswith(".py"):
            return self.graph.index.matching(self.project.locate(module))
        ending = "/" + module.replace(".", "/")
        files = self.graph.modules(roots).files(module, self.project.path)
        return [path for path in files if f"/{path}".endswith((f"{ending}.py", f"{ending}/__init__.py"))]

    def _prompt_walk(self, suite: Suite) -> Walk:
        config = suite.config
        prompt = self.project.locate(config.prompt or "")
        walk = self.graph.walk_prompt(prompt) if config.template else Walk({prompt: None})
        walk = walk.then(Walk(dict.fromkeys(self._glob(config.tools))))
        if isinstance(config.tool_results, str):
            walk = walk.then(self.function_walk(config.tool_results))
        return walk

    def _code_walk(self, suite: Suite) -> Walk:
        config = suite.config
        if config.python:
            folders = config.env.get("PYTHONPATH", "").split(os.pathsep)
            roots = tuple(self.project.locate(folder).removesuffix(".") for folder in folders if folder)
            walk = self.function_walk(config.python, roots)
        else:
            kind = "a `command`" if config.command else "an `http`"
            walk = Walk({}, f"{suite.where} has {kind} target and no `uses:`")
        lines = [*as_list(config.command or []), config.setup or "", *config.env.values()]
        named = self._named_by(lines)
        return walk.then(self.graph.walk_code(named)) if named else walk

    def _named_by(self, lines: list[str]) -> list[str]:
        """The scripts, data files and `-m` modules in a command line or a variable."""
        found = []
        for line in filter(None, lines):
            for word in (
                line,
                *re.findall(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')""", line),
                *re.split(r"""[\s=;&|<>()"']+""", line),
            ):
                found += self.graph.index.matching(self.project.locate(word))
        for module in re.findall(r"(?:^|\s)-m\s+([\w.]+)", " ".join(lines)):
            found += self._entry(f"{module}.__main__", ()) or self._entry(module, ())
        return found

    def _glob(self, patterns: str | list[str]) -> list[str]:
        """Unlike validation, this lets a pattern match nothing, as it may on base."""
        revision = self.project.revision
        return [path for pattern in as_list(patterns) for path in revision.glob(self.project.locate(pattern))]
