"""Finds what is wrong with a project before any model is called."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from evalsieve.checks.base import Check
from evalsieve.errors import InputError
from evalsieve.project.cases import CRITICAL_CANNOT_FAIL, Case, place_of, question_key
from evalsieve.project.held_out import hiding_cases
from evalsieve.project.project import Project, Suite
from evalsieve.project.thresholds import validate_metric_gates
from evalsieve.providers.file_limits import refuse_oversized
from evalsieve.schema import require_javascript, split_function
from evalsieve.spelling import suggest

_HELD_OUT_TEMPLATE = "a template cannot be rendered for a held-out case"


def validate_project(project: Project) -> None:
    """Loads every suite's files, with no model call. Raises InputError at the first problem."""
    if project.judge:
        project.model(project.judge.model, f"{project.path}, at judge")
    if project.config.embedding:
        project.model(project.config.embedding, f"{project.path}, at embedding")
    for suite in project.suites.values():
        validate_suite(suite)
    metrics = [metric for suite in project.suites.values() for metric in suite.metrics]
    validate_metric_gates(project.config.gate.metrics, metrics, f"{project.path}, at gate.metrics")
    for suite in project.suites.values():
        _for_each_case(suite, partial(_validate_checks, suite), "a held-out case's check is not valid")


def validate_suite(suite: Suite) -> None:
    """Loads the suite's files and renders its prompts. Raises InputError at the first problem."""
    _ = suite.used_files  # raises if one is missing
    _refuse_overlap(suite)
    for tag in suite.config.slices.keys() - set(suite.tags):
        raise InputError(f"{suite.where}.slices: no case has the tag `{tag}`. {suggest(tag, suite.tags)}")
    for layer in (suite.config, suite.config.gate, *suite.config.slices.values()):
        validate_metric_gates(layer.metrics, suite.metrics, suite.where)
    for scope in (None, *suite.config.slices):
        suite.thresholds(scope).validate(suite.where if scope is None else f"{suite.where}.slices.{scope}")
    _validate_pairwise_metrics(suite)
    try:
        if suite.config.javascript:
            require_javascript(suite.config.javascript)
            if PurePath(suite.config.interpreter or "").name in ("bun", "deno", "tsx", "ts-node", "jiti"):
                raise InputError(
                    "`javascript` runs on Node, and finds its loader itself. Remove `interpreter`."
                )
        elif isinstance(reference := suite.config.python or suite.config.tool_results, str):
            split_function(reference)
    except InputError as error:
        raise InputError(f"{suite.where}: {error}") from None
    if suite.config.input and not suite.prompt.needs_worker:
        validate_messages(suite)
    if suite.config.prompt:
        _ = suite.model
        _for_each_case(suite, suite.prompt.tool_results, _HELD_OUT_TEMPLATE)
        if not suite.prompt.needs_worker:
            validate_messages(suite)
        _for_each_case(suite, partial(validate_files, suite), "a held-out case has a file that is too large")


def _validate_pairwise_metrics(suite: Suite) -> None:
    """A win rate is about two answers, so it has no floor, and cannot be averaged with one answer's scores."""
    for name in suite.pairwise_sizes:
        if any(name in suite.thresholds(tag).min_means for tag in (None, *suite.config.slices)):
            raise InputError(
                f"{suite.where}: `{name}` is a win rate against base. Set `max_drop`, not `min_mean`."
            )
        for case in suite.cases:
            if any(check.metric_name == name and not check.compares for check in case.checks):
                raise InputError(
                    f"{case.place}: `{name}` is a `pairwise` check's metric. Give this check another."
                )


def validate_messages(suite: Suite) -> None:
    """Raises InputError unless the prompt can be rendered for every case."""
    _for_each_case(
        suite, suite.prompt.messages if suite.config.prompt else suite.prompt.filled, _HELD_OUT_TEMPLATE
    )


def validate_files(suite: Suite, case: Case) -> None:
    """Raises InputError if the suite's model would refuse one of the case's files."""
    if case.files and suite.config.prompt:
        try:
            refuse_oversized(suite.model, case.files)
        except InputError as error:
            raise InputError(f"{case.place}: {error}") from None


def validate_check(suite: Suite, case: Case, check: Check) -> None:
    """Raises InputError for a check that could never work, such as an invalid regex."""
    if not suite.config.prompt:
        check.validate(case)
        return
    # Only a prompt suite's tools are known, and `params` can replace those.
    tools = None if "tools" in suite.model.params else [tool["name"] for tool in suite.prompt.tools]
    check.validate(case, tools)
    check.validate_without_fields(case)


def _validate_checks(suite: Suite, case: Case) -> None:
    if case.critical and all(check.is_score_only for check in case.checks):
        raise InputError(f"{case.place}: {CRITICAL_CANNOT_FAIL}")
    for check in case.checks:
        try:
            validate_check(suite, case, check)
        except InputError as error:
            raise InputError(f"{case.place}: {error}") from None


def _for_each_case(suite: Suite, validate: Callable[[Case], object], held_out_problem: str) -> None:
    """The ordinary cases go first, so that a fault which they share is shown in full."""
    for case in suite.cases:
        validate(case)
    for case in suite.holdout:
        with hiding_cases([case.file], held_out_problem, case.line):
            validate(case)


def _refuse_overlap(suite: Suite) -> None:
    """Raises InputError if a held-out case has the id or the question of an ordinary case."""
    if not suite.holdout:
        return
    main = {key: case for case in suite.cases for key in (case.id, question_key(case))}
    for case in suite.holdout:
        if twin := main.get(case.id) or main.get(question_key(case)):
            here, there = (place_of(each.file, each.line, None) for each in (twin, case))
            raise InputError(f"{here}: this case is also in the held-out set, {there}. Keep it in only one.")
