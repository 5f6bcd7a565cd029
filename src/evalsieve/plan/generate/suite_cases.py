"""The suite as `cases generate` finds it, which may have no case yet, and new cases as that suite would load them."""

from typing import Any

import msgspec
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.impact.analysis import Analysis
from evalsieve.project.case_records import read_records
from evalsieve.project.case_sources import case_sources, patterns_of
from evalsieve.project.cases import STARTER_TAG, Case
from evalsieve.project.config import CaseFiles
from evalsieve.project.documents import read_text
from evalsieve.project.patched import Patched
from evalsieve.project.project import Project, Suite
from evalsieve.project.project_validation import validate_check, validate_messages, validate_suite
from evalsieve.project.renderer import strings
from evalsieve.project.revision import named_files
from evalsieve.project.templating.jinja import example_variables
from evalsieve.project.templating.placeholders import foreign_placeholders
from evalsieve.project.variables import EXAMPLE
from evalsieve.schema import as_list

_IN_MEMORY = "(drafts).json"
_NOT_VARIABLES = ("input", "question", "expected")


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
        suite.cases = [load_case(suite, _stand_in(suite))]
        if (suite.config.prompt or suite.config.input) and not suite.prompt.needs_worker:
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


def _stand_in(suite: Suite) -> dict[str, Any]:
    texts, variables = list(strings(msgspec.to_builtins(suite.config.checks))), {}
    if (suite.config.prompt or suite.config.input) and not suite.prompt.needs_worker:
        file, path = suite.prompt.file, suite.prompt.path
        written = list(strings(file.messages))
        if file.render:
            variables = next(iter(file.samples), {})
        elif suite.config.template == "format":
            found = (each for text in written for each in foreign_placeholders(text, path, "none"))
            variables = {each.name: EXAMPLE for each in found if each.filled_by == "format"}
        elif suite.config.template:
            _, *includes = Analysis(suite.project).prompt_files(suite).came_from
            texts += written + [read_text(suite.project.revision, each, path) for each in includes]
    variables = example_variables(texts) | variables
    return {
        "id": "stand-in",
        "input": "Hello. What can you help me with?",
        "vars": {name: value for name, value in variables.items() if name not in _NOT_VARIABLES},
        "expected": EXAMPLE,
        "tags": [STARTER_TAG],
        "checks": [{"completes": True}],
    }
