"""Variables whose text is kept in a file, as in `vars: {system: {$file: prompts/system.md}}`."""

from collections.abc import Callable, Mapping
from typing import Any

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.project.documents import image_url, parse_document, read_text
from evalsieve.project.renderer import Renderer
from evalsieve.project.revision import Revision

FILE_KEY = "$file"
CALL_KEY = "$call"  # with `template: promptfoo`, a variable that a function computes


def called_function(value: Any) -> str | None:
    """Returns the function, if a variable's value is `{$call: FUNCTION}`."""
    return str(value[CALL_KEY]) if isinstance(value, dict) and value.keys() == {CALL_KEY} else None


def inert(value: Any) -> Any:
    """Returns a value for a case file, which would take some mappings for a file to read or a function to call."""
    return as_text(value) if isinstance(value, dict) and value.keys() & {FILE_KEY, CALL_KEY} else value


def with_files_read(value: Any, read: Callable[[str], Any]) -> Any:
    """Returns JSON data with each `{$file: PATH}` in it replaced by what `read` makes of the path."""
    if isinstance(value, list):
        return [with_files_read(item, read) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {FILE_KEY}:
        return read(str(value[FILE_KEY]))
    return {key: with_files_read(item, read) for key, item in value.items()}


def file_references(variables: Mapping[str, Any]) -> dict[str, str]:
    """Returns the path that each such variable names, as it is written."""
    found = {}
    for name, value in variables.items():
        if isinstance(value, dict) and FILE_KEY in value:
            if len(value) > 1 or not isinstance(value[FILE_KEY], str):
                raise InputError(f"vars.{name}: `{FILE_KEY}` takes one path. Write `{{{FILE_KEY}: PATH}}`.")
            found[name] = value[FILE_KEY]
    return found


class VariableFiles:
    """Reads such variables from one revision. `locate` turns a written path into one from the root."""

    def __init__(self, revision: Revision, renderer: Renderer, locate: Callable[[str], str]) -> None:
        self._revision, self._renderer, self._locate = revision, renderer, locate
        self._texts: dict[str, str] = {}  # many cases may name the same file

    def read(self, references: Mapping[str, str], variables: Mapping[str, Any] | None) -> dict[str, str]:
        """Returns each referenced variable's text, with the `variables` that it names filled in, if any are given."""
        paths = {name: self._locate(written) for name, written in references.items()}
        for name, path in paths.items():
            if path not in self._texts:
                self._texts[path] = variable_text(self._revision, path, f"vars.{name}")
        texts = {name: self._texts[path] for name, path in paths.items()}
        if variables is None:
            return texts
        known = {**variables, **texts}
        return {name: self._renderer.fill_if_named(texts[name], paths[name], known) for name in texts}


def variable_text(revision: Revision, path: str, named_by: str) -> str:
    """Returns a file's text without space at either end, YAML as JSON, and an image as a `data:` URL."""
    if url := image_url(revision, path):
        return url
    text = read_text(revision, path, named_by)
    return as_text(parse_document(text, path)) if path.endswith((".yaml", ".yml")) else text.strip()
