"""What functions and commands have in common: their answers are keyed by what they loaded."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from copy import copy
from typing import Self

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.errors import CaseError, InputError
from evalsieve.impact.mentions import SOURCE, mentioned_variables
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.schema import as_list
from evalsieve.targets.code.digests import (
    ENV_FILE,
    EVERYTHING,
    IGNORED,
    OUTSIDE,
    SERVER,
    UNSEEN,
    VARIABLE,
    DependencyDigests,
)
from evalsieve.targets.code.environment import TargetEnvironment
from evalsieve.targets.code.generator_inputs import GeneratorInputs
from evalsieve.targets.code.launcher import Launcher
from evalsieve.targets.code.servers import (
    SharedServers,
    address,
    declared,
    is_local,
    named_servers,
    own_servers,
    requests_in_script,
)
from evalsieve.targets.code.trace import Trace

_MAX_READS = 1000  # each is stored with every answer
_PROSE = (".md", ".mdx", ".rst", ".txt", ".html", ".csv", ".jsonl")


class CodeTarget(ABC):
    def __init__(
        self,
        suite: Suite,
        identity: bytes,
        files: Collection[str],
        digests: DependencyDigests,
        environment: TargetEnvironment,
        compared: bool,
        open_launcher: Callable[[], Awaitable[Launcher]],
    ) -> None:
        """`identity` covers `files`, the dependencies that are known before anything runs."""
        self._identity, self.files, self._digests = identity, files, digests
        self.revision = suite.project.revision
        self._environment, self.compared, self.open_launcher = environment, compared, open_launcher
        self._suite, self._config = suite, suite.config
        self._reads: dict[str, str | None] = {}
        self._seen: set[str] = set()
        self._from_model: set[bytes] = set()  # a digest of each case with an answer that a model gave to it
        self.generator_inputs: GeneratorInputs | None = None  # of the change that is being checked
        self.shared_servers: SharedServers | None = None
        self._servers: tuple[object, dict[str, str | None]] = (None, {})  # after the trace's state

    @abstractmethod
    def key(self, case: Case) -> bytes: ...

    @abstractmethod
    async def prepare(self) -> None: ...

    @abstractmethod
    async def _run(self, launcher: Launcher, case: Case) -> Answer: ...

    def with_launcher(self, launcher: Launcher) -> Self:
        """Returns this code with a rehearsal's launcher. Its `reads` are all that it loads."""

        async def ready() -> Launcher:
            return launcher

        clone = copy(self)
        clone.open_launcher, clone.files, clone.generator_inputs = ready, (), None
        clone._reads, clone._seen, clone._servers, clone.shared_servers = {}, set(), (None, {}), None
        return clone

    async def answer(self, case: Case) -> Answer:
        launcher = await self.open_launcher()
        async with self._turn(launcher):
            answer = await self._run(launcher, case)
            launcher.trace.called_model |= bool(answer.steps or answer.other_calls)  # through the proxy, too
        self.add_loads(answer, launcher.trace)
        self.refuse_shared_server(answer.reads)
        self._refuse_replay(case, answer)
        return answer

    def _is_replay(self, case: Case, answer: Answer) -> bool:
        return self.compared and not answer.steps and digest(self.key(case), answer.text) in self._from_model

    def _refuse_replay(self, case: Case, answer: Answer) -> None:
        """One unlucky answer would otherwise confirm itself, and one lucky answer would hide a drop."""
        if answer.steps:
            self._from_model.add(digest(self.key(case), answer.text))
        elif self._is_replay(case, answer):
            raise InputError(
                f"{self._suite.where}: the target repeated an answer without calling its model, so further samples "
                "show nothing. Turn its response cache off for evals, with a variable in `env` and, if base does "
                "not set it, in `base_env`. If that takes a flag or code, merge it first."
            )

    def add_loads(self, answer: Answer, trace: Trace) -> None:
        answer.reads = self.reads(trace)
        answer.packages = sorted(trace.packages) if trace.started else None

    def accepts(self, answer: Answer) -> bool:
        """A server may be restarted with other code at any time, so its answers are not reused."""
        if any(name.startswith(SERVER) for name in answer.reads):
            return False
        return self.still_holds(answer.reads) and not self.generator_problem(answer.reads)

    def still_holds(self, reads: Mapping[str, str | None]) -> bool:
        """Whether each dependency has the digest that was stored, and may be used here."""
        return all(
            self.digest(name) == content and not (self.compared and name.startswith((IGNORED, OUTSIDE)))
            for name, content in reads.items()
        )

    def generator_problem(self, reads: Collection[str]) -> str | None:
        return self.generator_inputs.problem(reads) if self.generator_inputs else None

    @asynccontextmanager
    async def _turn(self, launcher: Launcher) -> AsyncIterator[None]:
        """Raises if the code used what was not its side's own, which may also be why it crashed."""
        try:
            async with launcher.trace.turn():
                yield
        except CaseError:
            self._refuse_foreign_files(launcher.trace)
            raise
        self._refuse_foreign_files(launcher.trace)

    def _refuse_foreign_files(self, trace: Trace) -> None:
        trace.update()
        if problem := self.generator_problem(trace.dependencies):
            raise InputError(problem)

    def refuse_shared_server(self, reads: Collection[str]) -> None:
        if self.shared_servers and (
            problem := self.shared_servers.problem(self, reads, self._environment.variables)
        ):
            raise InputError(problem)

    def _asked_servers(self, trace: Trace) -> dict[str, str | None]:
        """Returns the servers that answer for the code, as dependencies."""
        may_use_curl = not trace.called_model and (UNSEEN in trace.dependencies or bool(self._config.command))
        if not (trace.requests or may_use_curl):
            return {}
        state = (len(trace.requests), len(trace.dependencies), trace.called_model, len(trace.model_origins))
        if self._servers[0] != state:
            source, variables = self._source(trace.dependencies), self._environment.variables
            requests = [*trace.requests, *(requests_in_script(source, variables) if may_use_curl else ())]
            servers = own_servers(requests, "\n".join([source, *variables.values()]))
            if trace.called_model:  # it then asks third parties too, as for a web search
                servers &= {each for each in self.named_servers(trace.dependencies) if is_local(each)}
                servers -= set(map(address, trace.model_origins))
            servers -= declared(self._suite, variables)
            self._servers = state, {SERVER + server: None for server in sorted(servers)}
        return self._servers[1]

    def named_servers(self, reads: Collection[str]) -> dict[str, str]:
        """Returns those that the code, its settings or its variables name, and that are not declared in `shared`."""
        source, variables = self._source(reads, _PROSE), self._environment.variables
        names = mentioned_variables(source, variables).union(self._config.env).intersection(variables)
        found = named_servers(source, {name: variables[name] for name in names})
        return {server: found[server] for server in found.keys() - declared(self._suite, variables)}

    def _source(self, reads: Collection[str], without: tuple[str, ...] = ()) -> str:
        """Returns the command, and the text of each file that the code uses, but those with these endings."""
        paths = sorted({*reads, *set(self.files).difference(self._suite.used_files)})
        own = (path for path in paths if self._digests.is_source(path) and not path.endswith(without))
        return "\n".join([" ".join(as_list(self._config.command or [])), *map(self._digests.text, own)])

    def settings(self, reads: Collection[str]) -> list[str]:
        """Returns the values of the suite's variables, and of those among `reads`."""
        names = (name.removeprefix(VARIABLE) for name in reads if name.startswith(VARIABLE))
        return list(filter(None, map(self._environment.variables.get, {*names, *self._config.env})))

    def digest(self, name: str) -> str | None:
        if name.startswith(VARIABLE):
            return self._environment.variable_digest(name.removeprefix(VARIABLE))
        if name.startswith(ENV_FILE):
            return self._environment.env_file_digest(name.removeprefix(ENV_FILE))
        return self._digests.of(name)

    def reads(self, trace: Trace) -> dict[str, str | None]:
        """Returns the dependencies that the identity does not cover, with their digests."""
        if new := trace.dependencies - self._seen:
            self._seen |= new
            names = {*self._reads, *new.difference(self.files), *self._variables(new)}
            if len(names) > _MAX_READS or EVERYTHING in names:
                names = {EVERYTHING, *(name for name in names if name.startswith("*"))}
            self._reads = {name: self.digest(name) for name in sorted(names)}
        return self._reads | servers if (servers := self._asked_servers(trace)) else self._reads

    def _variables(self, loaded: set[str]) -> set[str]:
        texts = (self._digests.text(path) for path in loaded if path.endswith(SOURCE))
        known = self._environment.variables
        return {VARIABLE + name for text in texts for name in mentioned_variables(text, known)}
