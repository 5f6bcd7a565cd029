"""Lays out the files of the converted project, by their path from the output folder."""

from typing import Any

from evalsieve.onboarding.promptfoo.adapters import FOLDER
from evalsieve.onboarding.promptfoo.cases import Case
from evalsieve.onboarding.promptfoo.conversion import Choices, Conversion
from evalsieve.onboarding.promptfoo.names import unused
from evalsieve.onboarding.promptfoo.prompts import Prompt
from evalsieve.report.yaml_writer import anchored, to_yaml

CONFIG = "evalsieve.yaml"
UNFINISHED = "evals/unfinished.yaml"
REPORT = "evals/promptfoo-import.txt"
PARTIAL = "partly-imported"  # a tag


def is_runnable(case: Case, choices: Choices) -> bool:
    may_stay = choices.keep_partial and case.is_askable and bool(case.shared or case.checks)
    return bool(case.suites) and (not case.lost or may_stay)


class Layout:
    def __init__(self, conversion: Conversion, choices: Choices) -> None:
        self.files: dict[str, str] = {}
        self._conversion, self._choices = conversion, choices
        self._ready = [case for case in conversion.cases if is_runnable(case, choices)]
        self._shared = {
            name: case.shared for case in self._ready for name in case.suites
        }  # each suite's `checks`
        if any(case.shared != self._shared[name] for case in self._ready for name in case.suites):
            self._shared = {}
        self._add_config(self._add_cases())
        self._add_unfinished()
        self.files |= conversion.models.adapters.files("".join(self.files.values()))

    def _add_cases(self) -> dict[str, list[str]]:
        """One file for each set of suites that share cases. Returns each suite's files."""
        groups: dict[tuple[str, ...], list[Case]] = {}
        for case in self._ready:
            groups.setdefault(tuple(case.suites), []).append(case)
        paths: dict[str, list[str]] = {}
        for count, (suites, cases) in enumerate(groups.items(), 1):
            path = "evals/cases.yaml" if count == 1 else f"evals/cases-{count}.yaml"
            self.files[path] = to_yaml([self._case(case) for case in cases], [])
            for suite in suites:
                paths.setdefault(suite, []).append(path)
        return paths

    def _case(self, case: Case) -> dict[str, Any]:
        written = {
            "id": case.id,
            "description": case.description,
            "tags": case.tags + [PARTIAL] * (bool(case.lost) and is_runnable(case, self._choices)),
            "vars": case.vars,
            "checks": case.checks
            if case.suites and case.shared == self._shared.get(case.suites[0])
            else case.shared + case.checks,
        }
        return {key: value for key, value in written.items() if value}

    def _add_unfinished(self) -> None:
        waiting = [case for case in self._conversion.cases if not is_runnable(case, self._choices)]
        if waiting:
            self.files[UNFINISHED] = to_yaml(
                [self._case(case) | {"todo": list(dict.fromkeys(case.lost))} for case in waiting],
                [
                    f"No suite runs these cases. {REPORT} says where each one's losses stand.",
                    "Finish one, delete its `todo`, and move it to cases.yaml. With a `todo` it does not load.",
                ],
            )

    def _add_config(self, case_files: dict[str, list[str]]) -> None:
        conversion = self._conversion
        suites: dict[str, Any] = {}
        anchors: dict[str, Any] = {}
        for suite in (suite for suite in conversion.suites if suite.name in case_files):
            paths, key = case_files[suite.name], "prompt" if "model" in suite.target else "input"
            entry = {key: suite.target.get(key) or self._add_prompt(suite.prompt), "template": "promptfoo"}
            entry |= suite.target | {"cases": paths if len(paths) > 1 else paths[0]}
            if shared := self._shared.get(suite.name):
                name = unused("default_checks", {each.anchor.value for each in anchors.values()})
                entry["checks"] = anchors.setdefault(repr(shared), anchored(shared, name))
            if conversion.env and FOLDER in "".join([str(entry), *(self.files[path] for path in paths)]):
                entry["env"] = conversion.env
            suites[suite.name] = entry
        models = {"models": conversion.models.entries} if conversion.models.entries else {}
        comments = [conversion.description, f"Imported from {conversion.config.name}."]
        if conversion.findings.gaps:
            comments.append(f"INCOMPLETE: {REPORT} lists what did not convert.")
        self.files[CONFIG] = to_yaml({**models, **conversion.graders.defaults, "suites": suites}, comments)

    def _add_prompt(self, prompt: Prompt) -> str:
        """Returns the path of the user's own file, or of a new one for a prompt that is written in the config."""
        if prompt.file and (own := self._conversion.sources.reference(prompt.file)):
            return own + prompt.position
        self.files[path := f"evals/prompts/{prompt.name}.njk"] = str(prompt.template)
        return path
