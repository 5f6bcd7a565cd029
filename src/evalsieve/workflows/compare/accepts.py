"""`accept` entries. Only those that a change adds count, so each expires when it is merged."""

from collections.abc import Sequence

from evalsieve.errors import InputError
from evalsieve.project.cases import Case
from evalsieve.project.config import REFUSALS, Accept
from evalsieve.result.model import Accepted
from evalsieve.spelling import suggest
from evalsieve.workflows.compare.matching import Pairing, earlier_cases
from evalsieve.workflows.revisions import Revisions


def added_entries(revisions: Revisions, pairings: Sequence[Pairing]) -> list[Accepted]:
    renamed = {pairing.earlier.name: pairing.head.name for pairing in pairings if pairing.earlier}

    def current(entry: Accept) -> Accepted:
        suite = entry.suite if entry.suite in revisions.head.suites else renamed.get(entry.suite, entry.suite)
        return as_accepted(entry, suite)

    written = [current(entry) for entry in revisions.head.config.accept]
    expired = [current(entry) for entry in revisions.base.config.accept] if revisions.base else []
    unreadable = _words(revisions.base_revision.read(revisions.head.path)) if revisions.base_error else b""
    entries = [e for e in new_entries(written, expired) if _words(e.reason.encode()) not in unreadable]
    for entry in entries:
        _validate(entry, {pairing.head.name: pairing for pairing in pairings}, revisions.head.path)
    return entries


def new_entries(written: Sequence[Accepted], expired: Sequence[Accepted]) -> list[Accepted]:
    """An entry that only follows a rename is still the old entry."""
    reworked = {entry.reason for entry in expired if entry not in written}
    return [entry for entry in written if entry not in expired and entry.reason not in reworked]


def _words(text: bytes | None) -> bytes:
    return b" ".join((text or b"").split())


def as_accepted(entry: Accept, suite: str) -> Accepted:
    piece, case = (None if name is None else str(name) for name in (entry.slice, entry.case))
    return Accepted(suite, entry.reason, piece, case, entry.metric, entry.unchecked)


def _validate(entry: Accepted, pairings: dict[str, Pairing], path: str) -> None:
    def require(kind: str, name: str | None, known: Sequence[str]) -> None:
        if name is not None and name not in known:
            raise InputError(
                f"{path}, at accept: there is no {kind} `{name}`. {suggest(name, dict.fromkeys(known))}"
            )

    require("suite", entry.suite, list(pairings))
    pairing = pairings[entry.suite]
    cases = earlier_cases(pairing.earlier) + ([] if pairing.removed else pairing.head.cases)
    metrics = [check.metric for case in cases for check in case.checks if check.metric]
    require("slice", entry.slice, [tag for case in cases for tag in case.tags])
    require("case", entry.case, [case.id for case in cases])
    require("metric", entry.metric, ["cost", "latency", REFUSALS, *metrics])
    if entry.unchecked and (entry.slice or entry.case or entry.metric):
        raise InputError(
            f"{path}, at accept: `unchecked` is for a whole suite. Remove `slice`, `case` and `metric`."
        )


class Accepts:
    """One suite's entries."""

    def __init__(self, entries: Sequence[Accepted]) -> None:
        self._entries = entries
        self.unchecked = any(entry.unchecked for entry in entries)
        self.everything = any(not (entry.slice or entry.case or entry.metric) for entry in entries)

    def metrics_of(self, *forms: Case | None) -> set[str | None]:
        """What is accepted for a case, in any of its forms. None stands for everything."""
        return {
            entry.metric
            for entry in self._entries
            for case in forms
            if case and entry.case in (None, case.id) and (entry.slice is None or entry.slice in case.tags)
        }
