"""A Python or JavaScript function as a target."""

from contextlib import suppress
from typing import Any

from evalsieve import limits
from evalsieve.answer import Answer
from evalsieve.attachment import key_parts
from evalsieve.digest import digest
from evalsieve.errors import CaseError, InputError
from evalsieve.project.cases import Case
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.results import build_answer
from evalsieve.targets.code.scripts.evalsieve_worker.function import NO_FILES
from evalsieve.targets.code.target import CodeTarget
from evalsieve.targets.code.worker import Worker
from evalsieve.targets.code.workers import Workers


class FunctionTarget(CodeTarget):
    def __init__(self, workers: Workers, *arguments: Any) -> None:
        """The other arguments are `CodeTarget`'s."""
        super().__init__(*arguments)
        self._workers, self._reference = workers, str(self._config.function)

    def key(self, case: Case) -> bytes:
        return digest(self._identity, case.input, case.vars, case.turns, *key_parts(case.files))

    async def prepare(self) -> None:
        launcher = await self.open_launcher()
        with suppress(CaseError):  # each case reports it, so that broken code counts against its side
            async with (
                launcher.trace.turn(is_sample=False),
                self._workers.lend(launcher, self._reference, record=True) as worker,
            ):
                if (
                    self._attaches_files()
                    and not (await worker.run("declares", "files", self._config.timeout)).value
                ):
                    raise InputError(f"{self._suite.where}: {self._reference} cannot run, as {NO_FILES}")

    def _attaches_files(self) -> bool:
        try:
            return bool(self._suite.attached_files)
        except InputError:  # base's cases may not be valid, and the API's targets have none
            return False

    async def _run(self, launcher: Launcher, case: Case) -> Answer:
        async with self._workers.lend(launcher, self._reference, record=True) as worker:
            answer = await self._ask(worker, case)
            if self._is_replay(case, answer):  # a cache in memory ends with its process
                launcher.recorder.waste([answer])
                worker.kill()
                answer = await self._ask(worker, case)
        return answer

    async def _ask(self, worker: Worker, case: Case) -> Answer:
        question = {
            "input": case.input,
            "vars": case.vars,
            "turns": case.turns,
            "field_bytes": limits.FIELD_BYTES,
        }
        result = await worker.run("run_conversation", question, self._config.timeout, case.files)
        return build_answer(self._reference, result.value, result.milliseconds, result.recorded)
