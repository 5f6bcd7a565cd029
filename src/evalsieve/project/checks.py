"""Builds checks from the entries of a `checks:` list. Each kind's class does the part that is its own."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from evalsieve.answer import REFUSALS
from evalsieve.checks.base import BuildContext, Check, CodeCheck, CombinedCheck, Transform
from evalsieve.checks.registry import COMMON_OPTIONS, KINDS, OPTIONS
from evalsieve.errors import InputError
from evalsieve.project.cells import as_data, as_expected, as_phrases
from evalsieve.project.config import CheckSpec
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import read_document
from evalsieve.project.renderer import ReadCell
from evalsieve.project.validation import convert
from evalsieve.providers.config import Model
from evalsieve.schema import Positive, as_list, is_scalar, split_function

_SCALAR_OPTIONS = {name for name, kind in OPTIONS.items() if is_scalar(kind)}


class CheckBuilder:
    """Builds checks, with the templates, files and models of one config."""

    def __init__(self, config_file: ConfigFile) -> None:
        self._config_file = config_file
        self._documents: dict[str, Any] = {}  # many cases may name the same file

    def build(self, spec: CheckSpec, path: str, variables: Mapping[str, Any] | None) -> list[Check]:
        """Returns the checks for one entry of the file `path`. Without `variables`, nothing is rendered."""
        name, value, options = _split_spec(spec)
        config_file = self._config_file

        def render(template: Any) -> Any:
            return template if variables is None else config_file.renderer.fill(template, path, variables)

        def render_data(data: Any, read_cell: ReadCell = as_phrases) -> Any:
            if variables is None:
                return data
            return config_file.renderer.fill_data(data, path, variables, read_cell)

        def render_as(data: Any, kind: Any) -> Any:
            if not isinstance(data, str):
                return data
            return convert(render_data(data, partial(as_data, any_number=True)), kind, f"`{name}`, {data}")

        def read(file: str) -> Any:
            if file not in self._documents:
                self._documents[file] = read_document(config_file.revision, config_file.locate(file), name)
            return self._documents[file]

        def find_model(model: str | None, default_key: str) -> Model:
            if not (model := model or config_file.default_model_name(default_key)):
                raise InputError(
                    f"`{name}` needs a model. Set `{default_key}:` in {config_file.path}, or `model:` on the check."
                )
            return config_file.model(model, name)

        if is_scalar(value_type := KINDS[name].value_type):
            value = render_as(value, value_type)
        options |= {key: render_as(options[key], OPTIONS[key]) for key in options.keys() & _SCALAR_OPTIONS}
        render_json = partial(render_data, read_cell=as_expected)
        context = BuildContext(render, render_data, render_json, render_as, read, find_model)
        steps = [Transform(s) if isinstance(s, str) else s for s in as_list(options.pop("transform", []))]
        for step in steps:
            split_function(step.function)  # refuses a malformed name
        parts = [self._part(entry, path, variables) for entry in options.pop("of", ())]
        if parts:
            options["parts"] = tuple((len(checks), weight) for checks, weight in parts)
        built = KINDS[name].build(value, options, context)
        members = [replace(check, is_part=True) for checks, _ in parts for check in checks]
        return members + [replace(check, transform=tuple(steps)) if steps else check for check in built]

    def _part(
        self, entry: dict[str, Any], path: str, variables: Mapping[str, Any] | None
    ) -> tuple[list[Check], float]:
        """Returns the checks of one entry of `of`, and its weight."""
        spec = convert({key: value for key, value in entry.items() if key != "weight"}, CheckSpec, "`of`")
        checks = self.build(spec, path, variables)
        if any(check.parts for check in checks):
            raise InputError(
                "a check under `of` cannot have an `of` itself. List its checks beside the others."
            )
        return checks, convert(entry.get("weight", 1), Positive, "`weight`")


def _split_spec(spec: CheckSpec) -> tuple[str, Any, dict[str, Any]]:
    """Returns an entry's kind, its value, and its options, which may be set at any level of `not`."""
    options: dict[str, Any] = {}
    negated = False
    while True:
        given = {key: value for key in spec.__struct_fields__ if (value := getattr(spec, key)) is not UNSET}
        kinds = [key for key in given if key not in OPTIONS]
        if len(kinds) != 1:
            found = " and ".join(f"`{kind.rstrip('_')}`" for kind in kinds) or "none"
            raise InputError(f"a check needs exactly one kind, and this has {found}. Start each with `- `.")
        name, value = kinds[0], given.pop(kinds[0])
        options |= given
        if name != "not_":
            break
        spec, negated = value, not negated
    unsuited = {"args", "transform" if issubclass(KINDS[name], CombinedCheck) else "of"}
    suited = COMMON_OPTIONS.keys() - (set() if issubclass(KINDS[name], CodeCheck) else unsuited)
    for option in options:
        if option not in suited and option not in KINDS[name].options:
            raise InputError(f"`{option}` does not apply to `{name}`. Remove it.")
    if options.get("metric") in (REFUSALS, "cost", "latency"):
        raise InputError(f"the metric `{options['metric']}` is built in. Choose another name.")
    return name, value, options | {"negated": negated}
