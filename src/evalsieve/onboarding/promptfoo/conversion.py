"""Reads a promptfoo config, and converts it in memory."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo import variables
from evalsieve.onboarding.promptfoo.adapters import Adapters
from evalsieve.onboarding.promptfoo.cases import CaseConverter
from evalsieve.onboarding.promptfoo.checks.graders import Graders
from evalsieve.onboarding.promptfoo.code_runner import CodeRunner
from evalsieve.onboarding.promptfoo.config_files import FILE, SECRET, ConfigFiles, entries, expect, is_code
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import Models
from evalsieve.onboarding.promptfoo.prompts import Prompt, read_prompts
from evalsieve.onboarding.promptfoo.suites import build_suites
from evalsieve.onboarding.promptfoo.tests import Test, TestReader
from evalsieve.project.renderer import is_template

_EVAL = {"prompts", "providers", "targets", "tests", "defaultTest", "scenarios"}
_READ = _EVAL | {"description", "env", "$schema", "assertionTemplates", "definitions"}
_UNSUPPORTED = {
    "extensions": "`extensions` do not run here. Move what they prepare into the tests, the provider or `setup`, "
    "and what they verify into a check.",
    "nunjucksFilters": "`nunjucksFilters` are JavaScript. Put their results in variables.",
    "redteam": "`redteam` generates its tests. Import the file that `promptfoo redteam generate` writes.",
}
_RETURNS_CONFIG = re.compile(
    r"""(?m)\bconfig["']? *: *[{\w]|\bprompt\b.*,\s*config\s*,?\s*\}|^\s*config,?$"""
)


class ImportOptions(Struct, frozen=True):
    output: Path
    providers: Sequence[str] = ()  # instead of the config's
    judge: str | None = None
    keep_partial: bool = False
    before_running: Callable[[str], None] | None = None  # see `CodeRunner`


class Conversion:
    """The suites, cases and models of a promptfoo config. `top.findings` has what did not convert."""

    def __init__(self, file: Path, options: ImportOptions, environ: Mapping[str, str]) -> None:
        sources = ConfigFiles(file, options.output)
        top, runner = sources.top, CodeRunner(sources, options.before_running)
        is_script = is_code(file.name)
        config = runner.run(FILE + file.name, "", [[]], top)[0] if is_script else sources.document(file)
        if not isinstance(config, dict) or _EVAL.isdisjoint(config):
            raise InputError(
                f"{file.name} is not a promptfoo config: it has no `prompts`, `providers` or `tests`."
            )
        self.top, self.options, self.description = top, options, str(config.get("description") or "")
        env, tests = dict[str, Any](), list[Test]()
        with top.attempt():
            env = expect(config.get("env"), dict, top / "env")
        for key in config:
            if key in _UNSUPPORTED:
                (top / key).loss(_UNSUPPORTED[key])
            elif key not in _READ:
                (top / key).note(f"`{key}` was left out.")
        prompts = read_prompts(config.get("prompts"), top / "prompts", sources)
        with (top / "defaultTest").attempt():
            tests = TestReader(sources, runner).read(config, top)
        key = "targets" if "targets" in config else "providers"
        providers = [(name, top) for name in options.providers] or list(entries(config.get(key), top / key))
        if not providers:
            top.loss("it names no provider. Pass --provider, such as `--provider openai:MODEL`.")
        self.models = Models(env, environ, Adapters(sources))
        self.graders = Graders(self.models, options.judge)
        for prompt in prompts:
            with prompt.place.attempt():
                _find_returned_configs(prompt, len(prompts), tests, runner, self.models.adapters)
        self.suites = build_suites(providers, prompts, tests or [Test(top)], self.models)
        self.cases = CaseConverter(self.suites, self.graders).convert(tests)
        self.runnable = [case for case in self.cases if case.runs(options.keep_partial)]
        for suite in self.suites if self.cases else ():
            if not any(suite.name in case.suites for case in self.cases):
                suite.prompt.place.note(f"no test selects the suite `{suite.name}`, so it was left out.")
        self.env: dict[str, str] = {}  # for the user's code
        for name, value in env.items():
            if SECRET.search(name) or "@" in str(value) or is_template(str(value)):
                (top / "env" / name).note(f"`env.{name}` was not copied. Export it.")
            else:
                self.env[name] = str(value)


def _find_returned_configs(
    prompt: Prompt, prompts: int, tests: list[Test], runner: CodeRunner, adapters: Adapters
) -> None:
    """Runs a prompt function that may return model settings, and records those on each test."""
    sources = adapters.sources
    if prompt.template is not None or not (prompt.file and _RETURNS_CONFIG.search(sources.text(prompt.file))):
        return
    values = [variables.convert(variables.expand(test.vars, sources)[0], adapters)[1] for test in tests]
    calls = [[{"vars": each, "provider": {"id": ""}, "config": prompt.config}] for each in values]
    results = runner.call(FILE + prompt.labels[0], "", calls, prompt.place)[0]
    for test, result in zip(tests, results, strict=True):
        if isinstance(result, dict) and result.get("config"):
            if prompts > 1:
                raise Unconvertible(
                    "this function returns a `config`. Import it apart from the other prompts."
                )
            test.returned = expect(result["config"], dict, prompt.place)
