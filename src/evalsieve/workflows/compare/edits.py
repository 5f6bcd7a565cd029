"""What a change does to the evals themselves, in words for the reviewer."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evalsieve.answer import as_text
from evalsieve.checks.base import Check
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.result.model import Edit


def apart_from_judge(checks: Sequence[Check]) -> list[Check]:
    return [replace(check, model=None) if check.model else check for check in checks]


def case_edits(new: Case | None, old: Case | None) -> Iterator[Edit]:
    if new is None or old is None:
        case = new or old
        assert case
        yield Edit("added" if new else "removed", "case", case.id)
        return
    if new.id != old.id:
        yield Edit("renamed", "case", new.id, f"was {old.id}")
    own_new, own_old = new.checks[new.inherited :], old.checks[old.inherited :]
    differences = {
        "input": new.question != old.question,
        "checks": own_new != own_old and apart_from_judge(own_new) != apart_from_judge(own_old),
        "expected": new.expected != old.expected,
        "tags": set(new.tags) != set(old.tags),
        "now critical" if new.critical else "no longer critical": new.critical != old.critical,
    }
    if any(differences.values()):
        yield Edit(
            "edited", "case", new.id, ", ".join(name for name, differs in differences.items() if differs)
        )


def suite_edits(new: Suite, old: Suite, old_tags: set[str]) -> Iterator[Edit]:
    if new.name != old.name:
        yield Edit("renamed", "suite", new.name, f"was {old.name}")
    if new.config.checks != old.config.checks:
        yield Edit("edited", "suite", new.name, "checks")
    for tag in sorted(old_tags.difference(new.tags)):
        yield Edit("removed", "slice", tag)
    for scope in (None, *sorted(old.config.slices.keys() | new.config.slices.keys())):
        now, before = new.thresholds(scope), old.thresholds(scope)
        kept = now.stricter(before)
        for key in now.__struct_fields__:
            if getattr(kept, key) != getattr(now, key):
                was, will_be = (as_text(getattr(allowance, key)) for allowance in (before, now))
                detail = f"{was} to {will_be}, from the next change on"
                yield Edit("loosened", "threshold", f"{scope} {key}" if scope else key, detail)
