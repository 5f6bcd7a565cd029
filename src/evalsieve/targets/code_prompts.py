"""Evaluates the prompts that modules hold, each in a worker of its own revision."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Any

from evalsieve.background_loop import BackgroundLoop
from evalsieve.errors import CaseError, InputError
from evalsieve.project.project import Project, Suite
from evalsieve.project.renderer import strings
from evalsieve.project.templating.budget import stop_if_cancelled
from evalsieve.redaction import Redactor
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.runner import CodeRunner

_STAND_IN = "withheld-by-evalsieve-"
_MARK = re.compile(r"\[redacted (?!secret \w{6}\])(\w+)[^\[\]\n]*\]")  # of a variable's secret


class CodePrompts:
    """Building a request is synchronous wherever it is done, so these workers have an event loop of their own."""

    def __init__(
        self, new_runner: Callable[[Project], CodeRunner], environ: Mapping[str, str], redact: Redactor
    ) -> None:
        self._new_runner, self._environ, self._redact = new_runner, environ, redact
        self._runners: dict[Project, CodeRunner] = {}
        self._stand_ins: dict[Suite, dict[str, str]] = {}
        self._loop = BackgroundLoop("evalsieve-prompts")

    def evaluate(self, suite: Suite, variables: dict[str, Any] | None) -> dict[str, Any]:
        """Returns what the worker's prompt.py does. Raises InputError if the code fails or shows a secret."""
        if suite not in self._stand_ins:
            self._stand_ins[suite] = self._without_secrets(suite)
        reference = ":".join(suite.prompt.reference or ())
        return dict(
            self.call(suite, reference, {"variables": variables}, "evaluate_prompt", self._stand_ins[suite])
        )

    def call(
        self,
        suite: Suite,
        reference: str,
        arguments: dict[str, Any],
        method: str = "call",
        environ: Mapping[str, str] | None = None,
    ) -> Any:
        """Returns what a function gives for a prompt. The arguments are as for `CodeRunner.call`."""
        if suite.project not in self._runners:
            self._runners[suite.project] = self._new_runner(suite.project)
        work = self._runners[suite.project].call(suite, reference, arguments, method, environ)
        try:
            result = self._loop.run(work, meanwhile=stop_if_cancelled).value
        except CaseError as error:
            raise InputError(str(error)) from None
        self._refuse_secrets(suite, result, arguments)
        return self._redact.restore_in(result)

    async def release(self, project: Project) -> None:
        if runner := self._runners.pop(project, None):
            await asyncio.wrap_future(self._loop.start(runner.close()))

    async def close(self) -> None:
        try:
            for project in list(self._runners):
                await self.release(project)
        finally:
            self._loop.close()

    def _without_secrets(self, suite: Suite) -> dict[str, str]:
        """Returns each variable that holds a secret, with a stand-in for it. A module may need a key to import."""
        variables = TargetEnvironment(suite.project, suite, self._environ, self._redact).variables
        marked = {name: self._redact.error(value) for name, value in variables.items() if value}
        return {
            name: _MARK.sub(rf"{_STAND_IN}\1", text)
            for name, text in marked.items()
            if any(mark[1] == name or mark[0] == text for mark in _MARK.finditer(text))
        }

    def _refuse_secrets(self, suite: Suite, result: object, variables: object) -> None:
        """Raises InputError if the result holds a stand-in, or a secret that the code read from an env file."""
        given = "\n".join(strings(self._redact.within(variables)))
        for found in re.finditer(rf"{_MARK.pattern}|{_STAND_IN}(\w*)", repr(result)):
            if found[0] not in given and (not found[1] or self._redact.restore(found[0]) != found[0]):
                raise InputError(
                    f"{suite.config.prompt or suite.config.input} puts the secret {found[1] or found[2]} into "
                    "the prompt, and evalsieve sends no secret to a model. Take it out of the prompt."
                )
