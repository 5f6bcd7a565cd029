"""A calibration for a terminal."""

from collections.abc import Iterator, Sequence

from evalsieve.report.figures import MISSING, amount, count, percent
from evalsieve.report.inert import one_line
from evalsieve.report.plain import cost, page, table, usage, wrapped
from evalsieve.report.words import PLAIN
from evalsieve.result.calibration import Calibration, SliceCalibration, SuiteCalibration

_LISTED = 10
_LEGEND = (
    "Floor: the least that `run` should score while nothing changes. Supports: the min_pass_rate that it reliably "
    "meets. Detects: the smallest drop, in points, that `check` blocks 4 times in 5."
)


def render_calibration(found: Calibration, width: int) -> str:
    if estimate := found.estimate:
        return page(
            [
                [
                    f"Dry run: {found.runs} runs need at most {count(estimate.calls, 'call')}, {cost(estimate.cost)}."
                ]
            ]
        )
    notes = [*(text for suite in found.suites for text in _warnings(suite)), *map(PLAIN.prose, found.notes)]
    return page(
        [
            *(section for suite in found.suites for section in _suite(suite, width)),
            _slices(found),
            wrapped(_LEGEND, width),
            [line for note in notes for line in wrapped(note, width)],
            [*_written(found), f"{found.runs} runs: {usage(found.calls, found.spend)}"],
        ]
    )


def _suite(suite: SuiteCalibration, width: int) -> Iterator[list[str]]:
    name = PLAIN.name(suite.name)
    flaky = [
        f"{case.passed}/{case.samples}  {PLAIN.name(case.id)}{' (critical)' * case.critical}: "
        + "; ".join(map(PLAIN.name, case.failing[:3]))
        for case in suite.flaky
    ]
    yield _listing(f"{name}: flaky cases, and the checks that they miss", flaky, width)
    for near, title in (
        (True, "brittle assertions"),
        (False, "other wordings; widen the check if they are right"),
    ):
        entries = [
            f"{PLAIN.name(b.case)}: {PLAIN.name(b.check)} failed {b.failed} of {b.samples}. The model wrote "
            + ", ".join(f'"{one_line(wording.text, 80)}" ({wording.count})' for wording in b.wordings[:3])
            for b in suite.brittle
            if b.near == near
        ]
        yield _listing(f"{name}: {title}", entries, width)
    yield [line for text in _facts(suite) for line in wrapped(f"{name}: {text}", width)]


def _listing(title: str, entries: Sequence[str], width: int) -> list[str]:
    lines = [line for entry in entries[:_LISTED] for line in wrapped(entry, width, "  - ")]
    lines += [f"  and {len(entries) - _LISTED:,} more, in --json"] if entries[_LISTED:] else []
    return [title, *lines] if lines else []


def _facts(suite: SuiteCalibration) -> Iterator[str]:
    if not suite.flaky:
        yield "no case is flaky."
    if suite.never_pass:
        yield f"never passed: {PLAIN.names(suite.never_pass)}."
    at, shown = suite.settles_at, list(suite.floor_by_samples.items())
    steps = ", ".join(
        f"{percent(floor)} at {votes}" for votes, floor in shown if votes <= max(at or 15, 3) + 2
    )
    settles = f"stops moving at --samples {at}" if at else "keeps moving with more samples"
    yield f"`run`'s floor {settles} ({steps})."
    check = suite.check
    yield (
        f"a check of a harmless change takes about {count(round(check.calls), 'call')} ({cost(check.cost)}), "
        f"or {round(check.cold_calls):,} with no stored base ({cost(check.cold_cost)})."
    )


def _pieces(suite: SuiteCalibration) -> Iterator[tuple[str, SliceCalibration]]:
    yield PLAIN.name(suite.name), suite.overall
    yield from ((f"{PLAIN.name(suite.name)} / {PLAIN.name(piece.name)}", piece) for piece in suite.slices)


def _slices(found: Calibration) -> list[str]:
    rows = [["Slice", "Cases", "Mean", "Runs", "Floor", "Supports", "Detects"]]
    for name, piece in (entry for suite in found.suites for entry in _pieces(suite)):
        low, high = percent(min(piece.runs)), percent(max(piece.runs))
        rows.append(
            [
                name,
                f"{piece.cases:,}",
                percent(sum(piece.runs) / len(piece.runs)),
                low if low == high else f"{low[:-1]}-{high}",
                percent(piece.floor),
                MISSING if piece.min_pass_rate is None else f"{piece.min_pass_rate:g}",
                MISSING if piece.detectable_drop is None else amount(piece.detectable_drop),
            ]
        )
    return table(rows)


def _warnings(suite: SuiteCalibration) -> Iterator[str]:
    for name, piece in _pieces(suite):
        if (piece.configured or 0) > (piece.min_pass_rate or 0):
            yield (
                f"{name}: min_pass_rate is {piece.configured:g}, above the {piece.min_pass_rate or 0:g} that these "
                "runs support, so `run` may fail with no change. It is kept: only you can lower it."
            )
    if not suite.overall.min_pass_rate and not suite.overall.configured:
        yield f"{PLAIN.name(suite.name)}: no floor above 0 holds, so `run` will often fail. Mend or add cases."
    elif suite.overall.written and not suite.overall.configured and (suite.overall.min_pass_rate or 0) < 0.9:
        yield f"{PLAIN.name(suite.name)}: the new floor is below 0.9, which `run` used while none was set."


def _written(found: Calibration) -> Iterator[str]:
    pieces = [piece for suite in found.suites for _, piece in _pieces(suite)]
    if written := sum(piece.written for piece in pieces):
        yield f"Wrote {count(written, 'floor')} to {PLAIN.name(found.project)}."
    elif any((piece.min_pass_rate or 0) > (piece.configured or 0) for piece in pieces):
        yield "--write puts these floors in the config; it reuses the samples."
    else:
        yield "The config has no floor to add or raise."
