"""Each candidate's figures and standing, from the samples and the gate's verdicts."""

from evalsieve.plan.compare.contest import Contest
from evalsieve.report import slices
from evalsieve.report.breaches import describe_breach, list_breaches
from evalsieve.report.formatter import PLAIN
from evalsieve.result.comparison import CandidateResult, GateVerdict, Standing
from evalsieve.result.model import Result, SuiteResult
from evalsieve.sampling.compare.run import ContestRun
from evalsieve.stats.compare.selection import CURRENT


def unraced(contest: Contest, candidate: int) -> CandidateResult:
    """A candidate without figures."""
    result = CandidateResult(contest.candidates[candidate].name, "undecided", current=candidate == CURRENT)
    if candidate in contest.errors:
        result.status, result.error = "error", contest.errors[candidate]
    elif candidate in contest.twins:
        original, result.note = contest.twins[candidate]
        result.status, result.same_as = "same", contest.candidates[original].name
    return result


def standings(run: ContestRun, is_finished: bool) -> tuple[list[CandidateResult], list[str]]:
    """Returns the candidates, best first, and the names of those that are still undecided."""
    board, selection = run.board, run.selection
    results = [unraced(run.contest, each) for each in range(len(run.contest.candidates))]
    for each in [each for each in board.candidates if not board.draws(each)]:
        board.remove(each)
    for each in board.candidates:
        _add_figures(run, each, results[each])
        results[each].status = _standing(run, each)
    has_rivals = len(run.contest.variants) > 1
    undecided = [result.name for result in results if result.status == "undecided" and has_rivals]
    if not is_finished and (best := selection.best) is not None:
        by_cost = selection.race.by_cost(best)
        cheaper = by_cost[: by_cost.index(best)] if best in by_cost else by_cost
        hopeful = (each for each in cheaper if selection.race.may_be_as_good(best, each))
        undecided = [results[each].name for each in hopeful if results[each].as_good is None]
    results.sort(key=lambda each: (each.status != "best", each.score is None, -(each.score or 0)))
    return results, undecided


def breaches_in_words(suite: SuiteResult) -> list[str]:
    breaches = list_breaches(slices.rows(Result(verdict="fail", suites=[suite])), accepted=False)
    return [describe_breach(row, breach, PLAIN) for row, breach in breaches]


def _standing(run: ContestRun, candidate: int) -> Standing:
    race, best = run.selection.race, run.selection.best
    if best is None:
        return "undecided" if race.may_be_as_good(race.leader(), candidate) else "behind"
    if candidate == best:
        return "best"
    if race.is_tied(best, candidate):
        return "tied"
    return "too_close" if race.may_be_better(best, candidate) else "behind"


def _add_figures(run: ContestRun, candidate: int, result: CandidateResult) -> None:
    board, selection = run.board, run.selection
    result.score, (result.low, result.high) = board.score(candidate).mean, board.range(candidate)
    result.cost, result.latency_ms = board.cost(candidate), board.latency_ms(candidate)
    result.cost_per_1000 = None if result.cost is None else 1000 * result.cost
    result.samples, result.cases = board.draws(candidate), min(board.draws(candidate), board.cases)
    bases = [each for each in dict.fromkeys((selection.best, CURRENT)) if each is not None]
    result.gates = [_verdict(run, base, candidate) for base in bases if (base, candidate) in run.checks]
    if candidate == selection.cheapest:
        result.as_good = True
    elif any(gate.status != "pass" for gate in result.gates):
        result.as_good = False
    if crashes := run.drawn.crashes(candidate):
        commonest = crashes.most_common(1)[0][0].partition("\n")[0]  # the HTML report has the traceback
        result.note = (
            f"{crashes.total():,} of {len(run.drawn.samples[candidate]):,} samples ended in an error, "
            f"and scored 0. {commonest}"
        )


def _verdict(run: ContestRun, base: int, head: int) -> GateVerdict:
    suite, status = run.checks[base, head], run.selection.verdicts[base, head]
    overall = suite.overall
    means = [mean.resolution for mean in overall.metrics.values() if mean.mean] if overall else []
    resolutions = [*means, None if suite.scores_only or not overall else overall.resolution]
    return GateVerdict(
        run.contest.candidates[base].name,
        "pass" if status == "pass" else "fail" if status == "fail" else "too_close",
        breaches_in_words(suite),
        [s.name for s in suite.slices if s.status == "fail" or (status == "too_close" and s.too_close)],
        max(filter(None, resolutions), default=None),
    )
