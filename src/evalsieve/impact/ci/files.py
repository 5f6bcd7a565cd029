"""One revision's CI files as data, and the commands in them that lead to evalsieve."""

import json
import posixpath
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import yaml

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.project.revision import Revision

_EVALSIEVE = re.compile(r"""evalsieve(?:[@=]\S+)?["']? +(?:check|run)\b|\bpytest\b.*--evalsieve""")
_TASK_RUNNER = re.compile(r"\b(make|just|task|npm|pnpm|yarn|bun|turbo|poe|pdm|hatch|mise)\b")
TASK_FILE = re.compile(r"(.*/)?((GNU)?[Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml|package\.json|pyproject\.toml)")
_TASK = re.compile(
    r"""^([ \t]*)"?(\w[\w:.-]*?)"?(?: [^:=\n]*)? ?(?::(?=\s)|=)(.*(?:\n\1[ \t].*)*)""", re.MULTILINE
)
_NAME = re.compile(r"\w[\w:./-]*")


class _Loader(yaml.CSafeLoader):
    """Keeps every scalar as text, so that quoting a value changes nothing. It accepts tags such as `!reference`."""


_Loader.yaml_implicit_resolvers = {"<": yaml.CSafeLoader.yaml_implicit_resolvers["<"]}
_Loader.add_constructor("!reference", lambda loader, node: {"!reference": loader.construct_sequence(node)})  # type: ignore[arg-type]
_Loader.add_multi_constructor("!", lambda loader, tag, node: tag)


class CiFiles:
    def __init__(self, revision: Revision) -> None:
        self.revision = revision

    def documents(self, path: str) -> list[dict[str, Any]]:
        """A file's YAML mappings. A file that is missing or not valid has none, since no job runs from it."""
        try:
            documents = list(yaml.load_all(self.revision.read(path) or b"", _Loader))
        except yaml.YAMLError:
            return []
        level, size = documents, 0
        while level:  # aliases can nest, or refer to themselves
            level = [item for node in level if isinstance(node, dict | list) for item in _items(node)]
            if (size := size + len(level)) > limits.ALIAS_EXPANSION:
                raise InputError(f"{path}: aliases add over {limits.ALIAS_EXPANSION:,} values. Nest fewer.")
        return [document for document in documents if isinstance(document, dict)]

    def runs_evalsieve(self, command: str) -> bool:
        """Whether a command runs evals: itself, through a shell script, or through a task such as `make evals`."""
        return self._leads_to_evalsieve(command, self._tasks if _TASK_RUNNER.search(command) else set())

    def _leads_to_evalsieve(self, command: str, tasks: set[str]) -> bool:
        names = _NAME.findall(command)
        is_script = (posixpath.basename(name) in self._scripts for name in names if name.endswith(".sh"))
        return bool(_EVALSIEVE.search(command)) or not tasks.isdisjoint(names) or any(is_script)

    @cached_property
    def _scripts(self) -> set[str]:
        scripts = (path for path in self.revision.files if path.endswith(".sh"))
        return {posixpath.basename(path) for path in scripts if _EVALSIEVE.search(self.revision.source(path))}

    @cached_property
    def _tasks(self) -> set[str]:
        """The names of the tasks that run evalsieve, or that run such a task."""
        bodies: list[tuple[str, str]] = []
        for path in filter(TASK_FILE.fullmatch, self.revision.files):
            text = self.revision.source(path)
            if path.endswith(".json"):
                with suppress(ValueError, AttributeError):
                    bodies += [
                        (name, str(body)) for name, body in json.loads(text).get("scripts", {}).items()
                    ]
            else:  # a task may be nested under another key, so every line may start one
                starts = (_TASK.match(text, line.start()) for line in re.finditer("^", text, re.MULTILINE))
                bodies += [(task[2], task[3]) for task in starts if task]
        tasks: set[str] = set()
        while more := {name for name, body in bodies if self._leads_to_evalsieve(body, tasks)} - tasks:
            tasks |= more
        return tasks


def as_text(node: object) -> str:
    return node if isinstance(node, str) else json.dumps(node, sort_keys=True, default=str)


def _items(node: dict[str, Any] | list[Any]) -> list[Any]:
    return list(node.values()) if isinstance(node, dict) else node
