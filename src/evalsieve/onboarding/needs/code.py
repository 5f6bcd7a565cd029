"""Finds the user's code that each suite runs: its target, and the functions of its prompt, tools and checks."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from evalsieve.errors import InputError
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.graph import Graph
from evalsieve.impact.languages.registry import imported_packages
from evalsieve.impact.languages.typescript.facts import ModuleFacts
from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.impact.mentions import SOURCE
from evalsieve.onboarding.product_files import product_files
from evalsieve.project.project import Project, Suite
from evalsieve.project.revision import Revision
from evalsieve.schema import as_list, split_function

Runtime = Literal["python", "node"]

_RUNTIME_OF: dict[str, Runtime] = {
    **dict.fromkeys(("python", "pip", "uv", "uvx", "poetry", "pipenv", "pdm"), "python"),
    **dict.fromkeys(("node", "tsx", "ts-node", "npx", "npm", "pnpm", "yarn", "bun", "bunx"), "node"),
}
_NODE_MODULES = {  # those that are often imported without `node:`
    *("node", "assert", "buffer", "child_process", "crypto", "events", "fs", "http", "https", "module"),
    *("net", "os", "path", "process", "readline", "stream", "timers", "url", "util", "zlib"),
}
_PROGRAM = re.compile(r"(?:^|[\n;&|(])\s*(?:(?:env|exec|\w+=\S*)\s+)*(?:\S*/)?([a-z-]+)[\d.]*(?!\S)")


class Code(NamedTuple):
    """One piece of a suite that runs on one runtime."""

    suite: Suite
    runtime: Runtime
    entry: str  # the file that it starts in, or the config if that is not known
    files: list[str]  # the source files that it may load
    is_target: bool
    graph: Graph

    def module_finder(self) -> ModuleFinder:
        return ModuleFinder(self.graph.index, self.graph.facts)

    def javascript_imports(self) -> Iterator[tuple[str, str]]:
        """Yields the specifier of each import, and the file that it is in."""
        facts = ModuleFacts(self.graph.facts)
        return ((each.specifier, path) for path in self.files for each in facts.imports(path))


def code_of(project: Project) -> list[Code]:
    analysis = Analysis(project)
    return [code for suite in project.suites.values() for code in _of_suite(analysis, suite)]


def runtime_of(path: str) -> Runtime:
    """Returns the runtime of a source file, or of a Python module's name."""
    return "node" if path.endswith(SOURCE) and not path.endswith(".py") else "python"


def programs_of(suite: Suite) -> list[str]:
    """Returns the programs that a suite's `command` and `setup` start, without a version such as Python's."""
    lines = (" ".join(as_list(suite.config.command or [])), suite.config.setup or "")
    return list(dict.fromkeys(name for line in lines for name in _PROGRAM.findall(line)))


def imports_of(revision: Revision, code: Code) -> set[str]:
    """Returns the names of the packages that the code imports, the project's own among them."""
    built_in = sys.stdlib_module_names if code.runtime == "python" else _NODE_MODULES
    return {name for path in code.files for name in package_names(path, revision.source(path))} - built_in


def package_names(path: str, text: str) -> list[str]:
    """Returns the packages that one source file imports, sorted."""
    return sorted(name.partition(":")[2] for name in imported_packages(path, text))


def _of_suite(analysis: Analysis, suite: Suite) -> Iterator[Code]:
    config = suite.config
    if reference := config.function:
        walk = analysis.target_walk(suite)
        yield _code(analysis, suite, runtime_of(split_function(reference)[0]), list(walk.came_from), True)
    if config.command or config.setup:
        yield from _of_commands(analysis, suite)
    for reference in _functions(suite):
        files = list(analysis.function_walk(reference).came_from)
        module = split_function(reference)[0]
        yield _code(analysis, suite, runtime_of(module), files or [suite.project.locate(module)], False)


def _of_commands(analysis: Analysis, suite: Suite) -> Iterator[Code]:
    project, is_target = suite.project, bool(suite.config.command)
    files = [path for path in analysis.target_walk(suite).came_from if path.endswith(SOURCE)]
    runtimes = [_RUNTIME_OF[name] for name in programs_of(suite) if name in _RUNTIME_OF]
    if is_target and not files:  # as with `npm start` or a shell script
        files = [path for path in product_files(project.revision, project.folder) if path.endswith(SOURCE)]
    for runtime in dict.fromkeys(runtimes or (map(runtime_of, files) if is_target else ())):
        yield _code(analysis, suite, runtime, files, is_target)


def _functions(suite: Suite) -> list[str]:
    config = suite.config
    found = [config.tool_results] if isinstance(config.tool_results, str) else []
    with suppress(InputError):  # `check` and `doctor` report what is not valid
        found += [written] if (written := config.prompt or config.input) and suite.prompt.is_computed else []
    with suppress(InputError):
        checks = (check for case in suite.cases + suite.holdout for check in case.checks)
        found += [function for check in checks for function in check.functions] + suite.variable_functions
    return list(dict.fromkeys(found))


def _code(analysis: Analysis, suite: Suite, runtime: Runtime, files: list[str], is_target: bool) -> Code:
    own = [path for path in files if path.endswith(SOURCE) and runtime_of(path) == runtime]
    return Code(suite, runtime, next(iter(own), suite.project.path), own, is_target, analysis.graph)
