"""The gate's findings as a suite's slices."""

from collections.abc import Iterable, Mapping

from evalsieve.project.config import REFUSALS
from evalsieve.result.model import Breach, Movement, SliceResult, SuiteResult
from evalsieve.stats.model import Finding
from evalsieve.workflows.compare.lines import Line
from evalsieve.workflows.statuses import slice_status


def add_slices(
    suite: SuiteResult, sizes: Mapping[str | None, int], findings: Iterable[tuple[Line, Finding]]
) -> None:
    """`sizes` has the cases of each tag, reached or not, and of the whole suite under None."""
    pieces = {tag: SliceResult(tag or suite.name, None, None, "pass", size) for tag, size in sizes.items()}
    undecided = set()
    for line, finding in findings:
        if line.kind == "holdout":
            suite.holdout = SliceResult("held out", None, None, "pass")
            _show_quality(suite.holdout, line, finding)
            continue
        piece = pieces.setdefault(line.tag, SliceResult(line.tag or suite.name, None, None, "pass"))
        _show(piece, line, finding)
        if breach := _breach(line, finding):
            piece.breaches.append(breach)
        if finding.status == "undecided" and line.limit is not None and not line.accepted:
            undecided.add(line.tag)
    for tag, piece in pieces.items():
        piece.breaches = _without_repeats(piece.breaches)
        piece.status = slice_status(piece.breaches, tag in undecided)
    suite.overall = pieces.pop(None, None)
    suite.slices = sorted(pieces.values(), key=lambda piece: piece.name)
    if suite.overall and suite.holdout:
        suite.overfitting = (suite.overall.change or 0) > 0 > (suite.holdout.high or 0)


def _show(piece: SliceResult, line: Line, finding: Finding) -> None:
    piece.too_close |= finding.status == "too_close" and line.kind == "drop" and not line.accepted
    if line.twin or finding.base is None or finding.head is None:
        return
    if line.kind == "drop" and not (line.old_form and piece.measured):
        _show_quality(piece, line, finding)
    elif line.kind == "metric" and line.name and not line.old_form:
        flip = line.name == REFUSALS  # the gate watches "did not refuse"
        base, head = (1 - finding.base, 1 - finding.head) if flip else (finding.base, finding.head)
        piece.metrics[line.name] = Movement(base, head, _change(line, finding), line.limit)
    elif line.kind == "cost":
        piece.cost = Movement(
            finding.base, finding.head, finding.change, line.limit, in_tokens=finding.in_tokens
        )
    elif line.kind == "latency":
        piece.latency = Movement(
            finding.base,
            finding.head,
            finding.change,
            line.limit,
            recorded=line.old_base and not finding.fresh,
        )


def _show_quality(piece: SliceResult, line: Line, finding: Finding) -> None:
    piece.base, piece.head, piece.change = finding.base, finding.head, finding.change
    piece.low, piece.high, piece.below_floor = finding.low, finding.high, finding.below_floor
    piece.cases, piece.measured, piece.max_drop, piece.floor = (
        line.size,
        line.measured,
        line.limit,
        line.floor,
    )


def _change(line: Line, finding: Finding) -> float:
    return 0.0 - finding.change if line.kind == "metric" and line.name == REFUSALS else finding.change


def _breach(line: Line, finding: Finding) -> Breach | None:
    if line.limit is None or line.kind == "holdout":
        return None
    if line.accepted and line.kind in ("cost", "latency"):  # only estimated, never confirmed
        from evalsieve.stats.resources import is_over

        if not is_over(line.kind, finding.base or 0.0, finding.head or 0.0, line.limit):
            return None
    elif finding.status != "fail":
        return None
    if line.kind == "drop" and finding.below_floor and finding.change >= -line.limit - 1e-9:
        return Breach("floor", None, finding.change, line.floor, line.old_form, line.accepted)
    return Breach(line.kind, line.name, _change(line, finding), line.limit, line.old_form, line.accepted)


def _without_repeats(breaches: list[Breach]) -> list[Breach]:
    """One for each thing that is wrong: a blocking one before an accepted one, the new form before the old."""
    kept: dict[tuple[str, str | None], Breach] = {}
    for breach in sorted(breaches, key=lambda breach: (breach.accepted, breach.old_form)):
        kept.setdefault((breach.kind, breach.name), breach)
    return list(kept.values())
