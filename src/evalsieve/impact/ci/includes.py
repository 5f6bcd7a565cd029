"""Puts a pipeline together from the files and the definitions that it refers to."""

import posixpath
from typing import Any

from evalsieve.impact.ci.files import CiFiles
from evalsieve.project.revision import join
from evalsieve.schema import as_dict, as_list, merged

_MAX_DEPTH = 10  # of references, which may form a circle


class Includes:
    """Resolves GitLab's `include`, `extends`, `default` and `!reference`, Azure's `template`, and CircleCI's
    executors and commands."""

    def __init__(self, files: CiFiles) -> None:
        self._files = files
        self.paths: set[str] = set()  # of the files that were read
        self.arguments: list[object] = []  # what includes and commands were given

    def pipeline(self, path: str) -> dict[str, Any]:
        top = self._read(path, ())
        resolved = as_dict(self._resolve(top, top, 0))
        commands = as_dict(resolved.get("commands"))
        self.arguments.append(commands)
        before = as_dict(resolved.get("default")).get("before_script") or resolved.pop("before_script", [])
        return {
            key: {"before_script": before} | job if "script" in as_dict(job) else job
            for key, job in resolved.items()
            if not key.startswith(".") and key != "definitions" and job is not commands  # these only define
        }

    def _read(self, path: str, within: tuple[str, ...]) -> dict[str, Any]:
        if path in within:
            return {}
        self.paths.add(path)
        whole: dict[str, Any] = {}
        for document in self._files.documents(path):
            for include in as_list(document.get("include", [])):
                self.arguments.append(as_dict(include).get("inputs"))
                if isinstance(pattern := as_dict(include).get("local", include), str):
                    for file in self._files.revision.glob(pattern.lstrip("/").replace("**.", "**/*.")):
                        whole = merged(whole, self._read(file, (*within, path)))
            whole = merged(whole, self._with_templates(document, (*within, path)))
        return whole

    def _with_templates(self, node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [self._with_templates(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        own = {
            str(key): self._with_templates(inner, within) for key, inner in node.items() if key != "include"
        }
        if not isinstance(template := node.get("template"), str):
            return own
        self.arguments.append(own.pop("parameters", None))
        folder = "" if template.startswith("/") else posixpath.dirname(within[-1])
        return own | self._read(join(folder, template.removesuffix("@self").lstrip("/")), within)

    def _resolve(self, node: Any, top: dict[str, Any], depth: int) -> Any:
        if isinstance(node, list):
            return [self._resolve(item, top, depth) for item in node]
        if not isinstance(node, dict) or depth > _MAX_DEPTH:
            return node
        if "!reference" in node:
            found: Any = top
            for key in node["!reference"]:
                found = as_dict(found).get(str(key))
            return self._resolve(found, top, depth + 1)
        executor = as_dict(node.get("executor")).get("name", node.get("executor"))
        parents = [top.get(name) for name in as_list(node.get("extends", [])) if isinstance(name, str)]
        whole: dict[str, Any] = {}
        for parent in (*parents, as_dict(top.get("executors")).get(str(executor))):
            whole = merged(whole, as_dict(self._resolve(parent, top, depth + 1)))
        own = {key: self._resolve(inner, top, depth) for key, inner in node.items()}
        if isinstance(own.get("steps"), list):
            own["steps"] = [self._command(step, top, depth) for step in own["steps"]]
        return merged(whole, own)

    def _command(self, step: Any, top: dict[str, Any], depth: int) -> Any:
        """Returns the steps of the command that a step names, or else the step."""
        name = step if isinstance(step, str) else next(iter(as_dict(step)), "")
        if (command := as_dict(top.get("commands")).get(name)) is None:
            return step
        self.arguments.append(step)
        return as_dict(self._resolve(command, top, depth + 1)).get("steps")
