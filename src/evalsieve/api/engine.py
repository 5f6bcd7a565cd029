"""Runs a session in a thread of its own, so that plain code can use it, even from inside an event loop."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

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
    def __init__(self, config: Path | None, options: Options) -> None:
        self.project = OpenProject(config)
        self._loop, self._exits = asyncio.new_event_loop(), AsyncExitStack()
        self._thread = threading.Thread(target=self._loop.run_forever, name="evalsieve", daemon=True)
        self._thread.start()
        self.session = self.wait(self._exits.enter_async_context(open_session(self.project, options)))

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        running = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return running.result()
        finally:
            running.cancel()  # after Ctrl-C, so that it stops spending

    def close(self) -> None:
        if self._loop.is_closed():
            return
        self.wait(self._exits.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
