"""Reads what a provider says about its rate limits, in a response's headers or in its error."""

import re
import time
from collections.abc import Mapping
from datetime import datetime

# The headers of each limit: its size, what is left of it, and when it is whole again.
_LIMITS = (
    *(
        tuple(f"x-ratelimit-{part}{unit}" for part in ("limit", "remaining", "reset"))
        for unit in ("-requests", "-tokens", "")
    ),
    *(
        tuple(f"anthropic-ratelimit-{unit}-{part}" for part in ("limit", "remaining", "reset"))
        for unit in ("requests", "tokens", "input-tokens", "output-tokens")
    ),
)
HEADERS = tuple(name for limit in _LIMITS for name in limit)

_OVERLOADED = (429, 503, 529)
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = r"(?:\d+(?:\.\d+)?(?:ms|s|m|h))+"


def shows_strain(status: int, headers: Mapping[str, str]) -> bool:
    """Whether a response says that the provider is overloaded, or that half of a rate limit is used."""
    if status in _OVERLOADED:
        return True
    for size, left, _ in _LIMITS:
        if left in headers and (whole := _number(headers.get(size, ""))):
            remaining = _number(headers[left])
            if remaining is not None and remaining <= whole / 2:
                return True
    return False


def seconds_to_reset(headers: Mapping[str, str], error: str) -> float | None:
    """Returns when a rate limit lifts, by the lower-case text of its error or by the limits that are used up."""
    if found := re.search(rf"(?:retrydelay\W+|(?:try again|retry) in )({_DURATION})\b", error):
        return _seconds(found[1])
    used_up = (reset for _, left, reset in _LIMITS if _number(headers.get(left, "")) == 0)
    return max(filter(None, (_seconds(headers.get(reset, "")) for reset in used_up)), default=None)


def cannot_be_waited_out(error: str) -> bool:
    """Whether the lower-case text of a rate limit is about a day's quota, or one that no request fits."""
    # Gemini names each quota that is spent.
    if re.search(r"perday|request too large|\blimit: 0\b(?!\.\d)", error):
        return True
    is_daily = re.search(r"per[ _-](day|month)|\b(daily|monthly)\b|\b[rt]pd\b", error)
    return bool(is_daily) and not re.search(r"per[ _-]?(min|sec)|\b[rt]pm\b", error)


def _number(text: str) -> float | None:
    """Azure sends -1 for a limit that it does not report."""
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else None


def _seconds(text: str) -> float | None:
    """Reads `1m30s`, a number of seconds, a Unix time in seconds or milliseconds, or an RFC 3339 time."""
    if re.fullmatch(_DURATION, text):
        return sum(
            float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(r"([\d.]+)([a-z]+)", text)
        )
    if (number := _number(text)) is not None:
        if number < 1e9:  # too small for a Unix time
            return number
        return (number if number < 1e12 else number / 1000) - time.time()
    try:
        return datetime.fromisoformat(text).timestamp() - time.time()
    except ValueError:
        return None
