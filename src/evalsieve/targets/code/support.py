"""A function that serves a suite beside its target: its tool function, a check or a computed prompt."""

from typing import Any

from evalsieve.answer import Answer
from evalsieve.project.cases import Case
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.target import CodeTarget
from evalsieve.targets.code.trace import Trace
from evalsieve.targets.code.workers import Workers


class SupportFunction(CodeTarget):
    """It is traced as a target is. Its arguments come from a model, so a rehearsal only loads it."""

    def __init__(self, workers: Workers, reference: str, *arguments: Any) -> None:
        """The other arguments are `CodeTarget`'s."""
        super().__init__(*arguments)
        self._workers, self.reference = workers, reference
        self._trace: Trace | None = None

    def key(self, case: Case) -> bytes:
        return self._identity

    async def prepare(self) -> None:
        """Nothing starts until it is called."""

    async def call(self, arguments: dict[str, Any]) -> object:
        launcher = await self.open_launcher()
        self._trace, arguments = launcher.trace, self._environment.redact.restore_in(arguments)
        async with self._turn(launcher), self._workers.lend(launcher, self.reference, record=False) as worker:
            return (await worker.run("call", arguments, self._config.timeout)).value

    def _asked_servers(self, trace: Trace) -> dict[str, str | None]:
        """The answers are a model's, whatever this asks."""
        return {}

    def add_loads_to(self, answer: Answer) -> None:
        """Adds to an answer what the function has loaded so far."""
        if self._trace:
            self.add_loads(answer, self._trace)

    async def _run(self, launcher: Launcher, case: Case) -> Answer:
        launcher.trace.environ["EVALSIEVE_ONLY_LOADS"] = "1"
        async with self._workers.lend(launcher, self.reference, record=False):
            return Answer("")
