"""What a target said to one case, and how it was graded. Stored, and shown in results."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from msgspec import Struct, json

from evalsieve.errors import CaseError

Finish = Literal["stop", "length", "refusal", "tool_calls", "step_limit"]


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    arguments: Any = None  # the parsed object, or the model's own text where that is not one


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """Tokens. `input` includes `cached` and `cache_write`; `output` includes `reasoning`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output


class Answer(Struct, omit_defaults=True):
    text: str
    latency_ms: float = 0.0  # of the attempt that succeeded, without time spent in a queue
    finish: Finish = "stop"
    reasoning: str = ""
    tool_calls: list[ToolCall] | None = None  # None: nothing is known about them
    usage: Usage | None = None
    cost: float | None = None  # USD; None is unknown, never free
    reported: bool = False  # `cost` is the provider's own figure, not one worked out from a price
    steps: int | None = None  # model calls behind this answer, where known
    model: str = ""  # the model that really answered
    reads: dict[str, str | None] = {}  # files opened at run time: path to `Revision.digest`


class CheckResult(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str  # the check in words, such as `must mention "14 days"`
    passed: bool | None  # None: a paid check that was skipped
    reason: str = ""
    metric: str | None = None
    score: float | None = None
    judge: str | None = None  # the model that really graded it


class PaidCaseError(CaseError):
    """A case that was lost after some of its model calls had been billed."""

    def __init__(self, message: str, bills: Iterable[Answer] = ()) -> None:
        super().__init__(message)
        self.bills = [bill for bill in bills if bill.usage or bill.cost]


@contextmanager
def billed(bills: Iterable[Answer]) -> Iterator[None]:
    """Keeps what a sample has cost so far in the accounts, should its case be lost in this block."""
    try:
        yield
    except CaseError as error:
        raise PaidCaseError(str(error), bills) from None


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.encode(value).decode()


def total_usage(parts: Iterable[Usage | None]) -> Usage | None:
    """The sum, or None if any part is unknown or there are none."""
    rows = []
    for part in parts:
        if part is None:
            return None
        rows.append((part.input, part.output, part.cached, part.cache_write, part.reasoning))
    return Usage(*map(sum, zip(*rows, strict=True))) if rows else None


def total_cost(parts: Iterable[float | None]) -> float | None:
    """The sum, or None if any part is unknown or there are none."""
    costs = list(parts)
    known = [cost for cost in costs if cost is not None]
    return sum(known) if costs and len(known) == len(costs) else None
