"""Reads a promptfoo config, and converts it in memory."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo import variables
from evalsieve.onboarding.promptfoo.adapters import Adapters
from evalsieve.onboarding.promptfoo.cases import Case, CaseWriter
from evalsieve.onboarding.promptfoo.checks.graders import Graders
from evalsieve.onboarding.promptfoo.findings import Findings, Place, Unconvertible
from evalsieve.onboarding.promptfoo.generated import Generator
from evalsieve.onboarding.promptfoo.models.providers import SECRET, Models
from evalsieve.onboarding.promptfoo.prompts import Prompt, read_prompts
from evalsieve.onboarding.promptfoo.sources import FILE, Sources, entries, expect, is_code
from evalsieve.onboarding.promptfoo.suites import Suite, pair_up
from evalsieve.onboarding.promptfoo.tests import Test, TestReader
from evalsieve.project.renderer import Renderer, is_template

_READ = {"description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios", "env"}
_REFERENCED = {"$schema", "extensions", "assertionTemplates", "definitions"}
_RETURNS_CONFIG = re.compile(
    r"""\bconfig["']?\s*:\s*[{\w]|\bprompt\b.*,\s*config\s*,?\s*\}|^\s*config,?$""", re.MULTILINE
)
_GAPS = {
    "nunjucksFilters": "`nunjucksFilters` are JavaScript. Put their results in variables.",
    "redteam": "`redteam` generates its tests. Import the file that `promptfoo redteam generate` writes.",
}


class Choices(Struct, frozen=True):
    output: Path
    providers: Sequence[str] = ()  # instead of the config's
    judge: str | None = None
    keep_partial: bool = False
    before_running: Callable[[str], None] | None = (
        None  # is told of the code that runs. Without it, none does.
    )


class Conversion(Struct):
    config: Path
    description: str
    suites: list[Suite]
    cases: list[Case]
    models: Models
    graders: Graders
    env: dict[str, str]  # for the user's code
    sources: Sources
    findings: Findings


def convert(file: Path, choices: Choices, environ: Mapping[str, str]) -> Conversion:
    findings, top = Findings(), Place(file)
    sources = Sources(file, choices.output, findings)
    generator = Generator(sources, findings, choices.before_running)
    config = (
        generator.run(FILE + file.name, "", [[]], top)[0] if is_code(file.name) else sources.document(file)
    )
    if not isinstance(config, dict) or not config.keys() & (_READ - {"description", "env"}):
        raise InputError(
            f"{file.name} is not a promptfoo config: it has no `prompts`, `providers` or `tests`."
        )
    env: dict[str, Any] = {}
    tests: list[Test] = []
    with findings.attempt(top):
        env = expect(config.get("env"), dict, top / "env")
    for key in config:
        if key in _GAPS:
            findings.gap(top / key, _GAPS[key])
        elif key not in _READ | _REFERENCED:
            findings.note(top / key, f"`{key}` was left out.")
    prompts = read_prompts(config.get("prompts"), top / "prompts", sources, findings)
    with findings.attempt(top / "defaultTest"):
        tests = TestReader(sources, findings, generator).read(config, top)
    key = "targets" if "targets" in config else "providers"
    providers = [(name, top) for name in choices.providers] or list(entries(config.get(key), top / key))
    if not providers:
        findings.gap(top, "it names no provider. Pass --provider, such as `--provider openai:MODEL`.")
    models = Models(env, environ, sources, findings, Adapters(choices.output))
    for prompt in prompts:
        with findings.attempt(prompt.place):
            _find_returned_configs(prompt, len(prompts), tests, generator, models)
    suites, graders = pair_up(providers, prompts, tests, models), Graders(models, choices.judge)
    folder = Path(os.path.relpath(choices.output, sources.root)).as_posix()
    cases = CaseWriter(suites, models, graders, Renderer(sources.tree, folder)).convert(tests)
    for suite in suites if cases else ():
        if not any(suite.name in case.suites for case in cases):
            findings.note(
                suite.prompt.place, f"no test selects the suite `{suite.name}`, so it was left out."
            )
    description, plain = str(config.get("description") or ""), _plain(env, top / "env", findings)
    return Conversion(file, description, suites, cases, models, graders, plain, sources, findings)


def _find_returned_configs(
    prompt: Prompt, prompts: int, tests: list[Test], generator: Generator, models: Models
) -> None:
    """A prompt function may return settings for the model. Those go into the config, so it is asked for them now."""
    sources = models.sources
    if (
        prompt.template is not None
        or not prompt.file
        or not _RETURNS_CONFIG.search(sources.text(prompt.file))
    ):
        return
    values = [
        variables.convert(variables.expand(t.vars, sources)[0], sources, models.adapters)[1] for t in tests
    ]
    calls = [[{"vars": each, "provider": {"id": ""}, "config": prompt.config}] for each in values]
    written = ":".join([FILE + sources.name(prompt.file), *prompt.function.values()])
    for test, result in zip(tests, generator.call(written, "", calls, prompt.place)[0], strict=True):
        if isinstance(result, dict) and result.get("config"):
            if prompts > 1:
                raise Unconvertible(
                    "this function returns a `config`. Import it apart from the other prompts."
                )
            test.returned = expect(result["config"], dict, prompt.place)


def _plain(env: dict[str, Any], place: Place, findings: Findings) -> dict[str, str]:
    """Returns the variables that may be written into the new config."""
    plain = {
        k: str(v) for k, v in env.items() if not (SECRET.search(k) or "@" in str(v) or is_template(str(v)))
    }
    for name in env.keys() - plain.keys():
        findings.note(place / name, f"`env.{name}` was not copied. Export it.")
    return plain
