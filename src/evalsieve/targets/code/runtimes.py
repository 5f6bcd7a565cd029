"""Tells from its config whether a target runs on Python or Node, the runtimes that can be traced."""

import re
from collections.abc import Collection, Iterable

from evalsieve.impact.mentions import SOURCE
from evalsieve.impact.runtime_pins import RUNTIMES, runtime_named
from evalsieve.project.config import SuiteConfig
from evalsieve.schema import as_list

_RUNTIME = r"(\S*/)?(python[\d.]*|uv|poetry|pipenv|pdm|hatch|node|tsx|ts-node|npx|npm|pnpm|yarn)(\s|$)"
_OTHER_RUNTIME = re.compile(r"(\S*/)?(bunx?|deno|docker|podman|go|cargo|java|dotnet|ruby|php|curl)(\s|$)")
_STARTED_BY = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch"), "python"),
    **dict.fromkeys(("tsx", "ts-node", "npx", "npm", "pnpm", "yarn"), "node"),
    "bunx": "bun",
    "cargo": "rust",
    "bundle": "ruby",
    "mvn": "java",
    "gradle": "java",
}
_MORE_FOR_THE_SHELL = re.compile(r"[|&;`<\n]|\$\(")
_ASSIGNMENTS = re.compile(r"""^(env\s+)?(\w+=("[^"]*"|'[^']*'|[^\s"'])*\s+)*""")


def starts_a_runtime(config: SuiteConfig) -> bool:
    """Whether the command is one call of Python or Node, with nothing else for the shell to do."""
    is_compound = isinstance(config.command, str) and _MORE_FOR_THE_SHELL.search(config.command)
    return bool(re.match(_RUNTIME, _from_the_program(config))) and not is_compound


def is_traceable(config: SuiteConfig, files: Iterable[str]) -> bool:
    """Whether a trace is worth trying: in another language it could cost a model call. `files` are the target's."""
    line = _from_the_program(config)
    if not line or _OTHER_RUNTIME.match(line):
        return bool(config.function)
    return bool(re.search(rf"(^|\s){_RUNTIME}", line)) or any(path.endswith(SOURCE) for path in files)


def runtimes_of(config: SuiteConfig, files: Collection[str]) -> set[str]:
    """Returns the runtimes that a target may run on. If neither its command nor its files show one, all."""
    words = {word.rpartition("/")[2].rstrip("0123456789.") for word in _from_the_program(config).split()}
    found = {runtime for word in words if (runtime := _STARTED_BY.get(word) or runtime_named(word))}
    if config.python or any(path.endswith(".py") for path in files):
        found.add("python")
    if found.isdisjoint(("bun", "deno")) and any(p.endswith(SOURCE) and not p.endswith(".py") for p in files):
        found.add("node")
    return found or set(RUNTIMES)


def _from_the_program(config: SuiteConfig) -> str:
    """Returns the command line without the variables that it sets first."""
    return _ASSIGNMENTS.sub("", " ".join(as_list(config.command or [])))
