"""The front matter of a `.prompty` file, in version 1 or 2."""

import posixpath
import re
from typing import Any

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.project.formats import prompty_schemas
from evalsieve.project.formats.inputs import Input
from evalsieve.project.formats.prompty_references import EnvironmentReference, References
from evalsieve.project.formats.settings import chat_params, mapping, parse_front_matter
from evalsieve.project.prompt_file import Source
from evalsieve.project.renderer import map_strings
from evalsieve.project.yaml_text import parse_yaml
from evalsieve.schema import as_list

_FILE = re.compile(r"(\s*(?:---|\+\+\+)[ \t]*\n)(.*?)^(?:---|\+\+\+)\s*(.*)", re.DOTALL | re.MULTILINE)
_OPTIONS = ("temperature", "seed")  # version 2 has these, those that `chat_params` renames, and no others
_SAMPLING = ["temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty"]
_REASONS = re.compile(r"o[1-9]|gpt-5", re.IGNORECASE)
_NOT_SENT = ("stream", "stream_options", "n", "model", "tools")  # evalsieve sets these itself


class Settings:
    """A file's settings, over those of its `base`, and its template."""

    def __init__(self, source: Source) -> None:
        self.path, self.references = source.path, References(source)
        self._keys, self.body, self.body_line = _split(source.text, source.path)
        model = self._setting(self._keys, "model")
        self._model: dict[str, Any] = (
            {"id": model} if isinstance(model, str) else mapping(model, self.path, "`model`")
        )
        self.is_version_1 = self._has_keys_of_version_1()
        self.bases: dict[str, str] = {}  # the templates that it can extend, by file name
        self._inherit()

    def engine(self) -> tuple[str, bool]:
        """Returns the template's language, and whether only the template itself may start a message."""
        written = self.references.resolve(self._keys.get("template"))
        if isinstance(written, dict):
            written = written.get("format") or written.get("type")
        engine = written if isinstance(written, dict) else {"kind": written}
        return str(engine.get("kind") or "jinja2"), engine.get("strict") is not False

    def inputs(self) -> dict[str, Input]:
        known, inputs = self.references.if_known, {}
        sample = self._sample(self._keys)
        for name, each in prompty_schemas.by_name(self._setting(self._keys, "inputs"), self.path).items():
            inputs[name] = Input(
                str(each.get("kind") or each.get("type") or ""),
                default=self.references.resolve(each.get("default")),
                sample=sample.get(name),
                example=known(each.get("example", each.get("sample"))),
                required=each.get("required") is True and not self.is_version_1,
                optional=each.get("required") is False,
            )
        return inputs | {name: Input(sample=value) for name, value in sample.items() if name not in inputs}

    def params(self) -> dict[str, Any]:
        api = self._setting(self._model, "api") or self._setting(self._model, "apiType") or "chat"
        if api not in ("chat", "responses", "agent"):
            raise InputError(f"{self.path} is for the `{api}` API. Gate its code with a `python` target.")
        params = {
            key: self._parameter(value)
            for key, value in self._section(self._model, "parameters").items()
            if key not in _NOT_SENT
        }
        options = {
            key: self._parameter(value) for key, value in self._section(self._model, "options").items()
        }
        params |= mapping(options.pop("additionalProperties", None), self.path, "`additionalProperties`")
        params |= self._options(options)
        if self._keys.get("outputs") and not self.is_version_1:
            outputs = self.references.resolve(self._keys["outputs"])
            params["response_format"] = prompty_schemas.response_format(outputs, self.path)
        return {key: value for key, value in params.items() if key not in _NOT_SENT and value is not None}

    def tools(self) -> list[dict[str, Any]]:
        if written := self._section(self._model, "parameters").get("tools"):
            return as_list(self.references.resolve(written))
        return prompty_schemas.tools(self.references.resolve(self._keys.get("tools")), self.path)

    def model(self) -> tuple[str | None, str | None]:
        """Returns the provider and the model that the file names, each if it does not leave it to the environment."""
        known = self._section(self._model, "configuration") | self._model
        provider, model = (
            next(filter(None, (self.references.if_known(known.get(key)) for key in keys)), None)
            for keys in (("provider", "type"), ("id", "azure_deployment", "name", "model"))
        )
        return provider and str(provider), model and str(model)

    def _options(self, written: dict[str, Any]) -> dict[str, Any]:
        """Version 2 holds back the options that it thinks the file's model would refuse."""
        options = {k: v for k, v in chat_params(written).items() if k in _OPTIONS or k not in written}
        if "max_tokens" in options:
            options["max_completion_tokens"] = options.pop("max_tokens")
        model = self.model()[1] or ""
        unsent = _SAMPLING if _REASONS.match(model) else ["reasoning_effort"] if model else []
        return {name: value for name, value in options.items() if name not in unsent}

    def _has_keys_of_version_1(self) -> bool:
        """A file that has the keys of neither version is of version 2, unless it computes its roles."""
        keys, model = self._keys, self._model
        if model.keys() & {"api", "configuration", "parameters"}:
            return True
        template, inputs = keys.get("template"), keys.get("inputs")
        if model.keys() & {"connection", "options", "apiType", "provider"} or isinstance(inputs, list):
            return False
        fields = inputs.values() if isinstance(inputs, dict) else ()
        return bool(
            keys.keys() & {"sample", "base"}
            or isinstance(template, str)
            or any(isinstance(field, dict) and "type" in field for field in fields)
            or re.search(r"^[ \t#]*\{\{[^{}]*\}\}:[ \t]*$", self.body, re.MULTILINE)
        )

    def _inherit(self) -> None:
        keys = self._keys
        while isinstance(name := keys.get("base"), str):
            if len(self.references.files) > limits.INCLUDE_DEPTH:
                raise InputError(f"{self.path}: its `base` files lead in a circle. Remove one `base`.")
            path, text = self.references.text(name)
            keys, self.bases[posixpath.basename(path)], _ = _split(text, path)
            model = self._section(keys, "model")
            for key in ("configuration", "parameters"):
                self._model[key] = self._section(model, key) | self._section(self._model, key)
            self._keys["sample"] = self._sample(keys) | self._sample(self._keys)

    def _sample(self, keys: dict[str, Any]) -> dict[str, Any]:
        """Version 1 trims every text in the front matter. It also takes a file's name for the whole sample."""
        written = keys.get("sample")
        if isinstance(written, str) and written.endswith(".json"):
            written = f"${{file:{written}}}"
        sample = self.references.follow(written)
        if not isinstance(sample, dict):
            return {}
        values = {name: self.references.if_known(value) for name, value in sample.items()}
        return dict(map_strings(values, str.strip))

    def _parameter(self, written: Any) -> Any:
        """The default in `${env:TEMPERATURE:0.2}` is text, where a number is meant."""
        value = self.references.resolve(written)
        is_default = isinstance(value, str) and value != written and re.fullmatch(r"-?[\d.]+", value)
        return parse_yaml(value, self.path) if is_default else value

    def _setting(self, keys: dict[str, Any], key: str) -> Any:
        try:
            return self.references.follow(keys.get(key))
        except EnvironmentReference:
            if key in ("model", "configuration"):
                return None
            raise

    def _section(self, keys: dict[str, Any], key: str) -> dict[str, Any]:
        return mapping(self._setting(keys, key), self.path, f"`{key}`")


def _split(text: str, path: str) -> tuple[dict[str, Any], str, int]:
    """Returns the front matter, the template, and the number of lines above the template."""
    if not text.lstrip().startswith(("---", "+++")):
        return {}, text, 0
    if not (match := _FILE.fullmatch(text)):
        raise InputError(f"{path}: the front matter never ends. Close it with a line of `---`.")
    keys = parse_front_matter(match[2], path, match[1].count("\n"))
    return keys, match[3], text.count("\n", 0, match.start(3))
