"""Generates the files of the converted project."""

from typing import Any

from evalsieve.onboarding.names import unused
from evalsieve.onboarding.promptfoo.adapters import FOLDER
from evalsieve.onboarding.promptfoo.cases import Case
from evalsieve.onboarding.promptfoo.conversion import Conversion
from evalsieve.onboarding.promptfoo.summary import summary
from evalsieve.report.yaml_writer import anchored, to_yaml

CONFIG = "evalsieve.yaml"
UNFINISHED = "evals/unfinished.yaml"
REPORT = "evals/promptfoo-import.txt"
PARTIAL = "partly-imported"  # a tag
_TO_FINISH = [
    f"No suite runs these cases. {REPORT} says where each one's losses stand.",
    "Finish one, delete its `todo`, and move it to cases.yaml. With a `todo` it does not load.",
]


def project_files(conversion: Conversion) -> dict[str, str]:
    """Returns each file's text, by its path from the output folder."""
    files: dict[str, str] = {}
    ready, findings = conversion.runnable, conversion.top.findings
    shared = {name: case.shared for case in ready for name in case.suites}  # each suite's `checks`
    if any(case.shared != shared[name] for case in ready for name in case.suites):
        shared = {}
    case_files: dict[str, list[str]] = {}  # by suite; one file for each set of suites that share cases
    for count, names in enumerate(dict.fromkeys(case.suites for case in ready), 1):
        path = "evals/cases.yaml" if count == 1 else f"evals/cases-{count}.yaml"
        cases = (case for case in ready if case.suites == names)
        files[path] = to_yaml([_entry(case, shared, [PARTIAL] * bool(case.lost)) for case in cases], [])
        for name in names:
            case_files.setdefault(name, []).append(path)
    suites, anchors = dict[str, Any](), dict[str, Any]()
    for suite in (suite for suite in conversion.suites if suite.name in case_files):
        paths, prompt = case_files[suite.name], suite.prompt
        if not (source := suite.function or prompt.reference(conversion.models.sources)):
            files[source := f"evals/prompts/{prompt.name}.njk"] = str(prompt.template)
        entry: dict[str, Any] = {"prompt" if "model" in suite.target else "input": source}
        entry |= {"template": "promptfoo", **suite.target, "cases": paths if len(paths) > 1 else paths[0]}
        if checks := shared.get(suite.name):
            name = unused("default_checks", {each.anchor.value for each in anchors.values()})
            entry["checks"] = anchors.setdefault(repr(checks), anchored(checks, name))
        if conversion.env and FOLDER in "".join([str(entry), *(files[path] for path in paths)]):
            entry["env"] = conversion.env
        suites[suite.name] = entry
    comments = [conversion.description, f"Imported from {conversion.top.file.name}."]
    comments += [f"INCOMPLETE: {REPORT} lists what did not convert."] if findings.losses else []
    models = {"models": conversion.models.entries} if conversion.models.entries else {}
    files[CONFIG] = to_yaml({**models, **conversion.graders.defaults, "suites": suites}, comments)
    if waiting := [case for case in conversion.cases if not case.runs(conversion.options.keep_partial)]:
        entries = [_entry(case, shared, []) | {"todo": list(dict.fromkeys(case.lost))} for case in waiting]
        files[UNFINISHED] = to_yaml(entries, _TO_FINISH)
    files |= conversion.models.adapters.files("".join(files.values()))
    report = summary(findings, conversion.options.output)
    return files | {REPORT: report} if report else files


def _entry(case: Case, shared: dict[str, Any], tags: list[str]) -> dict[str, Any]:
    is_in_suite = case.suites and case.shared == shared.get(case.suites[0])
    entry = {"id": case.id, "description": case.description, "tags": case.tags + tags, "vars": case.vars}
    checks = case.checks if is_in_suite else case.shared + case.checks
    return {key: value for key, value in {**entry, "checks": checks}.items() if value}
