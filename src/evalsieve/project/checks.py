"""Checks as written, to checks that are ready to apply."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from evalsieve.errors import InputError
from evalsieve.project.cases import Check
from evalsieve.project.config import REFUSALS, CheckSpec, Phrases, ToolExpectation, as_list
from evalsieve.project.documents import read_document

if TYPE_CHECKING:
    from evalsieve.project.project import Project

_OPTIONS = {
    "ignore_case": ("equals", "contains", "regex"),
    "trim": ("equals",),
    "min_score": ("judge", "similar"),
    "model": ("judge", "similar"),
    "context": ("judge",),
}
_KINDS = [name for name in CheckSpec.__struct_fields__ if name not in _OPTIONS and name != "metric"]
_MIN_SCORES = {"judge": 0.5, "similar": 0.75}


def phrase_checks(phrases: Phrases, **options: Any) -> list[Check]:
    """One check for each phrase, or for each inner list of phrases of which any will do."""
    checks = [
        Check("contains", [str(p) for p in as_list(choices)], **options) for choices in as_list(phrases)
    ]
    if any(not phrase for check in checks for phrase in check.value):
        raise InputError("an empty phrase is in every answer. Fill it in, or remove it.")
    return checks


class CheckBuilder:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._schemas: dict[str, Any] = {}

    def build(self, spec: CheckSpec, path: str, variables: Mapping[str, Any] | None) -> list[Check]:
        """`path` is the file that the check stands in. Without `variables`, its text is not a template."""
        kind, value, options = _unwrap(spec)

        def fill(template: Any) -> Any:
            return template if variables is None else self._project.renderer.fill(template, path, variables)

        if kind == "contains":
            if value == [] or (options["negated"] and len(as_list(value)) > 1):
                raise InputError(
                    "`contains` needs a phrase, and only one under `not`. To forbid each of several, use "
                    "`mustNotMention` or an inner list: `not: {contains: [[a, b]]}`."
                )
            return phrase_checks(fill(value), **options)
        if kind in ("refusal", "completes"):
            options["negated"] ^= not value
            value = True
        elif kind.startswith("tool_"):
            value = [_expectation(tool, kind, fill) for tool in as_list(value)]
        elif kind == "json_schema" and isinstance(value, str):
            options["file"], value = value, self._schema(value)
        elif kind in _MIN_SCORES:
            options.setdefault("min_score", _MIN_SCORES[kind])
            options["model"] = self._project.grading_model(kind, options.get("model"))
            options["context"] = fill(options.get("context"))
            value = fill(value)
        elif kind in ("equals", "regex"):
            value = fill(value)
        elif kind == "python":
            split_function(value)
        return [Check(kind, value, **options)]

    def _schema(self, name: str) -> Any:
        if name not in self._schemas:
            self._schemas[name] = read_document(
                self._project.revision, self._project.locate(name), "json_schema"
            )
        return self._schemas[name]


def split_function(reference: str) -> tuple[str, str]:
    """The module or `.py` file, and the function in it. The last colon splits, as a drive has one too."""
    module, _, function = reference.rpartition(":")
    if not module or not re.fullmatch(r"\w+(\.\w+)*", function):
        raise InputError(
            f"{reference!r} does not name a function. Write `module:function` or `file.py:function`."
        )
    return module, function


def _unwrap(spec: CheckSpec) -> tuple[str, Any, dict[str, Any]]:
    """The kind, its value, and the options from every level of `not`."""
    options: dict[str, Any] = {"negated": False}
    while True:
        given = {
            name: value for name in spec.__struct_fields__ if (value := getattr(spec, name)) is not UNSET
        }
        kinds = [name for name in given if name in _KINDS]
        if len(kinds) != 1:
            found = " and ".join(f"`{kind.rstrip('_')}`" for kind in kinds) or "none"
            raise InputError(f"a check needs exactly one kind, and this has {found}. Start each with `- `.")
        kind, value = kinds[0], given.pop(kinds[0])
        options |= given
        if kind != "not_":
            break
        spec, options["negated"] = value, not options["negated"]
    for name in options.keys() & _OPTIONS.keys():
        if kind not in _OPTIONS[name]:
            raise InputError(f"`{name}` does not apply to `{kind}`. Remove it.")
    if options.get("metric") in (REFUSALS, "cost", "latency"):
        raise InputError(f"the metric `{options['metric']}` is built in. Choose another name.")
    return kind, value, options


def _expectation(tool: str | ToolExpectation, kind: str, fill: Callable[[Any], Any]) -> ToolExpectation:
    if isinstance(tool, str):
        return ToolExpectation(fill(tool))
    if tool.count is not None and kind != "tool_called":
        raise InputError(f"`count` does not apply to `{kind}`. Use it with `tool_called`.")
    return ToolExpectation(fill(tool.name), fill(tool.arguments), tool.count)
