"""The options that run a part of the evals, and the commands to try after a failure."""

import functools
import os
import shlex
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from evalsieve.plan.choice import Selection
from evalsieve.redaction import Redactor
from evalsieve.report.case_order import failures_and_fixes
from evalsieve.report.sanitize import printable
from evalsieve.result.model import Result
from evalsieve.sampling.last_runs import is_at_fault

_FIND_THE_PROJECT = ("--config", "--set")
_NOT_REPEATED = (
    *("--case", "--tag", "--failed", "--all", "--fresh", "--record", "--threshold", "--max-calls"),
    *("--json", "--markdown", "--html", "--junit"),
)


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds suite names, `--case`, `--tag` and `--failed`, and passes them on as one `selection` argument."""

    @click.argument("suites", nargs=-1, metavar="[SUITE]...")
    @click.option("--case", "ids", metavar="ID", multiple=True, help="Run only this case. Repeatable.")
    @click.option(
        "--tag", "tags", metavar="TAG", multiple=True, help="Run only this tag's cases. Repeatable."
    )
    @click.option("--failed", is_flag=True, help="Run only the cases that failed when they last ran.")
    @functools.wraps(function)
    def with_selection(**given: Any) -> Any:
        selection = Selection(*(given.pop(name) for name in ("suites", "ids", "tags", "failed")))
        if selection.picks_cases and (given.get("shard") or given.get("record")):
            whole = "--shard" if given.get("shard") else "--record"
            raise click.UsageError(f"{whole} is for whole suites. Remove it, or --case, --tag and --failed.")
        return function(selection=selection, **given)

    return with_selection


def next_steps(result: Result) -> list[str]:
    """Returns the lines that say how to look at the first failing case, and how to run it again."""
    ranked = failures_and_fixes(result) + [(suite, case) for suite in result.suites for case in suite.cases]
    at_fault = (pair for pair in ranked if is_at_fault(*pair))
    if result.verdict == "pass" or not (first := next(at_fault, None)):
        return []
    suite, case = first
    if suite.removed:
        return []
    clashes = sum(any(c.id == case.id for c in each.cases) for each in result.suites) > 1
    given = _given_options()
    where = [word for option in given if option[0] in _FIND_THE_PROJECT for word in option]
    same = [word for option in given if option[0] not in _NOT_REPEATED for word in option]
    name = ["--", case.id] if case.id.startswith("-") else [case.id]
    steps = {
        "See a case": ["show", *(["--suite", suite.name] if clashes else []), *where, *name],
        "Rerun one case": [result.command, *([suite.name] if clashes else []), "--case", case.id, *same],
        "Rerun the failures": [result.command, "--failed", *same],
    }
    if case.old_form:  # head may not have it
        del steps["Rerun one case"]
    redact = Redactor(os.environ)
    return [
        printable(redact(f"{label + ':':<20}evalsieve {shlex.join(words)}")) for label, words in steps.items()
    ]


def _given_options() -> list[tuple[str, str]]:
    context = click.get_current_context()
    return [
        (option.opts[0], str(context.params[option.name]))
        for option in context.command.params
        if isinstance(option, click.Option) and option.name
        if context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    ]
