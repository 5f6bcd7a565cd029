"""The headline of a dry run."""

from collections.abc import Callable

from evalsieve.report import figures, plain
from evalsieve.result.model import Estimate, Forecast


def describe_estimate(estimate: Estimate) -> str:
    caveat = "; more if your code or a tool loop makes further calls" if estimate.unknown_calls else ""
    return _figures(estimate) + caveat


def _figures(estimate: Estimate) -> str:
    likely, finer = estimate.likely, estimate.finer
    if not likely:
        return f"Dry run, nothing checked: about {figures.count(estimate.calls, 'call')} ({plain.cost(estimate.cost)})"
    cost = _span(likely.cost, figures.money) if likely.cost else "cost unknown"
    calls, time = _span(likely.calls, "{:,}".format), _span(likely.seconds, figures.duration)
    text = f"Dry run, nothing checked: a harmless change takes {calls} calls ({cost}, {time})"
    if not (likely.resolution and likely.resolution < 1 and finer and finer.resolution):
        return text
    now, then = _resolution(likely), _resolution(finer)
    return f"{text} at a resolution of {now}, or {_span(finer.calls, '{:,}'.format)} at {then}"


def _resolution(forecast: Forecast) -> str:
    coarsest = forecast.resolution or 1.0
    return _span((forecast.finest or coarsest, coarsest), figures.resolution).replace(" points to", " to")


def _span(ends: tuple[float, float], show: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(show, ends)))
