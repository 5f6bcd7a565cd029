"""What a change does to the evals themselves, in words for the reviewer."""

from collections.abc import Iterator, Sequence

from evalsieve.answer import as_text
from evalsieve.plan.baseline import valid_cases
from evalsieve.plan.matching import SuiteMatch, match_cases
from evalsieve.plan.snapshot import SavedCase, question_digest, scoring_digest
from evalsieve.project.cases import Case, judge_models, without_models
from evalsieve.project.project import Suite
from evalsieve.result.model import Edit

CasePairs = Sequence[tuple[Case | None, Case | None]]  # each case as head defines it, and as base did


def suite_edits(match: SuiteMatch, pairs: CasePairs) -> Iterator[Edit]:
    head, before = match.head, match.earlier or match.saved
    if match.removed or before is None:
        yield Edit("removed" if match.removed else "added", "suite", head.name)
        return
    if head.name != before.name:
        yield Edit("renamed", "suite", head.name, f"was {before.name}")
    if isinstance(before, Suite):
        yield from _config_edits(head, before)
    for new, old in pairs if isinstance(before, Suite) else match_cases(head.cases, before.cases):
        yield from case_edits(new, old)


def case_edits(new: Case | None, old: Case | SavedCase | None) -> Iterator[Edit]:
    if new and old and new != old:
        if new.id != old.id:
            yield Edit("renamed", "case", new.id, f"was {old.id}")
        if differences := [name for name, differs in _differences(new, old).items() if differs]:
            yield Edit("edited", "case", new.id, ", ".join(differences))
    elif new and not old:
        yield Edit("added", "case", new.id)
    elif old and not new:
        yield Edit("removed", "case", old.id)


def replaced_judges(match: SuiteMatch, pairs: CasePairs) -> dict[str, str]:
    """Each judge that this change brings in, with one that it takes out."""
    if match.saved:
        now, before = [m.model for m in judge_models(match.head.cases)], [j.model for j in match.saved.judges]
        arrived, left = (
            [name for name in now if name not in before],
            [name for name in before if name not in now],
        )
    else:  # other parameters make another judge too
        regraded = [(new, old) for new, old in pairs if new and old and new.checks != old.checks]
        new_ones, old_ones = (
            judge_models([new for new, _ in regraded]),
            judge_models([old for _, old in regraded]),
        )
        arrived, left = (
            [m.model for m in new_ones if m not in old_ones],
            [m.model for m in old_ones if m not in new_ones],
        )
    return dict.fromkeys(arrived, left[0]) if left else {}


def _differences(new: Case, old: Case | SavedCase) -> dict[str, bool]:
    if isinstance(old, SavedCase):
        return {"input": question_digest(new) != old.question, "checks": scoring_digest(new) != old.checks}
    return {
        "input": new.question != old.question,
        "checks": without_models(new.checks[new.inherited :]) != without_models(old.checks[old.inherited :]),
        "expected": new.expected != old.expected,
        "tags": set(new.tags) != set(old.tags),
        "now critical" if new.critical else "no longer critical": new.critical != old.critical,
    }


def _config_edits(new: Suite, old: Suite) -> Iterator[Edit]:
    if new.config.checks != old.config.checks:
        yield Edit("edited", "suite", new.name, "checks")
    for tag in sorted({tag for case in valid_cases(old) for tag in case.tags}.difference(new.tags)):
        yield Edit("removed", "slice", tag)
    for scope in (None, *sorted(old.config.slices.keys() | new.config.slices.keys())):
        now, before = new.thresholds(scope), old.thresholds(scope)
        in_force = now.stricter(before)
        for key in now.__struct_fields__:
            if getattr(in_force, key) != getattr(now, key):
                detail = f"{as_text(getattr(before, key))} to {as_text(getattr(now, key))}, from the next change on"
                yield Edit("loosened", "threshold", f"{scope} {key}" if scope else key, detail)
