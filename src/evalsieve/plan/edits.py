"""What a change does to the evals themselves, in words for the reviewer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from evalsieve.answer import as_text
from evalsieve.attachment import key_parts
from evalsieve.plan.matching import SuiteMatch, match_cases
from evalsieve.plan.snapshot import SavedCase, question_digest, scoring_digest
from evalsieve.plan.valid_cases import valid_cases
from evalsieve.project.cases import Case, judge_models, without_models
from evalsieve.project.config import ThresholdsConfig
from evalsieve.project.project import Suite
from evalsieve.project.thresholds import Thresholds
from evalsieve.result.model import Edit
from evalsieve.stats.model import default_resolution
from evalsieve.verdict.evidence import SuiteInfo


def suite_info(match: SuiteMatch, edited_check_code: Sequence[str] = ()) -> SuiteInfo:
    """What the result says about a suite whether or not it runs."""
    name, cases, judges = match.head.name, match.new_cases or match.old_cases, _replaced_judges(match)
    edits = list(_suite_edits(match))
    edits += [Edit("edited", "suite", name, f"the code of the check {code}") for code in edited_check_code]
    if judges and not match.saved:
        edits.append(Edit("edited", "judge", min(judges), f"was {judges[min(judges)]}"))
    return SuiteInfo(
        name=name,
        size=len(cases),
        tag_sizes=dict(Counter(tag for case in cases for tag in case.tags)),
        edits=edits,
        removed=match.removed,
        is_partial=bool(match.choice),
        may_go_unchecked=any(entry.unchecked for entry in match.accepted),
        may_go_uncompared=match.is_new or any(e.uncompared or e.covers_suite for e in match.accepted),
        replaced_judges=judges,
        runs_code=not (match.head.config.prompt or match.head.config.http),
        base_commit=match.base.project.revision.commit or "",
    )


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


def _suite_edits(match: SuiteMatch) -> Iterator[Edit]:
    head, before = match.head, match.earlier or match.saved
    if match.removed or before is None:
        if match.removed or match.is_new:  # which is unknown if base's config is not valid
            yield Edit("removed" if match.removed else "added", "suite", head.name)
        return
    if head.name != before.name:
        yield Edit("renamed", "suite", head.name, f"was {before.name}")
    if match.earlier:
        yield from _config_edits(head, match.earlier)
    for new, old in match_cases(head.cases, match.saved.cases) if match.saved else match.pairs:
        yield from case_edits(new, old)


def _replaced_judges(match: SuiteMatch) -> dict[str, str]:
    """Each judge that this change brings in, with one that it takes out. Other parameters make another judge."""
    regraded = [(new, old) for new, old in match.pairs if new and old and new.checks != old.checks]
    now, before = judge_models(new for new, _ in regraded), judge_models(old for _, old in regraded)
    arrived, left = [m.model for m in now if m not in before], [m.model for m in before if m not in now]
    if match.saved:  # it knows its judges by name alone
        names, saved = {m.model for m in judge_models(match.new_cases)}, {j.model for j in match.saved.judges}
        arrived, left = sorted(names - saved), sorted(saved - names)
    return dict.fromkeys(arrived, left[0]) if left else {}


def _differences(new: Case, old: Case | SavedCase) -> dict[str, bool]:
    if isinstance(old, SavedCase):
        return {"input": question_digest(new) != old.question, "checks": scoring_digest(new) != old.checks}
    return {
        "input": replace(new, files=old.files).question != old.question,
        "files": key_parts(new.files) != key_parts(old.files),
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
        size = sum(scope is None or scope in case.tags for case in new.cases)
        was, will_be = (t.resolution or default_resolution(t.max_drop, size) for t in (before, now))
        coarser = now.resolution != before.resolution and will_be > was
        in_force = replace(in_force, resolution=before.resolution if coarser else now.resolution)
        for key in ThresholdsConfig.__struct_fields__:
            if getattr(in_force, key) != getattr(now, key):
                detail = f"{as_text(getattr(before, key))} to {as_text(getattr(now, key))}, from the next change on"
                yield Edit("loosened", "threshold", f"{scope} {key}" if scope else key, detail)
        for name, looser in _loosened_means(now, before):
            detail = f"{looser}, from the next change on"
            yield Edit("loosened", "threshold", f"{scope} {name}" if scope else name, detail)


def _loosened_means(now: Thresholds, before: Thresholds) -> Iterator[tuple[str, str]]:
    """The default limits of means that the change raises, and the floors that it lowers."""
    for name, limit in before.means.items():
        if name not in before.metrics and name not in now.by_size and now.means.get(name, 0) > limit:
            yield f"{name} max_drop", f"{limit:g} to {as_text(now.means[name])}"
    for name, floor in before.min_means.items():
        if now.min_means.get(name, 0) < floor:
            yield f"{name} min_mean", f"{floor:g} to {as_text(now.min_means.get(name))}"
