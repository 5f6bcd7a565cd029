"""From evidence to findings. A run in one piece is a run of one shard."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from evalsieve.stats.belief import estimate, likely_error
from evalsieve.stats.evidence import Evidence, QualityEvidence, ResourceEvidence
from evalsieve.stats.model import Finding, QualityWatch
from evalsieve.stats.prior import Flags, Floats
from evalsieve.stats.resources import is_over, typical

_PROBABLY_BEYOND = 0.85  # blocks when the drop is real and sampling has ended
_TOO_CLOSE = 0.3
_RANGE = 2.0  # standard deviations on each side
_Status = Literal["pass", "fail", "too_close", "undecided"]


def join(shards: Sequence[Evidence]) -> list[Finding]:
    """The findings of the whole run. Every shard's gate must have had the same watches in the same order."""
    findings = []
    for shares in zip(*(shard.watches for shard in shards), strict=True):
        quality = [share for share in shares if isinstance(share, QualityEvidence)]
        resource = [share for share in shares if isinstance(share, ResourceEvidence)]
        if quality and resource:
            raise ValueError("the shards' watches do not line up")
        findings.append(_quality(quality) if quality else _resource(resource))
    return findings


def allowed_drop(watch: QualityWatch, base: float, measured: float) -> float:
    """In cases. `base` is the sum of the measured members' pass rates."""
    allowed = watch.max_drop * watch.size
    return allowed if watch.floor is None else min(allowed, max(base - watch.floor * measured, 0.0))


def is_beyond(change: Floats | float, allowed: Floats | float) -> Flags:
    """A drop of exactly the limit is within it, however the floats round."""
    return np.asarray(change < -allowed - 1e-7)


def _quality(shares: Sequence[QualityEvidence]) -> Finding:
    first, measured = shares[0], sum(share.measured for share in shares)
    cut_short = any(share.cut_short for share in shares)
    if not measured:
        return Finding("undecided" if cut_short else "pass", None, None)
    size = max(sum(share.size for share in shares), measured)
    base, head = sum(share.base for share in shares), sum(share.head for share in shares)
    allowed = allowed_drop(QualityWatch((), size, first.max_drop, first.floor), base, measured)
    sums = np.sum([share.sums for share in shares], axis=0)[None]
    fit = estimate(sums, np.array([allowed]))
    noisy = any(share.noisy for share in shares)
    mean, spread, chance = float(fit.mean[0]), float(likely_error(sums, noisy)[0]), float(fit.beyond[0])
    if noisy:
        # Only cases that looked worse were drawn again, so plain averages would mislead.
        change, head = mean, min(max(base + mean, 0), measured)
        base = head - change
    else:
        change = head - base
        chance = float(is_beyond(change, allowed))
    status: _Status = "pass"
    beyond = bool(is_beyond(change, allowed))
    if not first.blocks:
        status = "fail" if beyond else "pass"
    elif beyond and chance > _PROBABLY_BEYOND and any(share.real for share in shares):
        status = "fail"
    elif cut_short:
        status = "undecided"
    elif chance > _TOO_CLOSE or beyond:
        status = "too_close"
    low = min(change, max(mean - _RANGE * spread, -base))
    high = max(change, min(mean + _RANGE * spread, measured - base))
    below_floor = first.floor is not None and head / measured < first.floor - 1e-9
    return Finding(
        status, base / measured, head / measured, change / size, low / size, high / size, below_floor
    )


def _resource(shares: Sequence[ResourceEvidence]) -> Finding:
    kind, limit = shares[0].kind, shares[0].max_increase
    in_tokens = any(share.in_tokens for share in shares)
    rows = [row for s in shares for row in (s.rows if s.in_tokens == in_tokens else s.token_rows)]
    statuses = {share.status for share in shares}
    if not rows:
        return Finding("undecided" if "undecided" in statuses else "pass", None, None)
    base, head = typical(kind, np.array(rows))
    over = limit is not None and is_over(kind, base, head, limit)
    status: _Status = "pass"
    if over and "fail" in statuses:
        status = "fail"
    elif "undecided" in statuses:
        status = "undecided"
    elif over:
        status = "too_close"
    ratio = head / base if base else 1.0
    error = math.hypot(*(s.error * sum(row[0] for row in s.rows) for s in shares)) / sum(r[0] for r in rows)
    width = math.exp(min(_RANGE * error, 10))
    fresh = any(share.fresh for share in shares)
    return Finding(
        status, base, head, ratio - 1, ratio / width - 1, ratio * width - 1, in_tokens=in_tokens, fresh=fresh
    )
