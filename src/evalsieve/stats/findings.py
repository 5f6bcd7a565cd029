"""From the evidence on a rule to a finding."""

import math
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.constants import RANGE_Z
from evalsieve.stats.evidence import Evidence, QualityEvidence, ResourceEvidence
from evalsieve.stats.model import ROUNDING, Finding, Rule, Status
from evalsieve.stats.resources import is_over, typical
from evalsieve.stats.ruling_out import missing_evidence
from evalsieve.stats.standing import Standing


def conclude(rule: Rule, parts: Sequence[Evidence]) -> Finding:
    """Decides a rule. `parts` has the evidence of each gate that sampled some of its cases."""
    if rule.is_resource:
        return _resource(rule, [part for part in parts if isinstance(part, ResourceEvidence)])
    return _quality(rule, [part for part in parts if isinstance(part, QualityEvidence)])


def _quality(rule: Rule, parts: Sequence[QualityEvidence]) -> Finding:
    standing = Standing(rule, parts)
    status = _quality_status(rule, standing, parts)
    resolution = rule.resolution_in_force if rule.limits_drop else None
    if not standing.measured:
        return Finding(status, None, None, resolution=resolution)
    base, head, size = standing.base / standing.measured, standing.head / standing.measured, standing.size
    change = standing.head - standing.base
    margin = RANGE_Z * standing.wide_error
    most = sum(part.movable for part in parts)  # no case can move by more than 1
    return Finding(
        status,
        base,
        head,
        change / size,
        low=max(change - margin, -most) / size,
        high=min(change + margin, most) / size,
        below_floor=rule.floor is not None and head < rule.floor - ROUNDING,
        fresh=rule.limits_drop and missing_evidence(rule, size, parts, fresh_only=True) <= 0,
        resolution=resolution,
        broken=sum(part.broken for part in parts),
        limit=None if rule.sign_test is None else round(standing.lead_allowed / size, 3),
    )


def _quality_status(rule: Rule, standing: Standing, parts: Sequence[QualityEvidence]) -> Status:
    if not rule.blocks:
        return "fail" if standing.is_beyond(0) else "pass"
    if standing.fails:
        return "too_few" if rule.has_too_few_cases else "fail"
    if any(part.cut_short for part in parts):
        return "undecided"
    if any(part.unfinished for part in parts):
        return "unfinished"
    unproven = rule.limits_drop and missing_evidence(rule, standing.size, parts) > 0
    return "too_close" if standing.in_doubt or unproven else "pass"


def _resource(rule: Rule, parts: Sequence[ResourceEvidence]) -> Finding:
    kind, limit = rule.kind, rule.limit
    in_tokens = any(part.in_tokens for part in parts)
    rows = [row for s in parts for row in (s.rows if s.in_tokens == in_tokens else s.token_rows)]
    statuses = {part.status for part in parts}
    if not rows:
        return Finding("undecided" if "undecided" in statuses else "pass", None, None)
    base, head = typical(kind, np.array(rows))
    over = limit is not None and is_over(kind, base, head, limit)
    status: Status = "pass"
    if over and ("fail" in statuses or not rule.blocks):
        status = "fail"
    elif "undecided" in statuses:
        status = "undecided"
    elif "unfinished" in statuses:
        status = "unfinished"
    elif over:
        status = "too_close"
    ratio = head / base if base else 1.0
    error = math.hypot(*(s.error * sum(row[0] for row in s.rows) for s in parts)) / sum(r[0] for r in rows)
    width = math.exp(min(RANGE_Z * error, 10))
    fresh = any(part.fresh for part in parts)
    return Finding(
        status, base, head, ratio - 1, ratio / width - 1, ratio * width - 1, in_tokens=in_tokens, fresh=fresh
    )
