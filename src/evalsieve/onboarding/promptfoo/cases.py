"""Converts tests to cases. A case that could not be fully converted is marked, and kept out of the suites."""

from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from evalsieve.onboarding.promptfoo import variables
from evalsieve.onboarding.promptfoo.checks import scoring
from evalsieve.onboarding.promptfoo.checks.assertion import Scope
from evalsieve.onboarding.promptfoo.checks.code import Check, chained
from evalsieve.onboarding.promptfoo.checks.graders import Graders
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import Models
from evalsieve.onboarding.promptfoo.names import slug, stable_ids
from evalsieve.onboarding.promptfoo.prompts import is_selected
from evalsieve.onboarding.promptfoo.sources import entries, is_file
from evalsieve.onboarding.promptfoo.suites import Reading, Suite
from evalsieve.onboarding.promptfoo.tests import REQUEST_OPTIONS, TRANSFORM_VARS, Test
from evalsieve.project.formats import promptfoo
from evalsieve.project.renderer import Renderer
from evalsieve.project.variable_files import called_function

_NO_ASSERTION = (
    "this test has no assertion that can fail, so it became a `pairwise` check: in `evalsieve check`, the judge "
    "compares its answer with base's. `evalsieve run` has no base, and cannot grade it."
)
_AFFIXES = {"options.prefix": promptfoo.PREFIX, "options.suffix": promptfoo.SUFFIX}
_TAGS = ("metadata.tags", "metadata.tag", "metadata.category")
_BLOCKERS = {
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
    suites: list[str]
    shared: list[Check] = []  # from `defaultTest`
    checks: list[Check] = []
    lost: list[str] = []  # why it is not the test that it was
    is_askable: bool = False  # whether it sends what the test sent


class CaseWriter(Struct):
    suites: list[Suite]
    models: Models
    graders: Graders
    renderer: Renderer

    def convert(self, tests: list[Test]) -> list[Case]:
        """In the order in which promptfoo runs them. Suites that read answers differently get a case each."""
        versions, contents = [], []
        for test in tests:
            lost: list[str] = []
            combinations = [test.vars]
            with self.models.findings.attempt(test.place / "vars", lost):
                if not test.settings.get("options.disableVarExpansion"):
                    combinations = variables.expand(test.vars, self.models.sources)
            self._review_settings(test, lost)
            groups = self._suites_by_reading(test)
            for combination in combinations:
                versions.append([self._case(test, combination, suites, list(lost)) for suites in groups])
                contents.append((combination, [written for written, _ in test.assertions]))
        for cases, name in zip(
            versions, stable_ids([cases[0].id for cases in versions], contents), strict=True
        ):
            for case in cases:
                case.id = name
        return [case for cases in versions for case in cases]

    def _review_settings(self, test: Test, lost: list[str]) -> None:
        for key, place in test.places.items():
            group, _, name = key.partition(".")
            if key in _BLOCKERS:
                with self.models.findings.attempt(place, lost):
                    raise Unconvertible(f"`{key}` {_BLOCKERS[key]}")
            elif name and key not in _TAGS and not (group == "options" and name in _READ):
                self.models.findings.note(place, f"`{key}` was left out.")

    def _suites_by_reading(self, test: Test) -> list[list[Suite]]:
        groups: dict[str, list[Suite]] = {}
        for suite in (suite for suite in self.suites if suite.request == test.request):
            filters = ((suite.prompt.labels, "prompts"), (suite.labels, "providers"))
            if all(is_selected(labels, test.settings.get(key)) for labels, key in filters):
                groups.setdefault(repr(suite.reading), []).append(suite)
        return list(groups.values()) or [[]]

    def _case(self, test: Test, written: dict[str, Any], suites: list[Suite], lost: list[str]) -> Case:
        sources, findings, adapters = self.models.sources, self.models.findings, self.models.adapters
        tags = [str(tag) for key in _TAGS for tag, _ in entries(test.settings.get(key), test.place) if tag]
        description = str(test.settings.get("description", ""))
        case = Case(_name(test, written), description, written, tags, [s.name for s in suites], lost=lost)
        affixes = {name: str(test.settings[key]) for key, name in _AFFIXES.items() if test.settings.get(key)}
        values, resolved, reading = written, written, suites[0].reading if suites else Reading()
        with findings.attempt(test.place / "vars", lost):
            case.vars, values = variables.convert(written | affixes, sources, adapters)
            resolved = promptfoo.resolve(values)
            if self.suites and not suites:
                raise Unconvertible(
                    "its `prompts` or `providers` names nothing that was converted.", test.place
                )
            for suite in suites:
                _try_request(suite, values)
        case.is_askable = not lost
        computed = {name for name, value in case.vars.items() if called_function(value)}
        with findings.attempt(test.place, lost):
            common = (sources, findings, self.models, self.graders, self.renderer)
            _add_checks(case, Scope(*common, test, resolved, values, computed, reading))
        return case


def _try_request(suite: Suite, values: dict[str, Any]) -> None:
    """Raises InputError if the suite could not build its request, so that only this case is lost."""
    if suite.prompt.template is not None:
        filled = promptfoo.fill(suite.prompt.template, values)
        if "model" in suite.target:
            promptfoo.as_messages(str(filled.prompt), suite.for_anthropic)
        elif "http" in suite.target:
            promptfoo.json_body(suite.target["http"]["body"], filled.vars | {"prompt": filled.prompt})


def _add_checks(case: Case, scope: Scope) -> None:
    test, losses = scope.test, len(case.lost)
    every = test.defaults + test.assertions
    if every and (function := test.settings.get("assertScoringFunction")):
        case.checks = [scoring.scored_by(str(function), every, scope)]
    elif every and "threshold" in test.settings:
        case.checks = [scoring.mean(every, test.settings["threshold"], scope)]
    else:
        case.shared, case.checks = (
            scoring.each(some, scope, case.lost) for some in (test.defaults, test.assertions)
        )
    if not (case.shared or case.checks) and len(case.lost) == losses:
        case.checks = _checks_without_assertions(scope)


def _checks_without_assertions(scope: Scope) -> list[Check]:
    """Every test that asserts nothing ends here. Its judge is the one that would grade a rubric."""
    test = scope.test
    judge = scope.graders.choose("judge", {}, test.place, test)
    scope.findings.note(test.place, _NO_ASSERTION)
    return [chained({"pairwise": True, **judge}, scope.reading.steps + scope.test_steps)]


def _name(test: Test, written: dict[str, Any]) -> str:
    """From the description, or else the test's text; then from what sets this combination apart."""
    texts = {
        name: PurePosixPath(str(value)).stem if is_file(value) else str(value)
        for name, value in written.items()
        if isinstance(value, str | int | float)
    }
    varied = [name for name in texts if test.vars[name] != written[name]]
    fixed = [slug(texts[name]) for name in texts if name not in varied and name in test.own]
    stem = slug(str(test.settings.get("description", "")), 50) or slug(" ".join(fixed), 50)
    parts = [
        stem,
        *(slug(f"{name} {texts[name]}" if texts[name].isdecimal() else texts[name], 24) for name in varied),
    ]
    return "-".join(filter(None, parts)) or "case"
