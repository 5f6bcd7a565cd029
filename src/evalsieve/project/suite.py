"""One suite at one revision. Its parts load on first use, so that one broken part of base spares the rest."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import UNSET

from evalsieve.answer import as_text
from evalsieve.errors import InputError
from evalsieve.project.case_files import read_cases
from evalsieve.project.cases import Case, Check, place_of
from evalsieve.project.checks import CheckBuilder, phrase_checks, split_function
from evalsieve.project.config import REFUSALS, CaseSpec, MetricGate, Model, SuiteConfig, as_list
from evalsieve.project.prompts import Prompt, check_messages
from evalsieve.project.renderer import is_template
from evalsieve.project.revision import is_glob
from evalsieve.project.thresholds import Thresholds
from evalsieve.project.validation import suggest

if TYPE_CHECKING:
    from evalsieve.project.project import Project


class Suite:
    def __init__(self, project: "Project", name: str, config: SuiteConfig) -> None:
        self.project, self.name, self.config = project, name, config
        self.where = f"{project.path}, at suites.{name}"

    @cached_property
    def model(self) -> Model:
        """Of a prompt suite. It may go unnamed where the config has just one."""
        models = self.project.config.models
        if self.config.model is None and len(models) != 1:
            raise InputError(f"{self.where}: the key `model` is missing. Name one of `models`.")
        return self.project.model(self.config.model or next(iter(models)), f"{self.where}.model")

    @cached_property
    def prompt(self) -> Prompt:
        return Prompt(self.project, self.config, self.where)

    @cached_property
    def holdout_files(self) -> list[str]:
        return self.project.expand(self.config.holdout, f"{self.where}.holdout")

    @cached_property
    def case_files(self) -> list[str]:
        """A glob passes over every suite's held-out files, and the judge's labels."""
        project = self.project
        named = {project.locate(path) for path in as_list(self.config.cases) if not is_glob(path)}
        patterns = {pattern for suite in project.config.suites.values() for pattern in as_list(suite.holdout)}
        patterns |= {project.judge.labels} if project.judge else set()
        others = {path for pattern in patterns for path in project.revision.glob(project.locate(pattern))}
        files = project.expand(self.config.cases, f"{self.where}.cases")
        return [path for path in files if path in named or path not in others]

    @cached_property
    def used_files(self) -> list[str]:
        return self.project.expand(self.config.uses, f"{self.where}.uses")

    @cached_property
    def cases(self) -> list[Case]:
        if not self.case_files:
            raise InputError(f"{self.where}.cases: this names no case file. Name at least one.")
        return self._load(self.case_files)

    @cached_property
    def holdout(self) -> list[Case]:
        return self._load(self.holdout_files)

    @cached_property
    def tags(self) -> list[str]:
        return sorted({tag for case in self.cases for tag in case.tags})

    @cached_property
    def metrics(self) -> list[str]:
        return sorted({check.metric for case in self.cases for check in case.checks if check.metric})

    def thresholds(self, tag: str | None = None) -> Thresholds:
        """For a slice, or for the suite as a whole. A floor is on the whole, so slices do not inherit it."""
        whole = Thresholds()
        for layer in (self.project.config.gate, self.config, self.config.gate):
            whole = whole.overridden_by(layer)
        if tag is None:
            return whole
        inherited = msgspec.structs.replace(whole, min_pass_rate=None)
        return inherited.overridden_by(self.config.slices[tag]) if tag in self.config.slices else inherited

    def validate(self) -> None:
        """Raises every error that can be found without a call."""
        _ = self.used_files
        self._refuse_overlap()
        for tag in self.config.slices.keys() - set(self.tags):
            raise InputError(f"{self.where}.slices: no case has the tag `{tag}`. {suggest(tag, self.tags)}")
        for layer in (self.config, self.config.gate, *self.config.slices.values()):
            check_metric_gates(layer.metrics, self.metrics, self.where)
        for reference in (self.config.python, self.config.tool_results):
            if isinstance(reference, str):
                try:
                    split_function(reference)
                except InputError as error:
                    raise InputError(f"{self.where}: {error}") from None
        if self.config.prompt:
            _ = self.model
            for case in self.cases + self.holdout:
                self.prompt.messages(case)

    def _refuse_overlap(self) -> None:
        if not self.holdout:
            return
        main = {key: case for case in self.cases for key in (case.id, question_key(case))}
        for case in self.holdout:
            if twin := main.get(case.id) or main.get(question_key(case)):
                raise InputError(
                    f"{twin.place} is also in the held-out set, {case.file}. Keep it in only one."
                )

    def _load(self, paths: list[str]) -> list[Case]:
        cases: dict[str, Case] = {}
        builder = CheckBuilder(self.project)
        shared = None
        if not is_template(repr(self.config.checks)):
            shared = self._suite_checks(builder, {})
        for path in paths:
            for line, spec in read_cases(self.project.revision, path, self.where):
                try:
                    case = self._case(spec, path, line, builder, shared)
                except InputError as error:
                    raise InputError(f"{place_of(path, line, spec.id)}: {error}") from None
                if (first := cases.setdefault(case.id, case)) is not case:
                    earlier = place_of(first.file, first.line, None)
                    raise InputError(f"{case.place}: this id is also used in {earlier}. Make each id unique.")
        return list(cases.values())

    def _suite_checks(self, builder: CheckBuilder, variables: dict[str, Any]) -> list[Check]:
        try:
            return [
                check
                for spec in self.config.checks
                for check in builder.build(spec, self.project.path, variables)
            ]
        except InputError as error:
            raise InputError(f"{self.where}.checks: {error}") from None

    def _case(
        self, spec: CaseSpec, path: str, line: int | None, builder: CheckBuilder, shared: list[Check] | None
    ) -> Case:
        question = spec.input if isinstance(spec.input, list) else str(spec.input)
        if isinstance(question, list):
            check_messages(question, "input")
        expected = None if spec.expected is None else as_text(spec.expected)
        variables = {"input": question, **spec.vars, **({} if expected is None else {"expected": expected})}
        inherited = self._suite_checks(builder, variables) if shared is None else shared
        checks = [
            *inherited,
            *phrase_checks(spec.must_mention, ignore_case=True),
            *phrase_checks(spec.must_not_mention, ignore_case=True, negated=True),
            *(check for own in spec.checks for check in builder.build(own, path, variables)),
        ]
        if not checks:
            raise InputError("it has no check, so it could never fail. Add `mustMention` or `checks`.")
        tags = list(dict.fromkeys(map(str, as_list(spec.tags))))
        return Case(
            str(spec.id),
            question,
            checks,
            spec.vars,
            spec.turns,
            spec.tool_results,
            tags,
            spec.critical,
            expected,
            path,
            line,
            len(inherited),
        )


def question_key(case: Case) -> bytes:
    """Equal for cases that ask the same thing, whatever their names."""
    return msgspec.json.encode(case.question, order="sorted")


def check_metric_gates(gates: dict[str, MetricGate], metrics: list[str], where: str) -> None:
    for name, gate in gates.items():
        if name != REFUSALS and name not in metrics:
            raise InputError(f"{where}: no check has `metric: {name}`. {suggest(name, [*metrics, REFUSALS])}")
        wanted, other = ("max_increase", "max_drop") if name == REFUSALS else ("max_drop", "max_increase")
        if getattr(gate, wanted) is UNSET or getattr(gate, other) is not UNSET:
            raise InputError(f"{where}: the metric `{name}` is gated by `{wanted}`. Set just that.")
