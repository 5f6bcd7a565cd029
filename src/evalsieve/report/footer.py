"""A report's last line."""

from collections.abc import Iterator

from evalsieve.report import figures
from evalsieve.report.formatter import Formatter
from evalsieve.report.plain import cost, describe_calls
from evalsieve.result.model import JudgeInfo, Result


def footer(result: Result, fmt: Formatter) -> str:
    """Returns the report's last line: calls, spend, duration, judges, config file and base commit."""
    calls = describe_calls(result.calls, judge_apart=True)
    ran = result.calls.made or result.calls.reused or result.verdict != "error"
    parts = [calls, *_spend(result), figures.duration(result.seconds)] if ran else []
    judges = {_judge(judge, fmt): None for suite in result.suites for judge in suite.judges}
    parts += list(judges)[:3]
    if result.project != "evalsieve.yaml" and result.project:
        parts.append(fmt.name(result.project))
    if result.base:
        parts.append(f"base {fmt.name(result.base[:7])}")
    return " · ".join(parts)


def _spend(result: Result) -> Iterator[str]:
    spend = result.spend
    if not result.calls.made:
        return
    target = cost(spend.target)
    if spend.judge is None:
        yield f"{target}, judge cost unknown"
    else:
        yield f"{target}, judge {figures.money(spend.judge)}" if spend.judge or result.calls.judge else target
    if None in (spend.target, spend.judge) and spend.tokens:
        yield figures.count(spend.tokens, "token")


def _judge(judge: JudgeInfo, fmt: Formatter) -> str:
    others = [name for name in judge.answered_as if name != judge.model]
    text = f"judge {fmt.name(judge.model)}" + (f" as {fmt.names(others, 2)}" if others else "")
    if judge.agreement is None:
        return f"{text}, not calibrated"
    kappa = "" if judge.kappa is None else f", κ {judge.kappa:.2f}"
    labels = figures.count(judge.labels, "label")
    return f"{text}, {figures.percent(judge.agreement)} agreement with {labels}{kappa}"
