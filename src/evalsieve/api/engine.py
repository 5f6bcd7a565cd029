"""Runs a session in a thread of its own, so that plain code can use it, even from inside an event loop."""

from collections.abc import Coroutine
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

from evalsieve.background_loop import BackgroundLoop
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.config import Config
from evalsieve.project.project import CONFIG_NAMES, Project, find_config, open_project
from evalsieve.project.revision import WorkingTree
from evalsieve.project.validation import convert, plain
from evalsieve.providers.config import Model
from evalsieve.sampling.session import Options, open_session

T = TypeVar("T")


class OpenProject(Project):
    """A project that also knows the models that code defines."""

    def __init__(self, config: Path | None) -> None:
        try:
            file = find_config(config)
        except InputError:
            if config is not None:
                raise
            tree = WorkingTree(Path.cwd())
            super().__init__(tree, tree.path_of(Path.cwd() / CONFIG_NAMES[0]), Config({}))
        else:
            loaded = open_project(file)
            super().__init__(loaded.revision, loaded.path, loaded.config)
        self._defined: dict[str, Model] = {}

    def name_of(self, model: str | Model) -> str:
        if isinstance(model, str):
            return model
        name = digest(model).hex()
        self._defined.setdefault(name, convert(plain(model), Model, "Model(...)"))
        return name

    def model(self, name: str, where: str) -> Model:
        return self._defined.get(name) or super().model(name, where)


class Engine:
    """A project and its open session."""

    def __init__(self, config: Path | None, options: Options) -> None:
        self.project = OpenProject(config)
        self._loop = BackgroundLoop("evalsieve")
        self._exits = AsyncExitStack()
        self.session = self.wait(self._exits.enter_async_context(open_session(self.project, options)))

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return self._loop.run(work)

    def close(self) -> None:
        if not self._loop.is_closed:
            self.wait(self._exits.aclose())
            self._loop.close()
