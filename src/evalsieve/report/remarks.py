"""What a reader must know beside the slice table, as sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from evalsieve.report import figures
from evalsieve.report.history import drop_in_words
from evalsieve.report.slices import Row, breach_in_full, breaches, what_broke
from evalsieve.report.words import Voice, listed, sentence
from evalsieve.result.model import Accepted, Edit, JudgeInfo, Result, SuiteResult

_EDITS_NAMED = 6
_EDIT_ORDER = ["loosened", "removed", "edited", "renamed", "added"]


class Remark(NamedTuple):
    topic: str
    text: str


class Problem(NamedTuple):
    """Something that could not run. Both texts are untrusted."""

    suite: str | None
    message: str


def problems(result: Result) -> list[Problem]:
    found = [Problem(None, message) for message in result.errors]
    for suite in result.suites:
        if suite.error or suite.status in ("error", "unchecked"):
            found.append(Problem(suite.name, suite.error or "No verdict was reached."))
    return found


def remarks(result: Result, table: list[Row], voice: Voice) -> list[Remark]:
    """The most important first. What the table or the headline says by itself is left to it."""
    found = breaches(table, accepted=False)
    if (
        result.verdict == "fail"
        and found
        and breach_in_full(*found[0], voice) == what_broke(*found[0], voice)
    ):
        found = found[1:]
    return [
        *(
            Remark("Blocks", sentence(breach_in_full(row, breach, voice)))
            for row, breach in found
            if breach.kind not in ("drop", "floor") or breach.old_form
        ),
        *(_accepted(entry, voice) for entry in result.accepted),
        *(remark for suite in result.suites for remark in _about_suite(suite, voice)),
        *(remark for row in table for remark in _about_slice(row, voice)),
        *_about_run(result, voice),
    ]


def _accepted(entry: Accepted, voice: Voice) -> Remark:
    narrowed = (("slice", entry.slice), ("case", entry.case), ("metric", entry.metric))
    scope = [voice.name(entry.suite), *(f"{kind} {voice.name(name)}" for kind, name in narrowed if name)]
    unchecked = ", even if it cannot run" if entry.unchecked else ""
    return Remark("Accepted", f"{', '.join(scope)}{unchecked}: “{voice.prose(entry.reason)}”")


def _about_slice(row: Row, voice: Voice) -> Iterator[Remark]:
    part = row.slice
    if row.state == "close":
        known = part.low is not None and part.high is not None
        moved = f"between {figures.points(part.low)} and {figures.points(part.high)} points"
        what = f"probably moved {moved}" if known else "may have got worse"
        yield Remark("Too close to call", f"{voice.name(row.name)} {what}, so it passes.")
    if part.below_floor and part.status == "pass" and row.kind != "holdout":
        floor = figures.percent(part.floor, 1)
        text = f"{voice.name(row.name)} is under {floor}, but so is base, and this change is no worse."
        yield Remark("Below its floor", text)


def _about_suite(suite: SuiteResult, voice: Voice) -> Iterator[Remark]:
    name = voice.name(suite.name)
    if suite.not_compared:
        why = sentence(voice.prose(suite.not_compared))
        yield Remark("Not compared", f"{name}: {why} It is gated on its floor and critical cases alone.")
    if suite.removed:
        yield Remark("Suite removed", f"This change removes {name}, so it is gated as base defined it.")
    if old := [case.id for case in suite.cases if case.old_form and case.status == "regressed"]:
        text = f"This change edits or removes {voice.names(old)} in {name}, and fails what base tested there."
        advice = f" If that is intended, add an {voice.name('accept')} entry with the reason."
        yield Remark("Weakened tests", text + (advice if suite.status == "fail" else ""))
    if since := suite.since_release:
        then, now = figures.percent(since.then), figures.percent(since.now)
        drift = any(case.status == "drifted" for case in suite.cases)
        hidden = " The table leaves out the provider's drift: its base is the release as it runs today."
        yield Remark(
            "Since the release", f"{name} passed {then} then, and {now} now.{hidden if drift else ''}"
        )
    if suite.overfitting:
        yield Remark("Possible overfitting", f"{name} rose on its own cases while its held-out set fell.")
    if drifted := [case.id for case in suite.cases if case.status == "drifted"]:
        fail = "now fails" if len(drifted) == 1 else "now fail"
        text = f"In {name}, {voice.names(drifted)} {fail} on base too, so this change is not blamed."
        yield Remark("Drifted", text)
    yield from _case_notes(suite, voice)
    yield from (_judge_change(name, judge, voice) for judge in suite.judges if judge.previous)
    if suite.edits:
        edits = sorted(suite.edits, key=lambda edit: _EDIT_ORDER.index(edit.kind))
        shown = listed([_edit(edit, voice) for edit in edits[:_EDITS_NAMED]], len(edits))
        yield Remark("Evals changed", sentence(f"In {name}: {shown}"))


def every_edit(result: Result, voice: Voice) -> list[str]:
    """Empty where the remarks name them all."""
    if all(len(suite.edits) <= _EDITS_NAMED for suite in result.suites):
        return []
    return [
        f"{voice.name(suite.name)}: {_edit(edit, voice)}" for suite in result.suites for edit in suite.edits
    ]


def _edit(edit: Edit, voice: Voice) -> str:
    detail = f" ({voice.prose(edit.detail)})" if edit.detail else ""
    return f"{edit.kind} {edit.subject} {voice.name(edit.name)}{detail}"


def _case_notes(suite: SuiteResult, voice: Voice) -> Iterator[Remark]:
    by_note: dict[tuple[bool, str], list[str]] = {}
    for case in suite.cases:
        if case.note or case.status == "error":
            by_note.setdefault((case.status == "error", case.note or "no answer"), []).append(case.id)
    for (failed, note), ids in by_note.items():
        text = f"{voice.names(ids)} in {voice.name(suite.name)}: {sentence(voice.prose(note))}"
        yield Remark("Could not run" if failed else "Not compared", text)


def _judge_change(suite: str, judge: JudgeInfo, voice: Voice) -> Remark:
    new, old = voice.name(judge.model), voice.name(judge.previous or "")
    text = f"In {suite}, {new} replaces {old} and grades both sides."
    if judge.effect is not None:
        text += (
            f" The new judge alone moves base by {figures.points(judge.effect)} points, which is not counted."
        )
    return Remark("Judge changed", text)


def _about_run(result: Result, voice: Voice) -> Iterator[Remark]:
    if result.against:
        yield Remark("Snapshot", f"Base is the snapshot {voice.name(result.against)}.")
    if (history := result.history) and result.verdict != "error":
        for suite in history.suites:
            latest = (drop for drop in suite.drops if drop.run == len(history.runs) - 1)
            yield from (Remark("Since the last run", drop_in_words(history, suite, d, voice)) for d in latest)
    if result.tier == "fast":
        yield Remark("Fast tier", f"{voice.name('--tier fast')} skipped every judge check.")
    if result.fresh:
        yield Remark(
            "Fresh samples", f"{voice.name('--fresh')} drew anew, so an earlier run's verdict may differ."
        )
    yield from (Remark("Note", voice.prose(note)) for note in result.notes)


def footer(result: Result, voice: Voice) -> str:
    """What the run used, and what it was measured with."""
    calls = figures.count(result.calls.made, "call")
    calls += f" ({result.calls.judge:,} to the judge)" if result.calls.judge else ""
    calls += f", {result.calls.reused:,} reused" if result.calls.reused else ""
    ran = result.calls.made or result.calls.reused or result.verdict != "error"
    parts = [calls, *_spend(result), figures.duration(result.seconds)] if ran else []
    judges = {_judge(judge, voice): None for suite in result.suites for judge in suite.judges}
    parts += list(judges)[:3]
    if result.project != "evalsieve.yaml" and result.project:
        parts.append(voice.name(result.project))
    if result.base:
        parts.append(f"base {voice.name(result.base[:7])}")
    return " · ".join(parts)


def _spend(result: Result) -> Iterator[str]:
    spend = result.spend
    if not result.calls.made:
        return
    target = "cost unknown" if spend.target is None else figures.money(spend.target)
    if spend.judge is None:
        yield f"{target}, judge cost unknown"
    else:
        yield f"{target}, judge {figures.money(spend.judge)}" if spend.judge or result.calls.judge else target
    if None in (spend.target, spend.judge) and spend.tokens:
        yield figures.count(spend.tokens, "token")


def _judge(judge: JudgeInfo, voice: Voice) -> str:
    others = [name for name in judge.answered_as if name != judge.model]
    text = f"judge {voice.name(judge.model)}" + (f" as {voice.names(others, 2)}" if others else "")
    if judge.agreement is None:
        return f"{text}, not calibrated"
    kappa = "" if judge.kappa is None else f", κ {judge.kappa:.2f}"
    labels = figures.count(judge.labels, "label")
    return f"{text}, {figures.percent(judge.agreement)} agreement with {labels}{kappa}"
