"""Matches each label with the case and the judge check that it is about, as those stand now."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.checks.base import Check
from evalsieve.checks.judge import judge_messages, own_context
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.labels.attached import labelled_files
from evalsieve.labels.file import Label, PlacedLabel
from evalsieve.project.cases import Case, question_key
from evalsieve.project.checks import CheckBuilder
from evalsieve.project.config import CheckSpec
from evalsieve.project.project import Project
from evalsieve.spelling import suggest


class JudgeItem(Struct, frozen=True):
    """One answer to be judged by one check, with its label if it has one."""

    suite: str
    case: Case
    check: Check
    answer: Answer
    label: str = ""
    reworded: bool = False  # the criteria have changed since it was labelled
    note: str = ""

    @property
    def key(self) -> bytes:
        """Equal for items that put the same question to a judge."""
        return digest(judge_messages(self.check, self.case, self.answer), self.check.negated)

    def as_label(self, label: str) -> Label:
        case, check = self.case, self.check
        return Label(
            label=label, suite=self.suite, case=case.id, note=self.note,
            criteria=check.value, negated=check.negated, metric=check.metric,
            context=own_context(check, self.answer),
            answer=self.answer.text, tool_calls=self.answer.tool_calls or [],
            input=case.input, files=list(case.files), turns=case.turns, vars=case.vars, expected=case.expected,
        )  # fmt: skip


def judge_checks(case: Case) -> list[Check]:
    return [check for check in case.checks if check.is_judge and not check.compares]


class LabelMatcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._cases: dict[str, list[tuple[str, Case]]] = defaultdict(list)
        self._by_criteria: dict[tuple[str, bool], Check] = {}
        self._held_out: set[object] = set()
        self._files = {f.digest: f for s in project.suites.values() for case in s.cases for f in case.files}
        for name, suite in project.suites.items():
            for case in suite.cases:
                for check in judge_checks(case):
                    self._by_criteria.setdefault((check.value, check.negated), check)
                if judge_checks(case):
                    self._cases[case.id].append((name, case))
            for case in suite.holdout:
                self._held_out |= {(name, case.id), ("", case.id), question_key(case)}

    def items(self, labels: Iterable[PlacedLabel]) -> list[JudgeItem]:
        """The labels' items, without held-out cases. Of two labels for the same item, the later counts."""
        found = [item for place, label in labels if (item := self.item(place, label))]
        found.sort(key=lambda item: not item.reworded)  # but today's wording wins over an older one
        return list({item.key: item for item in found}.values())

    def item(self, place: str, label: Label) -> JudgeItem | None:
        """One label's item; None for a held-out case. `place` says where the label is, for errors."""
        try:
            return self._item(label)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def _item(self, label: Label) -> JudgeItem | None:
        found = [(name, case) for name, case in self._cases.get(label.case, []) if label.suite in ("", name)]
        if len(found) > 1:
            raise InputError(
                f"`{label.case}` is in {' and '.join(name for name, _ in found)}. Add its `suite`."
            )
        suite, current = found[0] if found else (label.suite, None)
        if not current and (label.suite, label.case) in self._held_out:
            return None
        case = self._question(label, current)
        if not current and question_key(case) in self._held_out:
            return None
        check = replace(self._check(label, current), field=None)  # the label's answer is that field's text
        if label.context or not current:
            check = replace(check, context=label.context)
        check.validate(case)
        check.validate_without_fields(case)  # the label holds all that the judge saw
        answer = Answer(label.answer, tool_calls=label.tool_calls)
        return JudgeItem(
            suite, case, check, answer, label.label, label.criteria not in ("", check.value), label.note
        )

    def _question(self, label: Label, current: Case | None) -> Case:
        """The case that was asked. A spreadsheet may repeat a case's input without the rest of it."""
        files = labelled_files(self._project.revision, label.files, self._files)
        if current and label.input in (None, current.input):
            return replace(
                current,
                files=files or current.files,
                vars=label.vars or current.vars,
                turns=label.turns or current.turns,
                expected=label.expected or current.expected,
            )
        if label.input is None and not (label.vars or files):  # an empty input is read as none
            raise InputError(
                f"no case `{label.case}` has a `judge` check. {suggest(label.case, self._cases)}"
                if label.case
                else "a label needs a `case`, or else an `input` and `criteria`. Add that."
            )
        return Case(
            label.case,
            label.input or "",
            files=files,
            vars=label.vars,
            turns=label.turns,
            expected=label.expected,
        )

    def _check(self, label: Label, current: Case | None) -> Check:
        """The check to judge by. A label follows a reworded rubric, so the new wording can be measured too."""
        own = judge_checks(current) if current else []
        if not current and not label.criteria:
            own = list(self._by_criteria.values())
        if same := [check for check in own if check.value == label.criteria]:
            return min(same, key=lambda check: check.negated != label.negated)
        alike = [c for c in own if not label.criteria or c.negated == label.negated]
        alike = [check for check in alike if label.metric in (None, check.metric_name)]
        known = self._by_criteria.get((label.criteria, label.negated))
        if len(alike) == 1 and not known:
            return alike[0]
        if not label.criteria:
            raise InputError("it is not clear which `judge` check this label is for. Add its `criteria`.")
        if known:
            return known
        (check,) = CheckBuilder(self._project).build(CheckSpec(judge="-"), self._project.path, {})
        return replace(check, value=label.criteria, negated=label.negated)
