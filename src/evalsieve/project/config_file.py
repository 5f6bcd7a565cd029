"""A config at one revision, and the lookup of the paths and model names that it holds."""

import posixpath
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.config import Config, Judge
from evalsieve.project.documents import parse_if_document, read_text
from evalsieve.project.renderer import Renderer
from evalsieve.project.revision import Revision, is_glob, join
from evalsieve.project.variable_files import VariableFiles, with_files_read
from evalsieve.providers.config import Model
from evalsieve.schema import Paths, as_list
from evalsieve.spelling import suggest


class ConfigFile:
    """All that loading prompts, cases and checks needs of a project. `Project` adds the suites.

    A `where` argument, here and elsewhere, is the place that an error message starts with.
    """

    def __init__(self, revision: Revision, path: str, config: Config) -> None:
        self.revision, self.path, self.config = revision, path, config
        self.folder = posixpath.dirname(path)
        self.renderer = Renderer(revision, self.folder)
        self.variable_files = VariableFiles(revision, self.renderer, self.locate)

    @property
    def judge(self) -> Judge | None:
        """The config's `judge`, in its long form even if only a model's name was written."""
        judge = self.config.judge
        return Judge(judge) if isinstance(judge, str) else judge

    def locate(self, path: str) -> str:
        """Converts a path that is written in the config to a path from the repository's root."""
        if Path(path).is_absolute():
            return posixpath.relpath(Path(path).as_posix(), self.revision.root.as_posix())
        return join(self.folder, path)

    def expand(self, patterns: Paths, where: str) -> list[str]:
        """Returns the files that paths and globs name. A pattern that matches no file is an error."""
        found: list[str] = []
        for pattern in as_list(patterns):
            if not (files := self.revision.glob(self.locate(pattern))):
                problem = "matches no file" if is_glob(pattern) else "does not exist"
                raise InputError(f"{where}: {pattern} {problem}. Paths are relative to the config's folder.")
            found += files
        return list(dict.fromkeys(found))

    def model(self, name: str, where: str) -> Model:
        """Returns the entry of `models` that has this name."""
        if name not in self.config.models:
            raise InputError(f"{where}: `{name}` is not in `models`. {suggest(name, self.config.models)}")
        model = self.config.models[name]
        params = with_files_read(model.params, lambda path: self._read_param(path, f"models.{name}.params"))
        return model if params == model.params else replace(model, params=params)

    def param_files(self, name: str | None) -> list[str]:
        """Returns the files that a model's `params` are read from. Without a name, those of every model."""
        found: list[str] = []
        models = [model for own, model in self.config.models.items() if name in (None, own)]
        with_files_read([model.params for model in models], found.append)
        return list(map(self.locate, found))

    def _read_param(self, written: str, where: str) -> Any:
        path = self.locate(written)
        return parse_if_document(read_text(self.revision, path, where), path)

    def default_model_name(self, key: str) -> str | None:
        """Returns the name of the model that a top-level key, `judge` or `embedding`, sets for checks."""
        setting: Judge | str | None = getattr(self.config, key)
        return setting.model if isinstance(setting, Judge) else setting
