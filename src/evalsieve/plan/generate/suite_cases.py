"""The suite as `cases generate` finds it, which may have no case yet, and new cases as that suite would load them."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.languages.registry import is_code
from evalsieve.project.case_records import read_records
from evalsieve.project.case_sources import case_sources, patterns_of
from evalsieve.project.cases import STARTER_TAG, Case
from evalsieve.project.config import CaseFiles
from evalsieve.project.documents import read_text
from evalsieve.project.patched import Patched
from evalsieve.project.project import Project, Suite
from evalsieve.project.project_validation import validate_check, validate_messages, validate_suite
from evalsieve.project.renderer import map_strings, strings
from evalsieve.project.revision import named_files
from evalsieve.project.templating.jinja import example_variables
from evalsieve.project.templating.placeholders import foreign_placeholders
from evalsieve.project.variables import EXAMPLE
from evalsieve.schema import as_list

_IN_MEMORY = "(drafts).json"


def open_suite(project: Project, name: str, out: str) -> Suite:
    """Returns the suite without its case files that are empty, or that `out` is yet to be.

    If none is left, a stand-in case lets the prompt be rendered.
    """
    (suite,) = project.select((name,))
    if names_path(project, suite.config.holdout, out):
        raise InputError(f"--out: {suite.where}.holdout would take {out} as held out. Name another file.")
    entries = [entry for entry in as_list(suite.config.cases) if _has_cases(suite, entry, out)]
    suite = _with_cases(suite, project, entries)
    if entries:
        validate_suite(suite)
        return suite
    _ = suite.holdout  # raises if it is not valid
    try:
        suite.cases = [_stand_in(suite)]
        if _has_template(suite):
            validate_messages(suite)
    except InputError as error:
        raise InputError(f"{error} Write one case, whose variables the drafts can follow.") from None
    return suite


def names_path(project: Project, entries: CaseFiles, path: str) -> bool:
    """Whether `cases` or `holdout` takes the file at this path, once it exists."""
    return any(named_files(project.locate(pattern), [path]) for pattern in patterns_of(entries))


def load_case(suite: Suite, written: dict[str, Any]) -> Case:
    """Returns a case, with the suite's checks, as if it stood in a case file. Raises InputError if it is not valid."""
    project = suite.project
    revision = Patched(project.revision, {project.locate(_IN_MEMORY): msgspec.json.encode([written])})
    (case,) = _with_cases(suite, Project(revision, project.path, project.config), _IN_MEMORY).cases
    for check in case.checks:
        validate_check(suite, case, check)
    return case


def _with_cases(suite: Suite, project: Project, cases: CaseFiles) -> Suite:
    suites = project.config.suites | {suite.name: replace(suite.config, cases=cases)}
    return Project(project.revision, project.path, replace(project.config, suites=suites)).suites[suite.name]


def _has_cases(suite: Suite, entry: CaseFiles, out: str) -> bool:
    """Any other entry that names no file may be a typing slip, and stays an error."""
    project, (pattern,) = suite.project, patterns_of(entry)
    if names_path(project, entry, out) and not project.revision.glob(project.locate(pattern)):
        return False
    sources = case_sources(project, replace(suite.config, cases=entry), suite.where, "cases")
    return any(read_records(project.revision, source) for source in sources)


def _stand_in(suite: Suite) -> Case:
    """It has no input if the prompt makes the user's message of its variables."""
    variables = _variables(suite)
    written = {
        "id": "stand-in",
        "input": "Hello. What can you help me with?",
        "vars": {name: value for name, value in variables.items() if name not in ("input", "expected")},
        "expected": EXAMPLE,
        "tags": [STARTER_TAG],
        "checks": [{"completes": True}],
    }
    case = load_case(suite, written)
    if case.vars and "input" not in variables and not _is_named_as_system(suite) and _has_template(suite):
        with suppress(InputError):
            last = suite.prompt.messages(unasked := replace(case, input=""))[-1]
            if last["role"] == "user" and last != suite.prompt.messages(_with_other_text(unasked))[-1]:
                return unasked
    return case


def _is_named_as_system(suite: Suite) -> bool:
    """A constant with placeholders does not say whose message it is."""
    name = (suite.config.prompt or "").partition(":")[2].lower()
    return "system" in name or "instruction" in name


def _with_other_text(case: Case) -> Case:
    return replace(case, vars=map_strings(case.vars, lambda text: f"not {text}"))


def _variables(suite: Suite) -> dict[str, Any]:
    """Returns an example of each variable that the prompt or the suite's checks name."""
    found = example_variables(strings(msgspec.to_builtins(suite.config.checks)))
    if not (_has_template(suite) and suite.config.template):
        return found
    prompt = suite.prompt
    if prompt.file.render:
        return found | next(iter(prompt.file.samples), {})
    texts = list(strings(prompt.file.messages))
    placeholders = (each for text in texts for each in foreign_placeholders(text, prompt.path, "none"))
    as_format = {each.name: EXAMPLE for each in placeholders if each.filled_by == "format"}
    if suite.config.template == "format" or (prompt.reference and as_format):
        return found | as_format
    _, *includes = Analysis(suite.project).prompt_files(suite).came_from
    texts += [read_text(suite.project.revision, path, prompt.path) for path in includes if not is_code(path)]
    return found | example_variables(texts)


def _has_template(suite: Suite) -> bool:
    """Whether it has a prompt that can be rendered without running code."""
    return bool(suite.config.prompt or suite.config.input) and not suite.prompt.needs_worker
