"""`accept` entries. Only those that a change adds count, so each one expires when it is merged."""

from collections.abc import Sequence

from evalsieve.answer import REFUSALS
from evalsieve.errors import InputError
from evalsieve.plan.baseline import Baseline
from evalsieve.plan.matching import SuiteMatch
from evalsieve.plan.valid_cases import valid_cases
from evalsieve.project.cases import Case
from evalsieve.project.config import Accept
from evalsieve.project.project import Project
from evalsieve.result.model import Accepted
from evalsieve.spelling import suggest
from evalsieve.verdict.rules import Waiver


def added_accepts(head: Project, baseline: Baseline, matches: Sequence[SuiteMatch]) -> list[Accepted]:
    renamed = {match.earlier.name: match.head.name for match in matches if match.earlier}

    def as_accepted(entry: Accept) -> Accepted:
        suite = entry.suite if entry.suite in head.suites else renamed.get(entry.suite, entry.suite)
        piece, case = (None if name is None else str(name) for name in (entry.slice, entry.case))
        return Accepted(suite, entry.reason, piece, case, entry.metric, entry.unchecked, entry.uncompared)

    before = baseline.snapshot or (baseline.project.config if baseline.project else None)
    written, expired = (
        [as_accepted(e) for e in side.accept] if side else [] for side in (head.config, before)
    )
    # An entry that was edited but keeps its reason, as after a rename, is still the old entry.
    old_reasons = {entry.reason for entry in expired if entry not in written}
    added = [entry for entry in written if entry not in expired and entry.reason not in old_reasons]
    if baseline.snapshot:
        # These were for an outage or a broken base, and excuse nothing that can be measured now.
        return [e for e in added if not (e.unchecked or e.uncompared) and e.suite in head.suites]
    if baseline.error and baseline.revision:  # base's config cannot be parsed, but it can be searched
        text = b" ".join((baseline.revision.read(head.path) or b"").split())
        added = [entry for entry in added if b" ".join(entry.reason.encode().split()) not in text]
    for entry in added:
        _validate(entry, {match.head.name: match for match in matches}, head.path)
    return added


def waiver_for(entries: Sequence[Accepted], *versions: Case | None) -> Waiver:
    """What a suite's entries let through for a case, in any of its versions."""
    metrics = {
        entry.metric
        for entry in entries
        if not entry.uncompared
        for case in versions
        if case and entry.case in (None, case.id) and (entry.slice is None or entry.slice in case.tags)
    }
    return Waiver(None in metrics, frozenset(filter(None, metrics)))


def _validate(entry: Accepted, matches: dict[str, SuiteMatch], path: str) -> None:
    def require(kind: str, name: str | None, known: Sequence[str]) -> None:
        if name is not None and name not in known:
            advice = suggest(name, dict.fromkeys(known))
            raise InputError(f"{path}, at accept: there is no {kind} `{name}`. {advice}")

    require("suite", entry.suite, list(matches))
    match = matches[entry.suite]
    cases = valid_cases(match.earlier) + ([] if match.removed else match.head.cases)
    metrics = [name for case in cases for name in sorted(case.metrics)]
    require("slice", entry.slice, [tag for case in cases for tag in case.tags])
    require("case", entry.case, [case.id for case in cases])
    require("metric", entry.metric, ["cost", "latency", REFUSALS, *metrics])
    if (entry.unchecked or entry.uncompared) and (entry.slice or entry.case or entry.metric):
        key = "unchecked" if entry.unchecked else "uncompared"
        raise InputError(
            f"{path}, at accept: `{key}` is for a whole suite. Remove `slice`, `case` and `metric`."
        )
