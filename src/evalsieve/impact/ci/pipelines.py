"""The jobs of any other CI system: GitLab, CircleCI, Azure Pipelines, Buildkite, Bitbucket and the like.

They share a shape: variables apply to all that is nested beside them, and scripts run in order.
"""

import re
from collections.abc import Iterator
from typing import Any

from evalsieve.impact.ci.files import CiFiles, as_text
from evalsieve.impact.ci.includes import Includes
from evalsieve.impact.ci.jobs import (
    RUNTIME,
    Job,
    Values,
    Variables,
    expand,
    merged,
    runtime_variables,
    substitute,
)
from evalsieve.impact.ci.shell import read_script
from evalsieve.schema import as_dict, as_list

_VARIABLE_KEYS = ("variables", "env", "environment", "env_vars")
_SCRIPT_KEYS = ("before_script", "script", "run", "command", "commands", "bash", "pwsh", "powershell", "args")
_AZURE_TASKS = {"UsePythonVersion": "python", "NodeTool": "node", "UseNode": "node", "GoTool": "go"}
_PARAMETER = re.compile(
    r"(?:<<|\$?\{\{|\$\[\[) *(?:pipeline\.)?(?:parameters|inputs|matrix|variables)\.([\w-]+) *(?:>>|\}\}|\]\])"
)


def pipeline_jobs(files: CiFiles, path: str) -> list[Job]:
    includes = Includes(files)
    pipeline = includes.pipeline(path)
    parameters = merged(list(_parameters([pipeline, includes.arguments])))
    reader = _Reader(files, includes.paths, parameters)
    reader.read(pipeline, (path,), {})
    return reader.jobs


class _Reader:
    def __init__(self, files: CiFiles, paths: set[str], parameters: Variables) -> None:
        self._files, self._paths, self._parameters = files, paths, parameters
        self.jobs: list[Job] = []

    def read(self, node: object, name: tuple[str, ...], inherited: Variables) -> Variables:
        """Adds the jobs in `node`, and returns the variables that its scripts pass on to later steps."""
        passed_on: Variables = {}
        if isinstance(node, list):
            for item in node:
                passed_on |= self.read(item, name, inherited | passed_on)
        if not isinstance(node, dict):
            return passed_on
        variables = self._variables(node, inherited)
        lines = [line for key in _SCRIPT_KEYS for line in _strings(node.get(key))]
        if lines:
            text = (" " if "args" in node else "\n").join(lines)
            script = read_script(text, variables, self._resolve, self._files.runs_evalsieve)
            seen = merged(script.at_evalsieve or [script.at_end])
            self.jobs.append(Job(name, seen, self._paths, bool(script.at_evalsieve)))
            passed_on = script.passed_on
        if runtime := _AZURE_TASKS.get(str(node.get("task")).partition("@")[0]):
            inputs = as_dict(node.get("inputs"))
            written = self._resolve(as_text(inputs.get("versionSpec", inputs.get("version", ""))))
            passed_on[RUNTIME + runtime] = frozenset(v for text in written for v in expand(text, variables))
        for key, inner in node.items():
            if key not in _VARIABLE_KEYS:
                own = self.read(inner, (*name, str(key)), variables)
                passed_on |= own if key in ("run", "step") else {}
        return passed_on

    def _variables(self, node: dict[str, Any], inherited: Variables) -> Variables:
        """Adds the variables that a node sets: itself, for its container, by a rule, or in a matrix."""
        holders = [*as_list(node.get("docker", []))[:1], node]
        written = dict(
            pair for h in holders for key in _VARIABLE_KEYS for pair in _pairs(as_dict(h).get(key))
        )
        rules = [*as_list(node.get("rules", [])), *as_list(as_dict(node.get("workflow")).get("rules", []))]
        legs = [as_dict(rule).get("variables") for rule in rules]
        legs += as_list(as_dict(node.get("parallel")).get("matrix", []))
        legs += as_dict(as_dict(node.get("strategy")).get("matrix")).values()
        variables = inherited | {name: self._resolve(as_text(value)) for name, value in written.items()}
        for holder in (node.get("default"), *holders):
            image = as_dict(holder).get("image", "")
            written_images = self._resolve(as_text(as_dict(image).get("name", image)))
            variables |= runtime_variables(
                each for text in written_images for each in expand(text, variables)
            )
        options = [{k: frozenset(map(as_text, as_list(v))) for k, v in as_dict(leg).items()} for leg in legs]
        variables = merged([variables, *options])
        # A variable that refers to itself, as PATH does, means the inherited one.
        return {
            name: frozenset(
                filled
                for v in values
                for filled in expand(v, variables | {name: inherited.get(name, frozenset())})
            )
            for name, values in variables.items()
        }

    def _resolve(self, text: str) -> Values:
        return substitute(text, _PARAMETER, lambda match: self._parameters.get(match[1]))


def _pairs(block: object) -> Iterator[tuple[str, object]]:
    """The variables of a mapping, or of a list of `NAME=value` or of `{name, value}`."""
    for item in as_list(block):
        if isinstance(item, str) and "=" in item:
            name, _, value = item.partition("=")
            yield name, value.strip("\"'")
        elif isinstance(item, dict) and item.keys() >= {"name", "value"}:
            yield as_text(item["name"]), item["value"]
        elif isinstance(item, list):
            yield from _pairs(item)
        for name, inner in as_dict(item).items():
            if name in ("variables", "global") or "{{" in name:  # a template's, or conditional ones
                yield from _pairs(inner)
            elif name not in ("name", "value", "group", "template", "parameters"):
                yield name, as_dict(inner).get("value", inner)


def _strings(node: object) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        yield from (line for item in node for line in _strings(item))


def _parameters(node: object) -> Iterator[Variables]:
    """Yields every value that is given under a name, anywhere. A parameter may have any of those of its name."""
    for item in node if isinstance(node, list) else []:
        yield from _parameters(item)
    mapping = as_dict(node)
    if "name" in mapping and (given := mapping.get("default", mapping.get("value"))) is not None:
        yield {as_text(mapping["name"]): frozenset([as_text(given)])}
    for name, inner in mapping.items():
        yield {name: frozenset(_strings(as_dict(inner).get("default", inner)))}
        yield from _parameters(inner)
