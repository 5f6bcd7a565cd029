"""Words the results of pairwise checks, whose mean is head's win rate against base."""

from evalsieve.report import figures
from evalsieve.result.model import CaseResult, Movement, Sample


def shares(mean: Movement) -> tuple[str, str, str]:
    """Returns how often head was preferred, how often base was, and how often they tied."""
    lead = (mean.head or 0.0) - (mean.base or 0.0)  # half of wins minus losses
    decided = min(max(1 - (mean.ties or 0.0), 2 * abs(lead)), 1.0)
    won, lost, tied = (
        figures.percent(max(round(share, 6), 0.0))
        for share in (decided / 2 + lead, decided / 2 - lead, 1 - decided)
    )
    return won, lost, tied


def preference(mean: Movement) -> str:
    """As in "head preferred in 10%, base in 60%, ties 30%"."""
    return "head preferred in {}, base in {}, ties {}".format(*shares(mean))


def is_preference(case: CaseResult, metric: str | None) -> bool:
    return metric in case.scores and case.scores[metric or ""].ties is not None


def lost_pair(case: CaseResult, metric: str) -> tuple[Sample, Sample] | None:
    """Returns the two samples, of base and head, whose comparison went worst for head."""
    if not case.base:
        return None
    sides = (case.base.records, case.head.records)
    pairs = list(zip(*([sample for sample in side if sample.paired] for side in sides), strict=False))
    if not case.base.records[0].paired:  # the screen's, unless that proved stale
        pairs.append((case.base.records[0], case.head.records[0]))
    scored = (pair for pair in pairs if all(metric in sample.scores for sample in pair))
    return min(scored, key=lambda pair: pair[1].scores[metric] - pair[0].scores[metric], default=None)
