"""Builds a suite's cases, with their checks, from its case files."""

import posixpath
from functools import lru_cache
from typing import Any

from evalsieve.answer import as_text
from evalsieve.checks.base import Check
from evalsieve.checks.kinds.text import Contains
from evalsieve.empty import NO_ENTRIES, NO_ITEMS
from evalsieve.errors import InputError
from evalsieve.project.attachments import attachments_of
from evalsieve.project.case_files import read_cases
from evalsieve.project.case_ids import case_ids
from evalsieve.project.cases import Case, place_of
from evalsieve.project.cells import Cell
from evalsieve.project.checks import CheckBuilder
from evalsieve.project.config import CheckSpec
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.datasets.advice import entry_with
from evalsieve.project.datasets.model import CaseRow, Source
from evalsieve.project.default_checks import DefaultChecks
from evalsieve.project.messages import check_messages
from evalsieve.project.renderer import is_template
from evalsieve.project.variable_files import file_references
from evalsieve.schema import Phrases, as_list


class CaseLoader:
    """Loads the cases of one suite. Each case gets the suite's checks, and then its own."""

    def __init__(
        self, config_file: ConfigFile, suite_checks: list[CheckSpec], where: str, fills_files: bool = True
    ) -> None:
        """Without `fills_files`, a variable's file is left for the prompt to render."""
        self._fills_files = fills_files
        self._config_file, self._suite_checks, self._where = config_file, suite_checks, where
        self._builder = CheckBuilder(config_file)
        self._tags: dict[tuple[str, ...], list[str]] = {}  # cases with the same tags share one list
        # Checks that use no variable are the same for every case, so they are built once.
        self._constant_checks = None if is_template(repr(suite_checks)) else self._build_suite_checks({})

    def load(self, sources: list[Source], held_out: bool = False) -> list[Case]:
        """Returns the cases of these files, in order. Two cases with the same id are an error."""
        files = [(source, read_cases(self._config_file.revision, source)) for source in sources]
        ids = iter(case_ids([row.spec for _, rows in files for row in rows], held_out))
        cases: dict[str, Case] = {}
        for source, rows in files:
            defaults = DefaultChecks(self._config_file, self._builder, source, rows)
            for row, case_id in zip(rows, ids, strict=False):
                try:
                    case = self._build_case(case_id, row, source.path, defaults)
                except InputError as error:
                    raise InputError(f"{place_of(source.path, row.line, case_id)}: {error}") from None
                if (first := cases.setdefault(case.id, case)) is not case:
                    earlier = place_of(first.file, first.line, None)
                    derive = (
                        f" Or have them derived. {entry_with(source, {'id': None})}" if row.columns else ""
                    )
                    raise InputError(
                        f"{case.place}: this id is also used in {earlier}. Make each id unique.{derive}"
                    )
        return list(cases.values())

    def _build_suite_checks(self, variables: dict[str, Any]) -> list[Check]:
        path = self._config_file.path
        try:
            return [
                check for spec in self._suite_checks for check in self._builder.build(spec, path, variables)
            ]
        except InputError as error:
            raise InputError(f"{self._where}.checks: {error}") from None

    def _build_case(self, case_id: str, row: CaseRow, path: str, defaults: DefaultChecks) -> Case:
        spec = row.spec
        question = spec.input if isinstance(spec.input, list) else str(spec.input)
        if isinstance(question, list):
            check_messages(question, "input")
        values = spec.vars
        if files := file_references(values):
            known = {"input": question, **values} if self._fills_files else None
            values = values | self._config_file.variable_files.read(files, known)
        cells = {name: str(value) for name, value in values.items() if isinstance(value, Cell)}
        variables = {**row.columns, "input": question, **values}
        if row.input_column:
            variables.setdefault(row.input_column, question)
        if spec.expected is not None:
            variables["expected"] = spec.expected
        inherited = self._constant_checks
        if inherited is None:
            inherited = self._build_suite_checks(variables)
        checks = [
            *inherited,
            *_mentions(spec.must_mention, negated=False),
            *_mentions(spec.must_not_mention, negated=True),
            *(check for own in spec.checks for check in self._builder.build(own, path, variables)),
        ]
        if not checks:
            checks = defaults.for_answer(row)
        if row.calls:
            checks += defaults.for_calls(row)
        attached = attachments_of(self._config_file.revision).load(
            posixpath.dirname(path), as_list(spec.files)
        )
        tags = tuple(dict.fromkeys(map(str, as_list(spec.tags))))
        return Case(
            id=case_id,
            input=question,
            checks=checks.copy(),  # which has no room to grow
            vars=(values | cells) or NO_ENTRIES,
            var_files=files or NO_ENTRIES,
            cells=tuple(cells),
            files=attached or NO_ITEMS,
            turns=spec.turns or NO_ITEMS,
            tool_results=spec.tool_results or NO_ENTRIES,
            tags=self._tags.setdefault(tags, list(tags)),
            critical=spec.critical,
            expected=None if spec.expected is None else str(as_text(spec.expected)),
            file=path,
            line=row.line,
            inherited=len(inherited),
            input_column=row.input_column,
        )


def _mentions(phrases: Phrases, negated: bool) -> list[Contains]:
    return [_mention(tuple(map(as_text, as_list(choices))), negated) for choices in as_list(phrases)]


@lru_cache(maxsize=1024)
def _mention(choices: tuple[str, ...], negated: bool) -> Contains:
    """Returns the check that an answer has any of the phrases. Cases that want the same share one."""
    return Contains.for_each([list(choices)], ignore_case=True, negated=negated)[0]
