"""Finds the checks that could never be applied, before any call is paid for."""

import msgspec

from evalsieve.checks.rubrics import RUBRICS
from evalsieve.checks.text import compile_regex, compile_schema
from evalsieve.errors import InputError
from evalsieve.project.cases import Case, Check
from evalsieve.project.suite import Suite
from evalsieve.project.validation import nearest
from evalsieve.providers.names import moving_alias


def validate_checks(suite: Suite) -> None:
    tools = [tool["name"] for tool in suite.prompt.tools] if suite.config.prompt else None
    if suite.config.prompt and "tools" in suite.model.params:
        tools = None
    for case in suite.cases + suite.holdout:
        for check in case.checks:
            try:
                validate_check(check, case, tools)
            except InputError as error:
                raise InputError(f"{case.place}: {error}") from None


def validate_check(check: Check, case: Case, tools: list[str] | None = None) -> None:
    """`tools` are those that the target has, where that is known."""
    if check.kind == "regex":
        compile_regex(check.value, check.ignore_case)
    elif check.kind == "json_schema":
        compile_schema(msgspec.json.encode(check.value))
    elif check.kind == "judge":
        _validate_judge(check, case)
    elif check.kind == "tool_not_called" and tools:
        # A mistyped name here would pass for ever. An absent tool that resembles none is a deliberate guard.
        for name in (tool.name for tool in check.value if tool.name not in tools):
            if meant := nearest(name, tools, cutoff=0.88):
                raise InputError(f"the suite has no tool `{name}`. Did you mean `{meant}`?")


def _validate_judge(check: Check, case: Case) -> None:
    assert check.model
    if advice := moving_alias(check.model):
        raise InputError(f"a judge must be pinned, and {advice}")
    if (
        check.value not in RUBRICS
        and len(check.value) < 30
        and (meant := nearest(check.value, RUBRICS, 0.85))
    ):
        raise InputError(f"there is no rubric `{check.value}`. Did you mean `{meant}`?")
    if check.value == "factuality" and not case.expected:
        raise InputError("the `factuality` rubric compares with `expected`. Add it to the case.")
    if check.value == "faithfulness" and not (check.context or case.vars.get("context")):
        raise InputError(
            "the `faithfulness` rubric needs a context. Set `context` in the check or in `vars`."
        )
