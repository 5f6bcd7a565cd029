"""Builds each suite's target, at any revision, and owns the workers that run the user's code."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.project.cases import Case
from evalsieve.project.project import Project, Suite
from evalsieve.project.project_validation import validate_messages
from evalsieve.providers.clients import Clients
from evalsieve.providers.config import Model
from evalsieve.redaction import Redactor
from evalsieve.targets.code.outside_files import OutsideFiles
from evalsieve.targets.code.recipe import PackageChange
from evalsieve.targets.prompt import PromptTarget
from evalsieve.targets.target import Target

if TYPE_CHECKING:
    from evalsieve.impact.analysis import Analysis
    from evalsieve.targets.code.rehearsal import Loaded
    from evalsieve.targets.code.runner import CodeRunner
    from evalsieve.targets.code.support import SupportFunction
    from evalsieve.targets.code.target import CodeTarget
    from evalsieve.targets.code.worker import CallResult
    from evalsieve.targets.code_prompts import CodePrompts


class TargetFactory:
    """Building a target makes no call. It starts no process, but for a prompt that code computes."""

    def __init__(
        self,
        head: Project,
        clients: Clients,
        environ: Mapping[str, str],
        redact: Redactor,
        concurrency: int,
        compared: bool,
        on_setup_calls: Callable[[Sequence[Answer]], None],
    ) -> None:
        self._head, self._clients, self._environ = head, clients, environ
        self._runner_settings = (
            environ,
            concurrency,
            redact,
            clients.http,
            clients.prices,
            clients.on_waste,
            compared,
            on_setup_calls,
        )
        self._redact = redact
        self._code_prompts: CodePrompts | None = None
        self._analyses: dict[Project, Analysis] = {}
        self._runners: dict[Project, CodeRunner] = {}
        self._targets: dict[Suite, Target] = {}
        self._functions: dict[tuple[Suite, str], SupportFunction] = {}
        # Both sides share these two.
        self._shared_digests: dict[tuple[str, ...], list[tuple[str, str | None]]] = {}
        self._outside_files = OutsideFiles()

    def target(self, suite: Suite) -> Target:
        """Raises InputError if the suite's prompt, model or code cannot be found."""
        if suite not in self._targets:
            if (suite.config.prompt or suite.config.input) and (
                suite.prompt.needs_worker or suite.is_promptfoo
            ):
                self._evaluate_prompt(suite)
            self._targets[suite] = (self._prompt_target if suite.config.prompt else self._code_target)(suite)
        return self._targets[suite]

    def function(self, suite: Suite, reference: str) -> "SupportFunction":
        """The suite's tool function, its computed prompt or one of its checks, as code that can be traced."""
        if (suite, reference) not in self._functions:
            config, analysis = suite.config, self.analysis(suite.project)
            files = sorted(analysis.function_dependencies(reference).files)
            if config.setup:  # nothing else records its packages
                files += analysis.manifests_of(suite, files)
            prompt = ":".join(suite.prompt.reference or ()) if config.prompt else None
            is_check = reference not in (config.tool_results, prompt)
            self._functions[suite, reference] = self._runner(suite.project).function(
                suite, reference, files, is_check
            )
        return self._functions[suite, reference]

    def pair(self, base: Suite, head: Suite) -> None:
        """Says that two suites are compared, so that head's `shared` files reach base's code too."""
        if head.config.shared or base.config.shared:
            self._runner(base.project).counterparts[base] = head

    def separate_packages(
        self, base: Suite, head: Suite, edited: Sequence[str], others: Collection[str] = ()
    ) -> None:
        """Gives base its own packages, and head too if they are not installed yet. Nothing is built until needed.

        `edited` are the manifests that install something else on head. `others` apply besides the target's.
        """
        found = (
            path for suite in (base, head) for path in self.analysis(suite.project).environment_files(suite)
        )
        if earlier := self._runner(head.project).package_changes.get(head):
            edited, others = sorted({*edited, *earlier.edited}), [*others, *earlier.manifests]
        manifests = tuple(sorted({*found, *others, *edited}))
        change = PackageChange(base.project.revision, head.project.revision, manifests, tuple(edited))
        for suite in (base, head):
            changes = self._runner(suite.project).package_changes
            changes[suite] = replace(change, runtimes=changes.get(suite, change).runtimes)
            self._evaluate_prompt_anew(suite)

    def set_runtimes(self, base: Suite, head: Suite, programs: Mapping[str, str]) -> None:
        """Gives base its own `python` or `node`. Call it after `separate_packages`."""
        changes = self._runner(base.project).package_changes
        change = changes.pop(base, None) or PackageChange(
            base.project.revision, head.project.revision, (), ()
        )
        if programs or change.edited:
            changes[base] = replace(change, runtimes=tuple(sorted(programs.items())))
        self._evaluate_prompt_anew(base)

    @property
    def environ(self) -> Mapping[str, str]:
        """The job's variables."""
        return self._environ

    def edited_manifests(self, suite: Suite) -> Sequence[str]:
        """Those for which the suite's two sides have their own packages."""
        runner = self._runners.get(suite.project)
        return change.edited if runner and (change := runner.package_changes.get(suite)) else ()

    def has_own_runtime(self, base: Suite) -> bool:
        runner = self._runners.get(base.project)
        return bool(runner and (change := runner.package_changes.get(base)) and change.runtimes)

    def pair_variant(self, variant: Suite, head: Suite, has_bases_packages: bool) -> None:
        """Gives a revision between base and head the `shared` files of head, and the packages of one side."""
        self.pair(variant, head)
        if self.edited_manifests(head):
            change, own = self._runner(head.project).package_changes[head], variant.project.revision
            change = replace(change, base=own) if has_bases_packages else replace(change, head=own)
            self._runner(variant.project).package_changes[variant] = change

    async def release(self, project: Project) -> None:
        """Ends the workers and deletes the copies of a revision that will not run again."""
        self._analyses.pop(project, None)
        self._targets = {suite: each for suite, each in self._targets.items() if suite.project is not project}
        self._functions = {
            key: each for key, each in self._functions.items() if key[0].project is not project
        }
        if runner := self._runners.pop(project, None):
            await runner.close()
        if self._code_prompts:
            await self._code_prompts.release(project)

    def analysis(self, project: Project) -> "Analysis":
        """The project's dependency graph."""
        if project not in self._analyses:
            from evalsieve.impact.analysis import Analysis

            self._analyses[project] = Analysis(project)
        return self._analyses[project]

    def code_digests(self, project: Project, reference: str) -> tuple[list[str | None], bool]:
        """The digests of the files behind `module:function`, and whether those are surely all of them."""
        found = self.analysis(project).function_dependencies(reference)
        return [project.revision.digest(path) for path in sorted(found.files)], found.unknown is None

    async def call(self, suite: Suite, reference: str, arguments: dict[str, Any]) -> "CallResult":
        """Calls a check's `module:function` in the suite's revision, with its model calls recorded."""
        return await self._runner(suite.project).call(suite, reference, arguments, record=True)

    async def rehearse(
        self, suite: Suite, code: "CodeTarget", cases: Sequence[Case], watch_variables: bool
    ) -> "Loaded":
        """Runs the suite's code as far as its first model call, and returns what it loaded."""
        return await self._runner(suite.project).rehearse(suite, code, cases, watch_variables)

    def import_roots(self) -> tuple[str, ...]:
        """The repository's folders on this job's `PYTHONPATH`."""
        root, search = self._head.revision.root, self._environ.get("PYTHONPATH", "").split(os.pathsep)
        folders = (Path(entry).resolve() for entry in search if entry)
        return tuple(
            f.relative_to(root).as_posix().removesuffix(".") for f in folders if f.is_relative_to(root)
        )

    async def close(self) -> None:
        for runner in self._runners.values():
            await runner.close()
        if self._code_prompts:
            await self._code_prompts.close()

    def _prompt_target(self, suite: Suite) -> Target:
        client, function = self._clients[self._at_heads_price(suite.model)], suite.config.tool_results
        if not isinstance(function, str):
            return PromptTarget(suite, client)
        code = (function, self.code_digests(suite.project, function)[0])
        return PromptTarget(suite, client, self.function(suite, function), code)

    def _evaluate_prompt_anew(self, suite: Suite) -> None:
        """Call it once a side has other packages or another runtime."""
        if (suite.config.prompt or suite.config.input) and suite.prompt.is_computed:
            self._evaluate_prompt(suite)

    def _evaluate_prompt(self, suite: Suite) -> None:
        """Head's is rendered for every case now, as validation does for any other prompt."""
        from evalsieve.targets.code_prompts import CodePrompts

        def new_runner(project: Project) -> "CodeRunner":
            runner = self._new_runner(project)
            runner.counterparts = self._runner(project).counterparts
            runner.package_changes = self._runner(project).package_changes
            return runner

        def workers() -> CodePrompts:
            self._code_prompts = self._code_prompts or CodePrompts(new_runner, self._environ, self._redact)
            return self._code_prompts

        if suite.prompt.promptfoo:
            suite.prompt.promptfoo.call_with(lambda *call: workers().call(suite, *call))
        else:
            suite.prompt.evaluate_with(partial(workers().evaluate, suite))
        if self._head.suites.get(suite.name) is suite:
            validate_messages(suite)

    def _code_target(self, suite: Suite) -> Target:
        found = self.analysis(suite.project).target_dependencies(suite)
        return self._runner(suite.project).target(suite, found.files, found.unknown is not None)

    def _runner(self, project: Project) -> "CodeRunner":
        if project not in self._runners:
            self._runners[project] = self._new_runner(project)
        return self._runners[project]

    def _new_runner(self, project: Project) -> "CodeRunner":
        from evalsieve.targets.code.runner import CodeRunner

        side: Literal["base", "head"] = "head" if project.revision is self._head.revision else "base"
        runner = CodeRunner(project, side, *self._runner_settings)
        runner.shared_digests, runner.outside_files = self._shared_digests, self._outside_files
        return runner

    def _at_heads_price(self, model: Model) -> Model:
        """One model has one price on both sides, or correcting the price would look like a change in cost."""

        def address(model: Model) -> object:
            return model.provider, model.base_url, model.model, model.route

        known = self._head.config.models.values()
        prices = [other.price for other in known if address(other) == address(model)]
        return replace(model, price=prices[0]) if prices and model not in known else model
