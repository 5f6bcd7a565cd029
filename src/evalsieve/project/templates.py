"""The Jinja environment: sandboxed, strict about undefined variables, and reading includes from a revision."""

import posixpath
from collections.abc import Mapping
from typing import Any

from jinja2 import BaseLoader, Environment, StrictUndefined, Template, TemplateNotFound, TemplateSyntaxError
from jinja2.exceptions import UndefinedError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import missing

from evalsieve import limits
from evalsieve.errors import GitError, InputError
from evalsieve.project.encoding import decode
from evalsieve.project.revision import Revision, join
from evalsieve.spelling import letters


def resolve_include(revision: Revision, folder: str, parent: str, name: str) -> str:
    """Returns the path of an include: beside the including file if it is there, else in the config's folder."""
    beside = join(posixpath.dirname(parent), name)
    return beside if revision.exists(beside) else join(folder, name)


class _Loader(BaseLoader):
    def __init__(self, revision: Revision) -> None:
        self._revision = revision

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, None]:
        data = None if template.startswith("/") else self._revision.read(template)
        if data is None:
            raise TemplateNotFound(template)
        return decode(data, template), template, None


class _Context(Context):
    """Records which variables a template reads, and matches their names whatever the case and spacing."""

    def resolve_or_missing(self, key: str) -> Any:
        assert isinstance(self.environment, Templates)
        self.environment.variables_read.add(key)
        value = super().resolve_or_missing(key)
        if value is missing:  # a spreadsheet's "Plan" column fills {{ plan }}
            return next(
                (found for name, found in self.parent.items() if letters(name) == letters(key)), missing
            )
        return value


class Templates(ImmutableSandboxedEnvironment):
    """A Jinja environment for one revision, with limits on includes and on the size of the output."""

    context_class = _Context

    def __init__(self, revision: Revision, folder: str) -> None:
        super().__init__(
            loader=_Loader(revision), undefined=StrictUndefined, auto_reload=False, cache_size=-1
        )
        self.variables_read: set[str] = set()  # by the latest render
        self._revision, self._folder = revision, folder
        self._compiled: dict[tuple[str, str], Template] = {}
        self._resolved: dict[tuple[str, str], str] = {}
        self._depths: dict[str, int] = {}
        self._includes = 0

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
        try:
            if (source, path) not in self._compiled:
                code = self.compile(source, path, path)
                self._compiled[source, path] = Template.from_code(self, code, self.make_globals(None))
            pieces, size = [], 0
            for piece in self._compiled[source, path].generate(variables):
                pieces.append(piece)
                if (size := size + len(piece)) > limits.PROMPT_CHARS:
                    raise ValueError(f"this renders to over {limits.PROMPT_CHARS:,} characters. Shorten it.")
            return "".join(pieces)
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


def _problem(error: Exception) -> str:
    """Returns a template error's cause and its fix."""
    if isinstance(error, TemplateNotFound):
        return f"the include {error.name} does not exist. Put it beside this file or in the config's folder."
    if isinstance(error, UndefinedError):
        return f"{error}. Add it to the case's `vars`, or use `| default(...)`."
    if isinstance(error, TemplateSyntaxError):
        return (
            f"not a valid template ({error.message}). Wrap literal braces in {{% raw %}}…{{% endraw %}}, "
            "or set `template: false` for a prompt."
        )
    return str(error)
