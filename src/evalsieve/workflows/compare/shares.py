"""What one shard found about a suite, and how all the shards' findings make the suite's result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import hypot
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.result.model import Breach, CaseResult, SinceRelease, SuiteResult
from evalsieve.stats.evidence import Evidence, QualityEvidence, ResourceEvidence
from evalsieve.stats.model import Finding
from evalsieve.workflows.compare.figures import add_slices
from evalsieve.workflows.compare.lines import Line
from evalsieve.workflows.polls import Poll, count_polls, join_judges
from evalsieve.workflows.statuses import slice_status, suite_status

_DEVIATIONS = 2.5  # for a fall that is only reported

Witnessed = tuple[Line, QualityEvidence | ResourceEvidence | None]  # None: its cases are on other shards


class SuiteShare(Struct, kw_only=True):
    outline: SuiteResult  # all but its cases, its slices and its status
    planned: str  # a digest of the cases that the change reaches
    sizes: list[tuple[str | None, int]] = []  # of each tag, and of the suite under None
    lines: list[Witnessed] = []
    cases: list[tuple[int, CaseResult]] = []  # each with its place in the result
    breaches: list[Breach] = []  # those that the gate does not decide
    poll: Poll | None = None  # for when the suite is not compared
    lost: list[tuple[int, str]] = []  # the place and the error of each case that base cannot run
    total: int = 0  # head's cases
    judge_shifts: list[int] = []  # the new judge's grade minus the old one's, on base's answers
    saved_rates: list[tuple[float, float]] = []  # with --against: each case's pass rate then, and now
    never_gated: bool = False  # it stopped before the gate
    unchecked: bool = False  # an accept entry lets it through if it cannot run
    unconfirmed: str | None = None  # the error to give if the gate ends undecided


def too_many_lost(lost: Sequence[str], total: int) -> str | None:
    """Why a suite is not compared, given the errors of the cases that base cannot run."""
    return f"base cannot run {len(lost)} of its {total} cases. {lost[0]}" if len(lost) * 2 > total else None


def join_shares(shares: Sequence[SuiteShare]) -> SuiteResult:
    first = shares[0].outline
    lost = [error for _, error in sorted(pair for share in shares for pair in share.lost)]
    reasons = (share.outline.not_compared for share in shares)
    not_compared = next(filter(None, reasons), None) or too_many_lost(lost, shares[0].total)
    errors = [share.outline.error for share in shares if share.outline.error]
    polls = [share.poll for share in shares if share.poll]
    if not_compared and first.removed and not polls:
        result = replace(first, affected=bool(errors))
    elif not_compared and polls:
        result = replace(count_polls(polls), not_compared=not_compared, edits=first.edits)
        result.chain, result.reason, result.removed = first.chain, first.reason, first.removed
    else:
        result = _compared(shares)
    if not not_compared and len({share.planned for share in shares}) > 1:
        result.affected = True
        errors.append(
            "The shards disagree on the cases that this change reaches, as only some have seen the target "
            "open a changed file. Name that file in the suite's `uses:`."
        )
    result.error = errors[0] if errors else result.error
    result.status = suite_status(result) if result.affected else "skipped"
    if result.status == "error":
        result.error = result.error or next(filter(None, (share.unconfirmed for share in shares)), None)
        result.status = "unchecked" if shares[0].unchecked else "error"
    return result


def _compared(shares: Sequence[SuiteShare]) -> SuiteResult:
    result = replace(shares[0].outline, affected=any(share.outline.affected for share in shares))
    add_slices(result, dict(shares[0].sizes), _findings(shares))
    assert result.overall
    placed = sorted((pair for share in shares for pair in share.cases), key=lambda pair: pair[0])
    result.cases = [case for _, case in placed]
    if any(share.never_gated for share in shares):
        for piece in (result.overall, *result.slices):
            piece.status = "error"
    for breach in (breach for share in shares for breach in share.breaches):
        if breach not in result.overall.breaches:
            result.overall.breaches.append(breach)
    result.overall.status = slice_status(result.overall.breaches, result.overall.status == "error")
    result.judges = join_judges([judge for share in shares for judge in share.outline.judges])
    if rates := [rate for share in shares for rate in share.saved_rates]:
        result.since_release = _since_release(rates)
    shifts = [shift for share in shares for shift in share.judge_shifts]
    for judge in result.judges:
        judge.effect = fmean(shifts) if shifts and judge.previous else None
    return result


def _since_release(rates: Sequence[tuple[float, float]]) -> SinceRelease:
    falls = [then - now for then, now in rates]
    then, now = map(fmean, zip(*rates, strict=True))
    return SinceRelease(then, now, sum(falls) > _DEVIATIONS * hypot(*falls))


def _findings(shares: Sequence[SuiteShare]) -> Iterator[tuple[Line, Finding]]:
    """Every shard lists every line, unless it has found that the case behind one cannot be compared.

    A crash is the exception: only the shard that ran the case knows of it.
    """
    by_line: dict[object, list[Witnessed]] = defaultdict(list)
    for share in shares:
        for line, found in share.lines:
            by_line[line.kind, line.tag, line.name, line.old_form, line.accepted].append((line, found))
    for parts in by_line.values():
        lines = [line for line, _ in parts]
        evidence = [found for _, found in parts if found]
        if evidence and (len(parts) == len(shares) or lines[0].kind == "crash"):
            measured = sum(line.measured for line in lines)
            line = replace(lines[0], measured=measured, twin=all(line.twin for line in lines))
            yield replace(line, old_base=any(line.old_base for line in lines)), _join(line, evidence)


def _join(line: Line, evidence: list[QualityEvidence | ResourceEvidence]) -> Finding:
    from evalsieve.stats.findings import join

    if isinstance(first := evidence[0], QualityEvidence):  # the shards' sizes were rounded down
        others = sum(part.size for part in evidence[1:] if isinstance(part, QualityEvidence))
        evidence[0] = replace(first, size=line.size - others)
    return join([Evidence([part]) for part in evidence])[0]
