"""Prompts as promptfoo reads them, for a suite with `template: promptfoo`.

A prompt is a Nunjucks template, or a function that returns one. Rendered, it is the list of messages if it is
JSON or YAML, and otherwise the user's message.
"""

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.cases import Case, Filled, Message
from evalsieve.project.config import SuiteConfig
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.documents import DOCUMENT_ENDINGS, parse_document, parse_if_document, read_text
from evalsieve.project.formats import nunjucks
from evalsieve.project.messages import check_messages
from evalsieve.project.prompt_file import PromptFile, Rendered
from evalsieve.project.renderer import is_template, map_strings
from evalsieve.project.revision import join
from evalsieve.project.variable_files import called_function

Call = Callable[[str, dict[str, Any]], Any]  # calls one of the user's functions, and waits for it
PREFIX, SUFFIX = "__prefix", "__suffix"  # variables that hold the text to put around the prompt
_NESTING = 5  # how far variables may name variables
_NAMED = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{.*\}|\[\s*(["{\[\d-]|true|false|null).*\])\s*', re.DOTALL)


class PromptfooPrompt:
    def __init__(self, config_file: ConfigFile, config: SuiteConfig, path: str, is_function: bool) -> None:
        self._config_file, self._written, self._path = config_file, str(config.prompt or config.input), path
        models = [model for name, model in config_file.config.models.items() if config.model in (None, name)]
        self._is_function, self._for_anthropic = is_function, any(m.provider == "anthropic" for m in models)
        self._call: Call | None = None
        self._filled: dict[bytes, Filled] = {}
        self._uses: list[str] = []
        self._template = "" if is_function else self._read()
        self.file = PromptFile([], is_chat=True, render=self._render, uses=self._uses)

    @property
    def needs_worker(self) -> bool:
        return self._is_function and not self._call

    def call_with(self, call: Call) -> None:
        """Until this is called, a variable that a function computes is empty."""
        self._call, self._filled = call, {}

    def fill(self, case: Case) -> Filled:
        variables = {"input": case.input, **case.vars} if case.input else case.vars
        if (key := digest(variables)) not in self._filled:
            variables = dict(variables)
            for name, value in variables.items():
                if function := called_function(value):
                    arguments = {"name": name, "prompt": self._template, "vars": variables}
                    variables[name] = self._call(function, arguments) if self._call else ""
            template = self._template
            if self._is_function and self._call:
                template = self._call(self._written, {"vars": without_affixes(variables)})
                template = template if isinstance(template, str) else nunjucks.dump(template)
            self._filled[key] = fill(template, variables)
        return self._filled[key]

    def _render(self, case: Case) -> Rendered:
        return Rendered(as_messages(str(self.fill(case).prompt), self._for_anthropic), True)

    def _read(self) -> str:
        text = read_text(self._config_file.revision, self._path, "prompt")
        prompts = prompts_in(self._path, text, self._load)
        position = re.search(r"#(\d+)$", self._written)
        if not position and len(prompts) > 1:
            raise InputError(
                f"{self._path} holds {len(prompts)} prompts. Name one, as in `{self._written}#1`."
            )
        if not 0 < (number := int(position[1]) if position else 1) <= len(prompts):
            raise InputError(f"{self._path} has no prompt number {number}. It holds {len(prompts)}.")
        return prompts[number - 1]

    def _load(self, written: str) -> str:
        """Paths start at promptfoo's config, which is beside ours or else in a folder above the prompt."""
        folders = [self._config_file.folder, posixpath.dirname(self._path)]
        while folders[-1]:
            folders.append(posixpath.dirname(folders[-1]))
        paths = [join(folder, written) for folder in folders]
        self._uses.append(next(filter(self._config_file.revision.exists, paths), paths[0]))
        return read_text(self._config_file.revision, self._uses[-1], self._path)


def prompts_in(path: str, text: str, load: Callable[[str], str]) -> list[str]:
    """Returns the templates in a file. `load` reads a file that one of its messages names with `file://`."""

    def inlined(value: str) -> Any:
        if not value.startswith("file://"):
            return value
        content = load(name := value.removeprefix("file://"))
        return parse_if_document(content, name)

    if path.endswith(".txt"):
        return list(filter(None, map(str.strip, re.split(r"(?m)^[^\S\n]*---[^\S\n]*$", text))))
    if path.endswith(".jsonl"):
        return list(filter(None, text.split("\n")))
    if not path.endswith(DOCUMENT_ENDINGS):
        return [text] if text.strip() else []
    try:
        data = json.loads(text) if path.endswith(".json") else parse_document(text, path)
    except (InputError, ValueError, RecursionError):
        return [text]  # it may be valid once it is rendered
    return [nunjucks.dump(map_strings(data, inlined))]


def without_affixes(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if name not in (PREFIX, SUFFIX)}


def resolve(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the variables without a final line break, and with each plain `{{ name }}` in them replaced."""
    values = {
        k: v.removesuffix("\n") if isinstance(v, str) else v for k, v in without_affixes(variables).items()
    }
    for _ in range(_NESTING):
        for name, value in values.items():
            if isinstance(value, str) and (found := _NAMED.search(value)) and found[1] in values:
                values[name] = value.replace(found[0], nunjucks.printed(values[found[1]]), 1)
    return values


def fill(template: str, variables: Mapping[str, Any]) -> Filled:
    """A template that is JSON is rendered string by string, so that no value can break it."""
    template = variables.get(PREFIX, "") + template + variables.get(SUFFIX, "")
    values = resolve(variables)
    with suppress(ValueError, RecursionError, InputError):
        return Filled(nunjucks.dump(nunjucks.render(json.loads(template), values), 2), values)
    rendered = {name: _rendered_variable(value, values) for name, value in values.items()}
    return Filled(template if nunjucks.is_unclosed(template) else nunjucks.render(template, rendered), values)


def as_messages(text: str, for_anthropic: bool = False) -> list[Message]:
    messages: Any = [{"role": "user", "content": text}]
    if for_anthropic and not (text.lstrip().startswith("[") and _LOOKS_LIKE_JSON.fullmatch(text)):
        messages = _split_at_roles(text)
    elif text.lstrip().startswith("- role:"):
        messages = parse_document(text, "the rendered prompt")
    elif _LOOKS_LIKE_JSON.fullmatch(text):
        try:
            messages = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"the rendered prompt is not valid JSON ({error}). Use `| dump` on its values."
            ) from None
    check_messages(messages, "the rendered prompt")
    return list(messages)


def json_body(body: Any, variables: Mapping[str, Any]) -> Any:
    """Returns the body for a service. A string that renders to a JSON list or mapping becomes that."""

    def parsed(text: str) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
        return text

    return map_strings(nunjucks.render(body, variables), parsed)


def _rendered_variable(value: Any, values: Mapping[str, Any]) -> Any:
    """Text that only looks like a template, or names what is not there, stays as it is."""
    if not isinstance(value, str) or not is_template(value) or nunjucks.is_unclosed(value):
        return value
    try:
        named = nunjucks.variables_of(value)
    except InputError:
        return value
    return nunjucks.render(value, values) if named - {"env"} <= values.keys() else value


def _split_at_roles(text: str) -> list[Message]:
    """For Anthropic alone, promptfoo drops blank lines and indents, and starts a message at each `user:`."""
    system, messages = [], list[Message]()
    for line in filter(None, map(str.strip, text.split("\n"))):
        role, colon, rest = line.partition(":")
        if colon and role == "system":
            system = [{"role": role, "content": rest.strip()}]
        elif colon and role in ("user", "assistant"):
            messages.append({"role": role, "content": rest.strip()})
        elif colon and role == "thinking":
            raise InputError("a line starts with `thinking:`. Set that in the model's `params`.")
        elif messages:
            messages[-1]["content"] += f"\n{line}"
        else:
            messages.append({"role": "user", "content": line})
    return system + messages
