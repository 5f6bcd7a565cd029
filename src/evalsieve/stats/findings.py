"""From the evidence on a rule to a finding."""

import math
from collections.abc import Sequence

import numpy as np

from evalsieve.stats.evidence import Evidence, QualityEvidence, ResourceEvidence
from evalsieve.stats.model import Finding, Rule, Status
from evalsieve.stats.posterior import estimate, likely_error
from evalsieve.stats.prior import Flags, Floats
from evalsieve.stats.resources import is_over, typical

_PROBABLY_BEYOND = 0.85  # blocks when the drop is proven and sampling has ended
_TOO_CLOSE = 0.3
_RANGE = 2.0  # standard deviations on each side


def conclude(rule: Rule, parts: Sequence[Evidence]) -> Finding:
    """`parts` has the evidence of each gate that sampled some of the rule's cases."""
    if rule.is_resource:
        return _resource(rule, [part for part in parts if isinstance(part, ResourceEvidence)])
    return _quality(rule, [part for part in parts if isinstance(part, QualityEvidence)])


def allowed_drop(rule: Rule, size: float, base: float, measured: float) -> float:
    """In cases, out of `size`. `base` is the sum of the measured members' pass rates."""
    allowed = (1.0 if rule.limit is None else rule.limit) * size
    return allowed if rule.floor is None else min(allowed, max(base - rule.floor * measured, 0.0))


def is_beyond(change: Floats | float, allowed: Floats | float) -> Flags:
    """A drop of exactly the limit is within it, however the floats round."""
    return np.asarray(change < -allowed - 1e-7)


def _quality(rule: Rule, parts: Sequence[QualityEvidence]) -> Finding:
    measured = sum(part.measured for part in parts)
    cut_short = any(part.cut_short for part in parts)
    if not measured:
        return Finding("undecided" if cut_short else "pass", None, None)
    size = max(rule.size, measured)
    base, head = sum(part.base for part in parts), sum(part.head for part in parts)
    allowed = allowed_drop(rule, size, base, measured)
    sums = np.sum([part.sums for part in parts], axis=0)[None]
    fit = estimate(sums, np.array([allowed]))
    noisy = any(part.noisy for part in parts)
    mean, spread, chance = float(fit.mean[0]), float(likely_error(sums, noisy)[0]), float(fit.beyond[0])
    if noisy:
        # Only cases that looked worse were drawn again, so plain averages would mislead.
        change, head = mean, min(max(base + mean, 0), measured)
        base = head - change
    else:
        change = head - base
        chance = float(is_beyond(change, allowed))
    status: Status = "pass"
    beyond = bool(is_beyond(change, allowed))
    if not rule.blocks:
        status = "fail" if beyond else "pass"
    elif beyond and chance > _PROBABLY_BEYOND and any(part.proven for part in parts):
        status = "fail"
    elif cut_short:
        status = "undecided"
    elif chance > _TOO_CLOSE or beyond:
        status = "too_close"
    low = min(change, max(mean - _RANGE * spread, -base))
    high = max(change, min(mean + _RANGE * spread, measured - base))
    below_floor = rule.floor is not None and head / measured < rule.floor - 1e-9
    return Finding(
        status, base / measured, head / measured, change / size, low / size, high / size, below_floor
    )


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
    elif over:
        status = "too_close"
    ratio = head / base if base else 1.0
    error = math.hypot(*(s.error * sum(row[0] for row in s.rows) for s in parts)) / sum(r[0] for r in rows)
    width = math.exp(min(_RANGE * error, 10))
    fresh = any(part.fresh for part in parts)
    return Finding(
        status, base, head, ratio - 1, ratio / width - 1, ratio * width - 1, in_tokens=in_tokens, fresh=fresh
    )
