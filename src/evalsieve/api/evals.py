"""Targets, and asking them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.api.engine import Engine
from evalsieve.api.samples import EvalFailed, Samples
from evalsieve.digest import digest
from evalsieve.errors import InputError, Outage
from evalsieve.project.attachments import Attachments
from evalsieve.project.cases import Case
from evalsieve.project.config import CaseSpec, SuiteConfig, ThresholdsConfig
from evalsieve.project.messages import check_messages
from evalsieve.project.project import Suite
from evalsieve.project.project_validation import validate_files
from evalsieve.project.validation import convert, plain
from evalsieve.providers.config import Model
from evalsieve.sampling.runner import Wanted
from evalsieve.sampling.session import Options
from evalsieve.schema import as_list

_SCORING_KEYS = {"cases", "holdout", "checks", "slices", "gate", *ThresholdsConfig.__struct_fields__}


class Evals:
    """Uses the nearest config, if there is one; paths are relative to it. Close it, or use `with`."""

    def __init__(
        self, config: str | Path | None = None, *, fresh: bool = False, concurrency: int | None = None
    ) -> None:
        self.engine = Engine(None if config is None else Path(config), Options(concurrency, fresh))
        self.asked: list[Samples] = []
        self.reported_files: dict[str, int] = {}  # the size of each that pytest's report has, by digest
        self._suites: dict[bytes, Suite] = {}

    def suite(self, name: str) -> "Target":
        """The target of one of the config's suites, without that suite's cases and checks."""
        return Target(self, self.engine.project.select((name,))[0])

    def prompt(self, path: str | Path, model: str | Model | None = None, **keys: Any) -> "Target":
        """Returns a prompt file as a target. `keys` are a suite's, such as `tools`."""
        return self._target(
            {"prompt": str(path), "model": model and self.engine.project.name_of(model), **keys}
        )

    def python(self, function: str, **keys: Any) -> "Target":
        """Returns `module:function` as a target. It runs in a worker, with its model calls recorded."""
        return self._target({"python": function, **keys})

    def javascript(self, function: str, **keys: Any) -> "Target":
        """`file.ts:export`, run in a worker on the project's Node."""
        return self._target({"javascript": function, **keys})

    def assert_live(self, model: str | Model) -> None:
        """Fails if the provider no longer lists the model. It costs nothing."""
        __tracebackhide__ = True
        project = self.engine.project
        client = self.engine.session.clients[project.model(project.name_of(model), "assert_live")]
        live = self.engine.wait(client.is_live())
        if live is None:
            raise Outage(f"{client.endpoint.name} lists no models, so this cannot be told without a call.")
        if not live:
            raise EvalFailed(f"{client.endpoint.name} is not listed: it is retired or misspelt.")

    def close(self) -> None:
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _target(self, keys: dict[str, Any]) -> "Target":
        if unused := keys.keys() & _SCORING_KEYS:
            raise InputError(
                f"`{min(unused)}` would have no effect on a target. Remove it, and assert on what `ask` returns."
            )
        config = convert(plain({"cases": [], **keys}), SuiteConfig, "The target")
        if (key := digest(config)) not in self._suites:
            self._suites[key] = Suite(self.engine.project, f"target-{len(self._suites) + 1}", config)
        return Target(self, self._suites[key])


class Target:
    def __init__(self, evals: Evals, suite: Suite) -> None:
        self._evals, self._suite = evals, suite

    def ask(
        self,
        input: str | Sequence[Mapping[str, Any]] = "",
        *,
        files: str | Path | Sequence[str | Path] = (),
        samples: int = 3,
        vars: Mapping[str, Any] | None = None,
        expected: str | None = None,
        turns: Sequence[str] = (),
        tool_results: Mapping[str, Any] | None = None,
    ) -> Samples:
        """Samples the target. Raises `EvalsieveError`, which is not an `AssertionError`, if it cannot answer."""
        __tracebackhide__ = True
        if samples < 1 or samples % 2 == 0:
            raise InputError(f"samples={samples}: a majority needs an odd number. Use 1, 3 or 5.")
        keys = {
            "id": "ask",
            "input": input,
            "files": files,
            "vars": vars or {},
            "turns": turns,
            "tool_results": tool_results or {},
        }
        spec = convert(plain(keys), CaseSpec, "ask(...)")
        if isinstance(spec.input, list):
            check_messages(spec.input, "ask(...)")
        question = spec.input if isinstance(spec.input, list) else str(spec.input)
        case = Case(
            "ask", question, [], spec.vars, spec.turns, spec.tool_results, expected=expected, file="the test"
        )
        engine = self._evals.engine
        # Read anew for each question, since a test may write the file that it asks about.
        attached = Attachments(engine.project.revision).load(engine.project.folder, as_list(spec.files))
        case = replace(case, files=attached)
        validate_files(self._suite, case)

        async def draw() -> list[Answer]:
            request = engine.session.planning.variant("head", self._suite).request(case)
            request = replace(request, needs_fields=True)  # for the assertions that are still to come
            if request.error:
                raise InputError(request.error)
            (found,) = await engine.session.runner.collect("Asking", [Wanted(request, range(samples))])
            return [sample.answer for sample in found if sample.answer]

        self._evals.asked.append(asked := Samples(engine, self._suite, case, engine.wait(draw())))
        return asked
