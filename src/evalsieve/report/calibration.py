"""Renders the output of `evalsieve calibrate` for a terminal."""

from collections.abc import Iterator, Sequence

from evalsieve.report.figures import MISSING, amount, count, percent, score
from evalsieve.report.formatter import PLAIN
from evalsieve.report.plain import cost, page, table, usage, wrapped
from evalsieve.report.sanitize import one_line
from evalsieve.result.calibration import (
    Calibration,
    MeanCalibration,
    SliceCalibration,
    SuiteCalibration,
    is_new_or_higher,
)

_MAX_LISTED = 10
_LEGEND = (
    "Floor: the least that `run` should score while nothing changes. Supports: the min_pass_rate or min_mean that it "
    "reliably meets. Detects: the smallest drop, in points, that `check` blocks 4 times in 5 when cases break "
    "outright. Resolution: the drop of any kind that a clean pass rules out."
)


def render_calibration(calibration: Calibration, width: int) -> str:
    if estimate := calibration.estimate:
        calls = count(estimate.calls, "call")
        return page([[f"Dry run: {calibration.runs} runs need at most {calls}, {cost(estimate.cost)}."]])
    notes = [
        *(text for suite in calibration.suites for text in _warnings(suite)),
        *map(PLAIN.prose, calibration.notes),
    ]
    return page(
        [
            *(section for suite in calibration.suites for section in _suite(suite, width)),
            _slice_table(calibration),
            wrapped(_LEGEND, width),
            [line for note in notes for line in wrapped(note, width)],
            [
                *_written(calibration),
                f"{calibration.runs} runs: {usage(calibration.calls, calibration.spend)}",
            ],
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
    yield [line for text in _summary(suite) for line in wrapped(f"{name}: {text}", width)]


def _listing(title: str, entries: Sequence[str], width: int) -> list[str]:
    lines = [line for entry in entries[:_MAX_LISTED] for line in wrapped(entry, width, "  - ")]
    lines += [f"  and {len(entries) - _MAX_LISTED:,} more, in --json"] if entries[_MAX_LISTED:] else []
    return [title, *lines] if lines else []


def _summary(suite: SuiteCalibration) -> Iterator[str]:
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
    if (finer := suite.finer_check) and finer.resolution and check.resolution and check.resolution < 1:
        yield (
            f"a `resolution` of {finer.resolution:.2g}, in place of {check.resolution:.2g}, would take about "
            f"{count(round(finer.calls), 'call')} ({cost(finer.cost)})."
        )


def _named_slices(suite: SuiteCalibration) -> Iterator[tuple[str, SliceCalibration]]:
    yield PLAIN.name(suite.name), suite.overall
    yield from ((f"{PLAIN.name(suite.name)} / {PLAIN.name(slice_.name)}", slice_) for slice_ in suite.slices)


def _slice_table(calibration: Calibration) -> list[str]:
    rows = [["Slice", "Cases", "Mean", "Runs", "Floor", "Supports", "Detects", "Resolution"]]
    for name, slice_ in (entry for suite in calibration.suites for entry in _named_slices(suite)):
        low, high = percent(min(slice_.runs)), percent(max(slice_.runs))
        rows.append(
            [
                name,
                f"{slice_.cases:,}",
                percent(sum(slice_.runs) / len(slice_.runs)),
                low if low == high else f"{low[:-1]}-{high}",
                percent(slice_.floor),
                MISSING if slice_.min_pass_rate is None else f"{slice_.min_pass_rate:g}",
                MISSING if slice_.detectable_drop is None else amount(slice_.detectable_drop),
                MISSING if slice_.resolution is None else amount(slice_.resolution),
            ]
        )
        rows += [
            _mean_row(f"{name}, mean {PLAIN.name(metric)}", mean) for metric, mean in slice_.means.items()
        ]
    return table(rows)


def _mean_row(name: str, mean: MeanCalibration) -> list[str]:
    runs = "-".join(dict.fromkeys(score(end(mean.runs)) for end in (min, max)))
    supports = MISSING if mean.min_mean is None else f"{mean.min_mean:g}"
    return [name, "", score(sum(mean.runs) / len(mean.runs)), runs, score(mean.floor), supports, "", ""]


def _warnings(suite: SuiteCalibration) -> Iterator[str]:
    for name, slice_ in _named_slices(suite):
        keys = ["min_pass_rate", *(f"the min_mean of {PLAIN.name(metric)}" for metric in slice_.means)]
        for key, floor in zip(keys, slice_.floors, strict=True):
            if (floor.configured or 0) > (floor.supported or 0):
                yield (
                    f"{name}: {key} is {floor.configured:g}, above the {floor.supported or 0:g} that these "
                    "runs support, so `run` may fail with no change. It is kept: only you can lower it."
                )
    if not suite.overall.min_pass_rate and not suite.overall.configured:
        yield f"{PLAIN.name(suite.name)}: no floor above 0 holds, so `run` will often fail. Mend or add cases."
    elif suite.overall.written and not suite.overall.configured and (suite.overall.min_pass_rate or 0) < 0.9:
        yield f"{PLAIN.name(suite.name)}: the new floor is below 0.9, which `run` used while none was set."


def _written(calibration: Calibration) -> Iterator[str]:
    """Says whether floors were written to the config, or could be."""
    floors = [f for suite in calibration.suites for _, slice_ in _named_slices(suite) for f in slice_.floors]
    if written := sum(floor.written for floor in floors):
        yield f"Wrote {count(written, 'floor')} to {PLAIN.name(calibration.project)}."
    elif any(map(is_new_or_higher, floors)):
        yield "--write puts these floors in the config; it reuses the samples."
    else:
        yield "The config has no floor to add or raise."
