"""The jobs of a GitHub, Gitea or Forgejo workflow, with its local actions and reusable workflows."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from evalsieve.impact.ci.files import CiFiles, as_text
from evalsieve.impact.ci.jobs import (
    RUNTIME,
    Job,
    Values,
    Variables,
    merged,
    runtime_variables,
    substitute,
)
from evalsieve.impact.ci.shell import read_script
from evalsieve.impact.runtime_pins import runtime_named
from evalsieve.schema import as_dict, as_list

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_CONTEXT = re.compile(
    r"\b(?:(?:steps|needs)\.[\w-]+\.|github\.event\.)?((?:matrix|inputs|env|outputs)(?:\.[\w-]+)+)"
)


def workflow_jobs(files: CiFiles, path: str) -> list[Job]:
    workflow = next(iter(files.documents(path)), {})
    triggers = workflow.get("on")
    if list(triggers if isinstance(triggers, dict) else as_list(triggers)) == ["workflow_call"]:
        return []  # its callers' jobs hold it
    return list(_jobs(files, (path,), {}, (path,)))


def _jobs(files: CiFiles, callers: tuple[str, ...], given: Variables, name: tuple[str, ...]) -> Iterator[Job]:
    """Yields the jobs of the last workflow in `callers`. `given` has the inputs that its caller passes."""
    workflow = next(iter(files.documents(callers[-1])), {})
    declared = [_defaults(as_dict(trigger)) for trigger in as_dict(workflow.get("on")).values()]
    context = merged(declared) | given
    jobs = {key: as_dict(job) for key, job in as_dict(workflow.get("jobs")).items()}
    for key, job in sorted(jobs.items(), key=lambda pair: len(as_list(pair[1].get("needs", [])))):
        own = context | _matrix(as_dict(job.get("strategy")).get("matrix"), context)
        if (called := str(job.get("uses"))).startswith("./"):
            if called[2:] not in callers:
                yield from _jobs(files, (*callers, called[2:]), _inputs(job, own), (*name, key))
            continue
        steps = _Steps(files, set(callers))
        for scope in (workflow, as_dict(job.get("container")), job):
            steps.variables |= _resolve_all(scope.get("env"), own, steps.variables)
        image = as_dict(job.get("container")).get("image", job.get("container", ""))
        steps.variables |= runtime_variables(_resolve(as_text(image), own))
        steps.follow(job, own, {}, ())
        context |= steps.outputs
        context |= {f"outputs.{k}": v for k, v in _resolve_all(job.get("outputs"), own | context, {}).items()}
        seen = steps.at_evalsieve or steps.at_any_step
        yield Job((*name, key), merged(seen), steps.paths, bool(steps.at_evalsieve))


class _Steps:
    """Follows one job's steps in order."""

    def __init__(self, files: CiFiles, paths: set[str]) -> None:
        self._files, self.paths = files, paths
        self.variables: Variables = {}  # the job's, and what earlier steps have passed on
        self.outputs: Variables = {}
        self.at_evalsieve: list[Variables] = []
        self.at_any_step: list[Variables] = []

    def follow(
        self, holder: dict[str, Any], context: Variables, outer: Variables, within: tuple[str, ...]
    ) -> None:
        """`holder` is the job, or a composite action. `outer` is the `env` of the steps that use the action."""
        for step in map(as_dict, as_list(holder.get("steps", []))):
            own = outer | _resolve_all(step.get("env"), context | self.outputs, self.variables | outer)
            self._step(step, context | self.outputs, own, within)

    def _step(
        self, step: dict[str, Any], context: Variables, own: Variables, within: tuple[str, ...]
    ) -> None:
        variables, uses = self.variables | own, str(step.get("uses", ""))
        context = context | _as_context(variables)
        folder = posixpath.normpath(uses)
        paths = [posixpath.normpath(f"{folder}/action.{ending}") for ending in ("yml", "yaml")]
        if uses.startswith("./") and (path := next(filter(self._files.revision.exists, paths), None)):
            if path not in within:
                self.paths.add(path)
                action = next(iter(self._files.documents(path)), {})
                inputs = _defaults(action) | _inputs(step, context)
                self.follow(as_dict(action.get("runs")), inputs, own, (*within, path))
            return
        if "evalsieve" not in uses.lower():  # whose own Python is not the target's
            for key, versions in _resolve_all(step.get("with"), context, {}).items():
                if key.endswith("-version") and (runtime := runtime_named(key.removesuffix("-version"))):
                    self.variables[RUNTIME + runtime] = frozenset(
                        v.strip().rpartition("\n")[2] for v in versions
                    )
        else:
            self.at_evalsieve.append(variables)
        # An action that retries or wraps a command takes it as an input.
        wrapped = [as_text(as_dict(step.get("with")).get(key, "")) for key in ("command", "run")]
        text = "\n".join([as_text(step.get("run", "")), *wrapped])
        script = read_script(
            text, variables, lambda value: _resolve(value, context), self._files.runs_evalsieve
        )
        self.at_evalsieve += script.at_evalsieve
        self.at_any_step.append(script.at_end)
        if "if" in step:  # it may be skipped, so the earlier values remain possible
            self.variables = merged([self.variables, script.passed_on])
        else:
            self.variables |= script.passed_on
        self.outputs |= {f"outputs.{name}": values for name, values in script.outputs.items()}


def _resolve(text: str, context: Variables) -> Values:
    """Fills in the expressions. One that computes stays as text, with the values that it refers to."""

    def evaluate(match: re.Match[str]) -> Values:
        expression = " ".join(match[1].split())
        if (only := _CONTEXT.fullmatch(expression)) and only[1] in context:
            return context[only[1]]
        filled = substitute(expression, _CONTEXT, lambda reference: context.get(reference[1]))
        return frozenset(f"${{{{{each.replace(' ', '')}}}}}" for each in filled)

    return substitute(text, _EXPRESSION, evaluate)


def _resolve_all(mapping: object, context: Variables, variables: Variables) -> Variables:
    context = context | _as_context(variables)
    return {name: _resolve(as_text(value), context) for name, value in as_dict(mapping).items()}


def _as_context(variables: Variables) -> Variables:
    return {f"env.{name}": values for name, values in variables.items()}


def _inputs(caller: dict[str, Any], context: Variables) -> Variables:
    return {
        f"inputs.{name}": values for name, values in _resolve_all(caller.get("with"), context, {}).items()
    }


def _defaults(holder: dict[str, Any]) -> Variables:
    inputs = as_dict(holder.get("inputs")).items()
    return {f"inputs.{name}": frozenset([as_text(as_dict(spec).get("default", ""))]) for name, spec in inputs}


def _matrix(matrix: object, context: Variables) -> Variables:
    """Each key of a matrix, such as `matrix.model` or `matrix.llm.name`, with its values in all legs."""

    def flatten(name: str, value: object) -> Iterator[Variables]:
        yield {name: _resolve(as_text(value), context)}
        for key, inner in as_dict(value).items():
            yield from flatten(f"{name}.{key}", inner)

    axes = {key: as_list(values) for key, values in as_dict(matrix).items() if key != "exclude"}
    legs = axes.pop("include", []) + [{key: value} for key, values in axes.items() for value in values]
    return merged([part for leg in legs for part in flatten("matrix", leg)])
