"""The Jinja environment: sandboxed, strict about undefined variables, and reading includes from a revision."""

import posixpath
from collections.abc import Iterable, Mapping
from types import GeneratorType
from typing import Any

import msgspec
from jinja2 import BaseLoader, DictLoader, Environment, StrictUndefined, Template, Undefined, meta, nodes
from jinja2.exceptions import TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.runtime import Context
from jinja2.utils import missing

from evalsieve import limits
from evalsieve.errors import GitError, InputError
from evalsieve.project.cells import Cell
from evalsieve.project.documents import text_of
from evalsieve.project.revision import Revision, join
from evalsieve.project.templating.budget import Budget, OverLimit
from evalsieve.project.templating.sandbox import Sandbox
from evalsieve.project.variables import EXAMPLE
from evalsieve.spelling import letters

# An application renders these with Jinja itself, which writes values as Python does.
_JINJA_FILES = (".j2", ".jinja", ".jinja2", ".prompty")


def resolve_include(revision: Revision, folder: str, parent: str, name: str) -> str:
    """Returns the path of an include: beside the including file if it is there, else in the config's folder."""
    beside = join(posixpath.dirname(parent), name)
    return beside if revision.exists(beside) else join(folder, name)


class _Loader(BaseLoader):
    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self.texts: dict[str, str] = {}

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, None]:
        data = None if template.startswith("/") else self._revision.read(template)
        if data is None:
            raise TemplateNotFound(template)
        self.texts[template] = text_of(self._revision, data, template)
        return self.texts[template], template, None


class _Context(Context):
    """Records which variables a template reads, and matches their names whatever the case and spacing."""

    def resolve_or_missing(self, key: str) -> Any:
        assert isinstance(self.environment, Templates)
        self.environment.variables_read.add(key)
        value = super().resolve_or_missing(key)
        for name in self.parent if value is missing else ():
            if letters(name) == letters(key):  # a spreadsheet's "Plan" column fills {{ plan }}
                self.environment.variables_read.add(name)
                return self.parent[name]
        return value


class Templates(Sandbox):
    """A Jinja environment for one revision, with limits on includes."""

    context_class = _Context

    def __init__(self, revision: Revision, folder: str) -> None:
        self._loader = _Loader(revision)
        super().__init__(
            _as_json, loader=self._loader, undefined=StrictUndefined, auto_reload=False, cache_size=-1
        )
        self.filters["string"] = lambda value: str(self.output(value))  # no longer a cell, of any type
        self._last_value: Any = None
        self.variables_read: set[str] = set()  # by the latest render
        self._revision, self._folder = revision, folder
        self._compiled: dict[tuple[str, str], Template] = {}
        self._resolved: dict[tuple[str, str], str] = {}
        self._depths: dict[str, int] = {}
        self._includes = 0

    def output(self, value: Any) -> str:
        self._last_value = list(value) if isinstance(value, GeneratorType) else value
        return super().output(self._last_value)

    def last_value(self) -> Any:
        """Returns the value that the latest render wrote last, as JSON data in which cells are kept."""
        return _as_data(self._last_value)

    def includes_read(self) -> dict[str, str]:
        """Returns the text of each file that the latest render included."""
        return {path: self._loader.texts[path] for path in self._depths if path in self._loader.texts}

    def join_path(self, template: str, parent: str) -> str:
        """Resolves an include's path. Jinja calls this for every include, so the limits are enforced here."""
        if (parent, template) not in self._resolved:
            self._resolved[parent, template] = resolve_include(self._revision, self._folder, parent, template)
        path = self._resolved[parent, template]
        self._depths[path] = self._depths.get(parent, 0) + 1
        self._includes += 1
        if self._depths[path] > limits.INCLUDE_DEPTH or self._includes > limits.INCLUDES:
            raise ValueError(
                f"includes go over {limits.INCLUDE_DEPTH} deep, or number over {limits.INCLUDES:,}. "
                f"Does {path} include itself?"
            )
        return path

    def render(self, source: str, path: str, variables: Mapping[str, Any]) -> str:
        """Renders `source`, which came from the file `path`. A fault in the template raises InputError."""
        self.variables_read, self._depths, self._includes = set(), {}, 0
        self.budget, self.as_text = Budget(), str if path.lower().endswith(_JINJA_FILES) else _as_json
        try:
            if (source, path) not in self._compiled:
                code = self.compile(source, path, path)
                self._compiled[source, path] = Template.from_code(self, code, dict(self.globals))
            return self._compiled[source, path].render(variables)
        except GitError:  # git could not read an include, which says nothing about the template
            raise
        except Exception as error:  # a template can raise anything
            raise InputError(f"{self._place(error, path, source)}: {_problem(error)}") from None

    def _place(self, error: Exception, path: str, source: str) -> str:
        """Returns the file and line of an error, or quotes the template if it is a string in a data file."""
        import traceback

        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in (path, *self._depths)]
        if not frames or (
            frames[-1].filename == path and path.endswith((".json", ".jsonl", ".yaml", ".yml", ".csv"))
        ):
            return f"{path}, in {source[:60]!r}"
        return f"{frames[-1].filename}, line {frames[-1].lineno}"


