"""Converts tests to cases. A case that could not be fully converted is marked, and kept out of the suites."""

import os
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.onboarding.names import slug, stable_ids
from evalsieve.onboarding.promptfoo import variables
from evalsieve.onboarding.promptfoo.adapters import Check
from evalsieve.onboarding.promptfoo.checks.assertion import Scope
from evalsieve.onboarding.promptfoo.checks.graders import Graders
from evalsieve.onboarding.promptfoo.checks.scoring import checks_of
from evalsieve.onboarding.promptfoo.config_files import is_file
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.prompts import is_selected
from evalsieve.onboarding.promptfoo.suites import OutputFormat, Suite
from evalsieve.onboarding.promptfoo.tests import REQUEST_OPTIONS, TRANSFORM_VARS, Test
from evalsieve.project.formats import promptfoo
from evalsieve.project.renderer import Renderer
from evalsieve.project.variable_files import called_function
from evalsieve.schema import as_list

_AFFIXES = {"options.prefix": promptfoo.PREFIX, "options.suffix": promptfoo.SUFFIX}
_TAGS = ("metadata.tags", "metadata.tag", "metadata.category")
_UNSUPPORTED = {
    "providerOutput": "replaces the model's answer, so the test says nothing about a prompt. Remove it.",
    TRANSFORM_VARS: "could not run. Write out its result.",
    "options.storeOutputAs": "feeds one test's answer to another. Write one case with `turns` instead.",
    "options.factuality": "changes which kinds of agreement pass. Say that in a `judge` check.",
}
_READ = {"provider", "rubricPrompt", "disableVarExpansion", "disableDefaultAsserts", "transform"}
_READ |= {"postprocess", "prefix", "suffix", *REQUEST_OPTIONS}


class Case(Struct):
    id: str
    description: str
    vars: dict[str, Any]
    tags: list[str]
    suites: tuple[str, ...]
    lost: list[str]  # what did not convert
    shared: list[Check] = []  # from `defaultTest`
    checks: list[Check] = []
    has_request: bool = False  # whether its request converted, even if its assertions did not

    def runs(self, keep_partial: bool) -> bool:
        may_stay = keep_partial and self.has_request and bool(self.shared or self.checks)
        return bool(self.suites) and (not self.lost or may_stay)


class CaseConverter:
    def __init__(self, suites: list[Suite], graders: Graders) -> None:
        self._suites, self._graders, self._adapters = suites, graders, graders.models.adapters
        sources = self._adapters.sources
        self._renderer = Renderer(sources.tree, os.path.relpath(sources.output, sources.root))

    def convert(self, tests: list[Test]) -> list[Case]:
        """Returns the cases in promptfoo's order. A test gets one case for each output format of its suites."""
        versions, contents = [], []
        for test in tests:
            combinations, lost = [test.vars], list[str]()
            with (test.place / "vars").attempt(lost):
                if not test.settings.get("options.disableVarExpansion"):
                    combinations = variables.expand(test.vars, self._adapters.sources)
            _report_settings(test, lost)
            groups = self._suites_by_format(test)
            for combination in combinations:
                versions.append([self._case(test, combination, suites, list(lost)) for suites in groups])
                contents.append((combination, [written for written, _ in test.assertions]))
        ids = stable_ids([cases[0].id for cases in versions], contents)
        return [replace(case, id=name) for cases, name in zip(versions, ids, strict=True) for case in cases]

    def _suites_by_format(self, test: Test) -> list[list[Suite]]:
        groups, request = dict[str, list[Suite]](), test.request
        for suite in (suite for suite in self._suites if suite.request == request):
            filters = ((suite.prompt.labels, "prompts"), (suite.labels, "providers"))
            if all(is_selected(labels, test.settings.get(key)) for labels, key in filters):
                groups.setdefault(repr(suite.output_format), []).append(suite)
        return list(groups.values()) or [[]]

    def _case(self, test: Test, written: dict[str, Any], suites: list[Suite], lost: list[str]) -> Case:
        tags = [str(tag) for key in _TAGS for tag in as_list(test.settings.get(key)) if tag]
        description, names = str(test.settings.get("description", "")), tuple(each.name for each in suites)
        case = Case(_name(test, written), description, written, tags, names, lost)
        affixes = {name: str(test.settings[key]) for key, name in _AFFIXES.items() if test.settings.get(key)}
        values, resolved, output_format = (
            written,
            written,
            suites[0].output_format if suites else OutputFormat(),
        )
        with (test.place / "vars").attempt(lost):
            case.vars, values = variables.convert(written | affixes, self._adapters)
            resolved = promptfoo.resolve(values)
            if self._suites and not suites:
                raise Unconvertible(
                    "its `prompts` or `providers` names nothing that was converted.", test.place
                )
            for suite in suites:
                _try_request(suite, values)
        case.has_request = not lost
        computed = {name for name, value in case.vars.items() if called_function(value)}
        scope = Scope(
            self._adapters, self._graders, self._renderer, test, resolved, values, computed, output_format
        )
        with test.place.attempt(lost):
            case.shared, case.checks = checks_of(scope, lost)
        return case


def _report_settings(test: Test, lost: list[str]) -> None:
    for key, place in test.places.items():
        group, _, name = key.partition(".")
        if key in _UNSUPPORTED:
            lost.append(f"`{key}` {_UNSUPPORTED[key]}")
            place.loss(lost[-1])
        elif name and key not in _TAGS and not (group == "options" and name in _READ):
            place.note(f"`{key}` was left out.")


def _try_request(suite: Suite, values: dict[str, Any]) -> None:
    """Raises InputError if the suite could not build its request, so that only this case is lost."""
    if suite.prompt.template is not None:
        filled = promptfoo.fill(suite.prompt.template, values)
        if "model" in suite.target:
            promptfoo.as_messages(str(filled.prompt), suite.for_anthropic)
        elif "http" in suite.target:
            promptfoo.json_body(suite.target["http"]["body"], filled.vars | {"prompt": filled.prompt})


def _name(test: Test, written: dict[str, Any]) -> str:
    """Names a case after its description or variables, and after the list items that it was expanded from."""
    plain = {name: value for name, value in written.items() if isinstance(value, str | int | float)}
    texts = {name: PurePosixPath(str(v)).stem if is_file(v) else str(v) for name, v in plain.items()}
    varied = {name: text for name, text in texts.items() if test.vars[name] != written[name]}
    fixed = [slug(text) for name, text in texts.items() if name not in varied and name in test.own]
    stem = slug(str(test.settings.get("description", "")), 50) or slug(" ".join(fixed), 50)
    parts = [slug(f"{name} {text}" if text.isdecimal() else text, 24) for name, text in varied.items()]
    return "-".join(filter(None, [stem, *parts])) or "case"
