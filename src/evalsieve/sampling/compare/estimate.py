"""What a `compare` would cost, for `--dry-run`. It makes no call."""

from evalsieve.plan.compare.contest import Contest
from evalsieve.plan.model import CaseVersion
from evalsieve.result.comparison import Outlook
from evalsieve.sampling.estimate import CostEstimate
from evalsieve.sampling.session import Session
from evalsieve.stats.compare.race import FIRST_DRAWS
from evalsieve.stats.compare.selection import CURRENT


def estimate_contest(session: Session, contest: Contest) -> Outlook:
    first, sweep = CostEstimate(session), CostEstimate(session)
    for candidate in contest.variants:
        for at, case in enumerate(contest.cases):
            total, request = first if at < FIRST_DRAWS else sweep, contest.request(candidate, at)
            stored = next(iter(session.sampler.reusable(request)), None)
            total.add_sample(request, stored)
            if case.compares and CURRENT in contest.variants:
                pair = contest.pair(CURRENT, candidate, at)
                base = next(iter(session.sampler.reusable(pair.base)), None)
                total.add_comparisons(CaseVersion(case, contest.suite, pair), base, stored)
    sweep.add_all(first)
    return Outlook(round(first.calls), first.cost, round(sweep.calls), sweep.cost, sweep.unknown_calls)