class LenientTemplates(Templates):
    """Jinja with its default settings: a missing variable is empty. Only `named` templates can be extended."""

    def __init__(self, revision: Revision, named: Mapping[str, str]) -> None:
        super().__init__(revision, "")
        self.loader, self.undefined = DictLoader(named), Undefined

    def join_path(self, template: str, parent: str) -> str:
        self.budget.step()
        return template


def example_variables(texts: Iterable[str]) -> dict[str, Any]:
    """Returns an example value for each variable: a dict if it has attributes, a list if it is looped over."""
    values: dict[str, Any] = {}
    for text in texts:
        try:
            tree = Sandbox(str).parse(text)
            names = sorted(meta.find_undeclared_variables(tree))
        except (TemplateSyntaxError, RecursionError):  # rendering it says what is wrong
            continue
        own = {name: values.get(name, EXAMPLE) for name in names}
        for read in tree.find_all(nodes.Getattr):
            if isinstance(read.node, nodes.Name) and read.node.name in own and not hasattr("", read.attr):
                known = own[read.node.name]
                own[read.node.name] = (known if isinstance(known, dict) else {}) | {read.attr: EXAMPLE}
        for loop in tree.find_all(nodes.For):
            if isinstance(loop.iter, nodes.Name) and loop.iter.name in own:
                own[loop.iter.name] = []
        values |= own
    return values


def _as_json(value: Any) -> str:
    """Writes a mapping, list, boolean or null as JSON, and anything else as Jinja does."""
    if type(value) in (int, float):
        return str(value)
    data = _as_data(value)
    if isinstance(data, dict | list | bool | None):
        return msgspec.json.encode(data, enc_hook=str).decode()
    return str(data)


def _as_data(value: Any) -> Any:
    if isinstance(value, Cell | int | float | None):
        return value
    if isinstance(value, dict):
        return {str(key): _as_data(item) for key, item in value.items()}
    if isinstance(value, str | bytes | Undefined) or not isinstance(value, Iterable):
        return str(value)  # which raises for a variable that is missing
    return [_as_data(item) for item in value]


def _problem(error: Exception) -> str:
    """Returns a template error's cause and its fix."""
    if isinstance(error, TemplateNotFound):
        return f"the include {error.name} does not exist. Put it beside this file or in the config's folder."
    if isinstance(error, OverLimit | OverflowError):
        return f"{error} Simplify the template."
    if isinstance(error, RecursionError):
        return f"it nests too deeply; the limit is {limits.CALL_DEPTH} levels. Simplify the template."
    if isinstance(error, UndefinedError):
        return f"{error}. Add it to the case's `vars`, or use `| default(...)`."
    if isinstance(error, TemplateSyntaxError):
        return (
            f"not a valid template ({error.message}). Wrap literal braces in {{% raw %}}…{{% endraw %}}, "
            "or set `template: format` or `template: false` for a prompt."
        )
    return str(error)
