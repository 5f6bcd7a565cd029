"""Finds the files that each suite depends on at one revision, without running the user's code."""

import re
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.impact.cache import Cache
from evalsieve.impact.edges import Walk
from evalsieve.impact.environment import manifests_for
from evalsieve.impact.graph import Graph
from evalsieve.impact.languages.protocol import Language
from evalsieve.impact.languages.registry import LANGUAGES, is_code
from evalsieve.project.project import Project, Suite
from evalsieve.project.prompt_formats import prompt_path
from evalsieve.project.revision import WorkingTree
from evalsieve.schema import as_list, split_function


class Dependencies(Struct, frozen=True):
    """The files that something depends on. If `unknown` is set, any other file may matter too."""

    files: frozenset[str]
    unknown: str | None = None  # why there may be more


class Analysis:
    """The dependencies of one project's suites and functions. Results are computed on demand, and kept."""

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
        """Returns every file that can change the suite's answers."""
        walk = self.target_walk(suite)
        self.graph.cache.save()
        return Dependencies(frozenset([*walk.came_from, *self.environment_files(suite)]), walk.unknown)

    def function_dependencies(self, reference: str) -> Dependencies:
        """Returns every file that can change what `module:function` returns, manifests aside."""
        walk = self.function_walk(reference)
        self.graph.cache.save()
        return Dependencies(frozenset(walk.came_from), walk.unknown)

    def environment_files(self, suite: Suite) -> list[str]:
        """Returns the manifests and lock files that apply to a suite. A prompt suite has none."""
        return [] if suite.config.prompt else self.manifests_of(suite, self.target_walk(suite).came_from)

    def manifests_of(self, suite: Suite, files: Iterable[str]) -> list[str]:
        """Returns the manifests and lock files of the suite's language that apply to some of its files."""
        language, _ = _target_function(suite)
        code = [path for path in files if not language or path.endswith(language.extensions)]
        return manifests_for(self.project.revision, self.graph.index, [self.project.path, *code], language)

    def target_walk(self, suite: Suite) -> Walk:
        """Returns the target's dependencies, without its manifests, and how each was reached."""
        if suite.name not in self._targets:
            walk = self._prompt_walk(suite) if suite.config.prompt else self._code_walk(suite)
            if suite.config.input:
                walk = walk.merged(self.prompt_files(suite))
            for function in suite.variable_functions:
                walk = walk.merged(self.function_walk(function))
            for path in suite.variable_files:
                walk = walk.merged(self.graph.walk_prompt(path))
            if suite.config.uses:  # the user vouches for the list, so nothing is unknown any more
                listed = self.graph.walk_code(self._glob(suite.config.uses))
                walk = Walk(walk.merged(listed).came_from, freedom=walk.freedom)
            self._targets[suite.name] = walk
        return self._targets[suite.name]

    def function_walk(self, reference: str, roots: tuple[str, ...] = ()) -> Walk:
        """Returns the dependencies of `module:function` or `file:function`, with `roots` on the import path."""
        key = reference, roots
        if key not in self._functions:
            module, function = split_function(reference)
            if starts := self._entry_files(module, roots):
                walk = self.graph.walk_code(starts, function, roots)
            else:
                walk = Walk({}, f"{self.project.path} names `{module}`, which is not in the repository")
            self._functions[key] = walk
        return self._functions[key]

    def _entry_files(self, module: str, roots: tuple[str, ...]) -> list[str]:
        if is_code(module):
            return self.graph.index.matching(self.project.locate(module))
        return [
            path
            for analyser in self.graph.code
            for path in analyser.entry_files(module, self.project.path, roots)
        ]

    def _prompt_walk(self, suite: Suite) -> Walk:
        config = suite.config
        walk = self.prompt_files(suite).merged(
            Walk(dict.fromkeys([*self._glob(config.tools), *self.project.param_files(config.model)]))
        )
        if isinstance(config.tool_results, str):
            walk = walk.merged(self.function_walk(config.tool_results))
        return walk

    def prompt_files(self, suite: Suite) -> Walk:
        """Returns the files from which the suite's `prompt` or `input` is rendered."""
        written = suite.config.prompt or suite.config.input or ""
        path = prompt_path(self.project, written) or written
        try:
            file, is_computed = suite.prompt.file, suite.prompt.is_computed
        except InputError:  # the change that repairs it may be to any file that it names
            is_jinja = not path.endswith((".py", ".prompt", ".prompty"))
            return self.graph.walk_prompt(path) if is_jinja else self.graph.walk_code([path])
        if is_computed:  # a constant is a template, even if it takes code to get it
            return self.function_walk(written).merged(Walk(self.graph.walk_prompt(path).came_from))
        if file.render or suite.config.template not in (True, "jinja"):
            return Walk({path: None} | {used: path for used in file.uses if used != path})
        return self.graph.walk_prompt(path)

    def _code_walk(self, suite: Suite) -> Walk:
        config = suite.config
        language, reference = _target_function(suite)
        if language and reference:
            roots = (
                self.project.locate(folder).removesuffix(".") for folder in language.import_roots(config)
            )
            walk = self.function_walk(reference, tuple(roots))
        else:
            kind = "a `command`" if config.command else "an `http`"
            walk = Walk({}, f"{suite.where} has {kind} target and no `uses:`")
        lines = [*as_list(config.command or []), config.setup or "", *config.env.values()]
        named = self._named_by(lines)
        return walk.merged(self.graph.walk_code(named)) if named else walk

    def _named_by(self, lines: list[str]) -> list[str]:
        """Returns the scripts, data files and modules that command lines or environment values name."""
        found = []
        for line in filter(None, lines):
            for word in (
                line,
                *re.findall(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')""", line),
                *re.split(r"""[\s=;&|<>()"']+""", line),
            ):
                found += self.graph.index.matching(self.project.locate(word))
        for analyser in self.graph.code:
            found += analyser.files_run_by(" ".join(lines), self.project.path)
        return found

    def _glob(self, patterns: str | list[str]) -> list[str]:
        """Expands glob patterns. Unlike in validation, one may match nothing, as happens on base."""
        revision = self.project.revision
        return [path for pattern in as_list(patterns) for path in revision.glob(self.project.locate(pattern))]


def _target_function(suite: Suite) -> tuple[Language, str] | tuple[None, None]:
    """Returns the language of the suite's target and the reference to it, if the target is a function."""
    for language in LANGUAGES:
        if reference := language.target(suite.config):
            return language, reference
    return None, None
