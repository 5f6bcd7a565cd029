"""Formats numbers. Rounding never turns a real difference, or an unknown value, into zero."""

import math

MISSING = "–"


def count(number: int, noun: str, plural: str = "") -> str:
    """Formats a number with its noun: "1 case", "1,200 cases"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(rate: float | None, digits: int = 0) -> str:
    """Formats 0.85 as "85%", with more digits where rounding would give a false 0% or 100%."""
    if rate is None:
        return MISSING
    while digits < 4 and 0 < rate < 1 and round(rate * 100, digits) in (0, 100):
        digits += 1
    return f"{round(rate * 100, digits):g}%"


def rate_and_floor(rate: float | None, floor: float | None) -> tuple[str, str]:
    """Formats a pass rate and its floor as percentages, with enough digits to tell them apart."""
    for digits in range(4):
        if percent(rate, digits) != percent(floor, digits):
            return percent(rate, digits), percent(floor, 3)
    return percent(rate, 1), percent(floor, 1)


def amount(change: float) -> str:
    """Formats the size of a change in hundredths, without its sign: -0.12 is "12"."""
    size = round(abs(change) * 100, 6)
    return f"{size:,.0f}" if size >= 10 else f"{size:.2g}" if size >= 0.001 else "0"


def points(change: float | None) -> str:
    """Formats a change in signed percentage points: -0.12 is "−12"."""
    return MISSING if change is None else _signed(change, amount(change))


def in_points(change: float) -> str:
    """Formats the size of a change with its unit: -0.12 is "12 points"."""
    return f"{amount(change)} {'point' if amount(change) == '1' else 'points'}"


def resolution(drop: float) -> str:
    """Formats a drop that is ruled out, in whole points. It rounds up, so as never to claim more than was shown."""
    return in_points(math.ceil(drop * 100 - 1e-6) / 100)


def relative(change: float) -> str:
    """Formats a relative change: 0.3 is "+30%"."""
    return _signed(change, f"{abs(change) * 100:,.0f}", zero="+") + "%"


def score(value: float | None, beside: float | None = None) -> str:
    """Formats a score as "0.60", with more digits where it would look the same as the one `beside` it, or as 0."""
    if value is None:
        return MISSING
    other = beside or 0.0
    digits = next((d for d in (2, 3, 4) if f"{value:.{d}f}" != f"{other:.{d}f}"), 2)
    return f"{value:.{digits}f}"


def score_change(change: float | None) -> str:
    """Formats a change in a mean score: -0.4 is "−0.40"."""
    return MISSING if change is None else _signed(change, score(abs(change)))


def scores(base: float | None, head: float | None) -> str:
    """Formats a score on both sides: "1.00 → 0.60"."""
    return f"{score(base, head)} → {score(head, base)}"


def difference(change: float) -> str:
    """Formats a change in a score: 0.05 is "+0.05"."""
    return _signed(change, f"{abs(change):.2f}", zero="+")


def milliseconds(change: float) -> str:
    return _signed(change, f"{abs(change):,.0f}", zero="+") + " ms"


def money(usd: float) -> str:
    if 0 < usd < 0.0001:
        return "under $0.0001"
    return f"${usd:.4f}" if 0 < round(usd, 4) < 0.01 else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def _signed(value: float, size: str, zero: str = "") -> str:
    return (zero if not size.strip("0.") else "−" if value < 0 else "+") + size
