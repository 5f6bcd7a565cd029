"""The text around the slice table: notes and errors."""

from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.report import figures
from evalsieve.report.breaches import describe_breach, describe_breach_with_limit, list_breaches
from evalsieve.report.formatter import Formatter, listed, sentence
from evalsieve.report.generate_command import generate_command
from evalsieve.report.headline import caveats
from evalsieve.report.history import describe_drop
from evalsieve.report.means import with_mean_rows
from evalsieve.report.sanitize import one_line
from evalsieve.report.slices import Row
from evalsieve.result.model import Accepted, Edit, JudgeInfo, Result, SuiteResult, UncheckedConfig

_MAX_EDITS = 6
_MAX_UNTESTED = 5
_UNTESTED_WIDTH = 120
_EDIT_ORDER = ["loosened", "removed", "edited", "renamed", "added"]


class Note(NamedTuple):
    """One thing that the reader should know, shown as "topic: text"."""

    topic: str
    text: str


class RunError(NamedTuple):
    """An error of one suite, or of the whole run if `suite` is None. Both fields are untrusted text."""

    suite: str | None
    message: str


def run_errors(result: Result) -> list[RunError]:
    found = [RunError(None, message) for message in result.errors]
    for suite in result.suites:
        if suite.error or suite.status in ("error", "unchecked"):
            found.append(RunError(suite.name, suite.error or "No verdict was reached."))
    return found


def notes(result: Result, table: list[Row], fmt: Formatter) -> list[Note]:
    """Returns the notes, most important first, without repeating the headline or the table."""
    found = list_breaches(table, accepted=False)
    if (
        result.verdict == "fail"
        and found
        and describe_breach_with_limit(*found[0], fmt) == describe_breach(*found[0], fmt)
    ):
        found = found[1:]
    return [
        *(
            Note("Blocks", sentence(describe_breach_with_limit(row, breach, fmt)))
            for row, breach in found
            if breach.kind not in ("drop", "floor") or breach.old_form
        ),
        *(_unchecked(config, fmt) for config in result.unchecked_configs),
        *(
            Note("Taken on trust", f"{fmt.names(names)} {fmt.prose(caveat.text)}. {fmt.prose(caveat.advice)}")
            for caveat, names in caveats(result).items()
        ),
        *(_accepted(entry, fmt) for entry in result.accepted),
        *(remark for suite in result.suites for remark in _about_suite(suite, fmt)),
        *(remark for row in table for remark in _about_slice(row, fmt)),
        *_unfinished(table, fmt),
        *_untested(result, fmt),
        *_about_run(result, fmt),
    ]


def _unchecked(config: UncheckedConfig, fmt: Formatter) -> Note:
    run = f"Unless another job checks it, run {fmt.command(config.command)} from the repository's root."
    return Note("Not checked", f"This change may also reach {fmt.name(config.path)}. {run}")


def _unfinished(table: list[Row], fmt: Formatter) -> Iterator[Note]:
    if names := [row.name for row in table if row.slice.unfinished and row.state != "fail"]:
        text = f"The run was already blocked, so it stopped sampling {fmt.names(names)}. Nothing is ruled out there."
        yield Note("Unfinished", text)


def _untested(result: Result, fmt: Formatter) -> Iterator[Note]:
    if found := result.untested:
        shown = [
            f"{fmt.name(f'{each.path}:{each.line}')} “{fmt.prose(one_line(each.text, _UNTESTED_WIDTH))}”"
            for each in found[:_MAX_UNTESTED]
        ]
        adds = f"This change adds {figures.count(len(found), 'instruction')} that no case is seen to test"
        own = [each for each in found if each.suite == found[0].suite]
        command = fmt.command(generate_command(found[0].suite, [(each.path, each.line) for each in own]))
        yield Note("Untested", f"{adds}: {listed(shown, len(found))}. To draft cases: {command}")


def _accepted(entry: Accepted, fmt: Formatter) -> Note:
    narrowed = (("slice", entry.slice), ("case", entry.case), ("metric", entry.metric))
    scope = [fmt.name(entry.suite), *(f"{kind} {fmt.name(name)}" for kind, name in narrowed if name)]
    unchecked = ", even if it cannot run" if entry.unchecked else ""
    unchecked += ", even if base cannot run" if entry.uncompared else ""
    return Note("Accepted", f"{', '.join(scope)}{unchecked}: “{fmt.prose(entry.reason)}”")


def _about_slice(row: Row, fmt: Formatter) -> Iterator[Note]:
    slice_ = row.slice
    means = [mean for mean in with_mean_rows([row]) if mean.metric and mean.state == "close"]
    for mean in means:
        moved = f"between {mean.amount(mean.slice.low)} and {mean.amount(mean.slice.high)}"
        yield Note("Too close to call", f"{mean.label(fmt)} probably moved {moved}, so it passes.")
    if row.state == "close" and not (means and slice_.only_means_close):
        known = slice_.low is not None and slice_.high is not None
        moved = f"between {figures.points(slice_.low)} and {figures.points(slice_.high)} points"
        what = f"probably moved {moved}" if known else "may have got worse"
        yield Note("Too close to call", f"{fmt.name(row.name)} {what}, so it passes.")
    if slice_.below_floor and slice_.status == "pass" and row.kind != "holdout":
        floor = figures.percent(slice_.floor, 1)
        text = f"{fmt.name(row.name)} is under {floor}, but so is base, and this change is no worse."
        yield Note("Below its floor", text)


