"""A Python function as a target."""

from collections.abc import Awaitable, Callable, Collection
from pathlib import PurePosixPath

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.errors import CaseError
from evalsieve.project.cases import Case
from evalsieve.project.config import SuiteConfig
from evalsieve.targets.code.contents import EVERYTHING, Contents
from evalsieve.targets.code.pool import Pool
from evalsieve.targets.code.results import build_answer
from evalsieve.targets.code.workspace import Workspace

_MOST_READS = 1000  # each is stored with every answer


class PythonTarget:
    def __init__(
        self,
        config: SuiteConfig,
        identity: bytes,
        files: Collection[str],
        contents: Contents,
        open_pool: Callable[[], Awaitable[tuple[Pool, Workspace]]],
    ) -> None:
        self._config, self._identity, self._files = config, identity, files
        self._contents, self._open_pool = contents, open_pool
        self._dependencies: dict[str, str | None] = {}

    def key(self, case: Case) -> bytes:
        return digest(self._identity, case.input, case.vars, case.turns)

    def accepts(self, answer: Answer) -> bool:
        return self._contents.match(answer.reads)

    async def prepare(self) -> None:
        pool, _ = await self._open_pool()
        try:
            async with pool.worker():
                return
        except CaseError:  # each case reports it, so that broken code counts against its side
            return

    async def answer(self, case: Case) -> Answer:
        pool, workspace = await self._open_pool()
        question = {"input": case.input, "vars": case.vars, "turns": case.turns}
        async with pool.worker() as worker:
            outcome = await worker.run("converse", question, self._config.timeout)
        answer = build_answer(str(self._config.python), outcome.value, outcome.milliseconds, outcome.recorded)
        for name in worker.reads:
            if name not in self._dependencies:
                self._dependencies[name] = self._dependency(name, workspace)
        counted = list(filter(None, map(self._dependencies.get, worker.reads)))
        if EVERYTHING in counted or len(counted) > _MOST_READS:
            counted = [EVERYTHING]
        answer.reads = {name: self._contents.of(name) for name in counted}
        return answer

    def _dependency(self, name: str, workspace: Workspace) -> str | None:
        """What a path that the worker touched stands for, if the key does not cover it already."""
        path = PurePosixPath(name)
        if name in self._files or name == "." or {".git", "site-packages", "node_modules"} & set(path.parts):
            return None
        if name == EVERYTHING or self._contents.is_source(name):
            return name
        if workspace.is_generated(name):  # from files unknown
            return EVERYTHING
        return None if workspace.is_ignored(name) else name