def _about_suite(suite: SuiteResult, fmt: Formatter) -> Iterator[Note]:
    name = fmt.name(suite.name)
    if suite.not_compared:
        why = sentence(fmt.prose(suite.not_compared))
        yield Note("Not compared", f"{name}: {why} It is gated on its floor and critical cases alone.")
    alone = (case for case in suite.cases if not case.base)
    if ids := [c.id for c in alone if any(check.is_unscored for s in c.head.records for check in s.checks)]:
        text = (
            f"{fmt.name('pairwise')} needs base's answer, so it says nothing of {fmt.names(ids)} in {name}."
        )
        yield Note("Not graded", text)
    for metric in suite.uncompared_means:
        pieces = (piece.metrics.get(metric) for piece in (suite.overall, *suite.slices) if piece)
        gated = (
            "Head's mean is held to its floor" if any(m and m.floor for m in pieces) else "It has no floor"
        )
        text = f"{fmt.name(metric)} in {name}: base has no score for most of its cases. {gated}."
        yield Note("Not compared", text)
    if suite.removed:
        yield Note("Suite removed", f"This change removes {name}, so it is gated as base defined it.")
    if old := [case.id for case in suite.cases if case.old_form and case.status == "regressed"]:
        text = f"This change edits or removes {fmt.names(old)} in {name}, and fails what base tested there."
        advice = f" If that is intended, add an {fmt.name('accept')} entry with the reason."
        yield Note("Weakened tests", text + (advice if suite.status == "fail" else ""))
    if since := suite.since_release:
        then, now = figures.percent(since.then), figures.percent(since.now)
        drift = any(case.status == "drifted" for case in suite.cases)
        hidden = " The table leaves out the provider's drift: its base is the release as it runs today."
        means = "".join(
            f" Mean {fmt.name(m)}: {figures.scores(s.then, s.now)}." for m, s in since.means.items()
        )
        text = f"{name} passed {then} then, and {now} now.{means}"
        yield Note("Since the release", text + (hidden if drift else ""))
    if suite.overfitting:
        yield Note("Possible overfitting", f"{name} rose on its own cases while its held-out set fell.")
    if drifted := [case.id for case in suite.cases if case.status == "drifted"]:
        fail = "now fails" if len(drifted) == 1 else "now fail"
        text = f"In {name}, {fmt.names(drifted)} {fail} on base too, so this change is not blamed."
        yield Note("Drifted", text)
    yield from _case_notes(suite, fmt)
    yield from (_judge_change(name, judge, fmt) for judge in suite.judges if judge.previous)
    if suite.edits:
        edits = sorted(suite.edits, key=lambda edit: _EDIT_ORDER.index(edit.kind))
        shown = listed([_edit(edit, fmt) for edit in edits[:_MAX_EDITS]], len(edits))
        yield Note("Evals changed", sentence(f"In {name}: {shown}"))


def all_edits(result: Result, fmt: Formatter) -> list[str]:
    """Lists every edit to the evals, or nothing if the notes already name them all."""
    if all(len(suite.edits) <= _MAX_EDITS for suite in result.suites):
        return []
    return [f"{fmt.name(suite.name)}: {_edit(edit, fmt)}" for suite in result.suites for edit in suite.edits]


def _edit(edit: Edit, fmt: Formatter) -> str:
    detail = f" ({fmt.prose(edit.detail)})" if edit.detail else ""
    return f"{edit.kind} {edit.subject} {fmt.name(edit.name)}{detail}"


def _case_notes(suite: SuiteResult, fmt: Formatter) -> Iterator[Note]:
    """Yields one note for each group of cases that errored, or were not compared, for the same reason."""
    by_note: dict[tuple[str, str], list[str]] = {}
    for case in suite.cases:
        if case.note or case.status == "error":
            compared = "Partly compared" if case.base else "Not compared"
            topic = "Could not run" if case.status == "error" else compared
            by_note.setdefault((topic, case.note or "no answer"), []).append(case.id)
    for (topic, note), ids in by_note.items():
        yield Note(topic, f"{fmt.names(ids)} in {fmt.name(suite.name)}: {sentence(fmt.prose(note))}")


def _judge_change(suite: str, judge: JudgeInfo, fmt: Formatter) -> Note:
    new, old = fmt.name(judge.model), fmt.name(judge.previous or "")
    text = f"In {suite}, {new} replaces {old} and grades both sides."
    if judge.effect is not None:
        text += (
            f" The new judge alone moves base by {figures.points(judge.effect)} points, which is not counted."
        )
    return Note("Judge changed", text)


def _about_run(result: Result, fmt: Formatter) -> Iterator[Note]:
    if result.against:
        yield Note("Snapshot", f"Base is the snapshot {fmt.name(result.against)}.")
    if (history := result.history) and result.is_complete:
        for suite in history.suites:
            latest = (drop for drop in suite.drops if drop.run == len(history.runs) - 1)
            yield from (Note("Since the last run", describe_drop(history, suite, d, fmt)) for d in latest)
    if result.tier == "fast":
        yield Note("Fast tier", f"{fmt.name('--tier fast')} skipped every judge check.")
    if result.fresh:
        yield Note(
            "Fresh samples", f"{fmt.name('--fresh')} drew anew, so an earlier run's verdict may differ."
        )
    yield from (Note("Note", fmt.prose(note)) for note in result.notes)
