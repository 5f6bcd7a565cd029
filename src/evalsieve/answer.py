"""A target's answer to one case, and the results of its checks.

These are written to the store and to result files, so their field names and defaults must not change.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from msgspec import DecodeError, Struct, json

from evalsieve.empty import NO_ENTRIES
from evalsieve.errors import CaseError

REFUSALS = "refusals"  # the built-in metric
TIE = 0.5  # the score of an answer that is neither better nor worse than another
NEEDS_FIELDS = {"evalsieve": "needs fields"}  # the worker's reply for a check whose answer has none on record

# Characters that take no room: the soft hyphen, zero-width spaces and joiners, and marks of direction or style.
INVISIBLE = (
    "\u00ad\u061c\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2066\u2067\u2068\u2069\ufe0e\ufe0f\ufeff"
)
_VISIBLE = re.compile(rf"[^\s{INVISIBLE}]")

Finish = Literal["stop", "length", "refusal", "tool_calls", "step_limit"]


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    arguments: Any = None  # a parsed JSON object, or the model's raw text if it wrote no valid one


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """Token counts. `input` includes `cached` and `cache_write`; `output` includes `reasoning`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output


class ModelCall(Struct, frozen=True, gc=False):
    """A request as it was sent, secrets and all. The sampler redacts it into the store, and drops it."""

    url: str
    body: bytes
    reply: bytes = b""  # from `reply_of`; empty if there was none, or if it is the sample's whole answer


class Answer(Struct, omit_defaults=True, gc=False):
    """A target's output for one case, with its tool calls, latency, tokens and cost."""

    text: str
    latency_ms: float = 0.0  # of the attempt that succeeded, without time spent in a queue
    finish: Finish = "stop"
    reasoning: str = ""
    tool_calls: list[ToolCall] | None = None  # None: unknown, as for an app whose calls were not recorded
    usage: Usage | None = None
    cost: float | None = None  # USD; None means unknown, not free
    reported: bool = False  # whether `cost` came from the provider, and not from a price list
    steps: int | None = None  # model calls behind this answer, where known
    model: str = ""  # the model that really answered
    version: str = ""  # of the service that answered, if it names one
    reads: dict[str, str | None] = {}  # what a code target loaded, with digests; see targets/code/digests.py
    packages: list[str] | None = None  # those that it imported; None if it was not traced
    # A code target's other keys beside `output`. None for a prompt, and for an answer stored by 0.1.0.
    fields: dict[str, Any] | None = None
    lost_fields: dict[str, str] = {}  # those that could not be kept, each with the reason
    raw: str = ""  # the text with its reasoning, if that is in tags that a prompt may ask for
    other_calls: int = 0  # recorded requests to a model that are not `steps`, as for embeddings
    rejection: str = ""  # the provider's error, if it rejected the app's last request and the app went on
    unrecorded: str = ""  # a protocol, such as gRPC, by which the app reaches a model without being recorded
    sent: str = ""  # the name of its requests in the store
    # These two only pass from the target to the sampler.
    requests: tuple[ModelCall, ...] = ()
    earlier_replies: tuple[str, ...] = ()  # a function's, to all but the last turn

    def __post_init__(self) -> None:
        self.reads, self.lost_fields = self.reads or NO_ENTRIES, self.lost_fields or NO_ENTRIES
        self.model = sys.intern(self.model)

    @property
    def calls(self) -> int:
        """The model requests behind this answer. 0 if they are unknown."""
        return (self.steps or 0) + self.other_calls


class CheckResult(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str  # the check in words, such as `must mention "14 days"`
    passed: bool | None  # None: a paid check that was skipped
    reason: str = ""
    metric: str | None = None
    score: float | None = None  # of a graded check: from 0 to 1, before `not`
    judge: str | None = None  # the model that really graded it
    free: bool = False  # no model gave the score
    score_only: bool = False  # it passes whatever its score
    pairwise: bool = False  # its score, if any, is against base's answer: 1 better, 0.5 a tie, 0 worse

    @property
    def is_unscored(self) -> bool:
        """Whether it is a pairwise check that has had no other answer to compare with."""
        return self.pairwise and self.score is None

    @property
    def is_paid_verdict(self) -> bool:
        return self.score is not None and not self.free


class PaidCaseError(CaseError):
    """A `CaseError` that came after some model calls were paid for, which still count as spend."""

    def __init__(self, message: str, calls: Sequence[Answer], rejection: str) -> None:
        super().__init__(message)
        self.rejection = rejection or next((call.rejection for call in calls if call.rejection), "")
        self.calls = sum(call.calls for call in calls) + bool(rejection)
        self.paid_calls = [call for call in calls if call.usage or call.cost]
        self.requests = tuple(request for call in calls for request in call.requests)


@contextmanager
def keep_cost_on_error(calls: Sequence[Answer]) -> Iterator[None]:
    """Turns a `CaseError` in this block into a `PaidCaseError` that carries the cost of `calls`."""
    try:
        yield
    except CaseError as error:
        paid = PaidCaseError(str(error), calls, error.rejection)
        paid.requests += error.requests
        raise paid from None


def tool_call(name: str, arguments: Any) -> ToolCall:
    """Returns a call with its arguments parsed. Any that are not a JSON object stay text, for a check to fail."""
    if not isinstance(arguments, str):
        return ToolCall(name, {} if arguments is None else arguments)
    parsed = json_or(arguments or "{}", None)
    return ToolCall(name, parsed if isinstance(parsed, dict) else arguments)


def reply_of(answer: Answer) -> bytes:
    """Returns a model's reply as the JSON of a transcript's turn."""
    return json.encode({"role": "assistant", "text": answer.text, "tool_calls": answer.tool_calls or []})


def is_blank(text: str) -> bool:
    """Returns whether the text shows nothing."""
    return not _VISIBLE.search(text)


def as_text(value: object) -> str:
    """Returns a string unchanged, and any other value as JSON."""
    return value if isinstance(value, str) else json.encode(value).decode()


def json_or(text: str, default: Any) -> Any:
    """Returns the text parsed as JSON, or `default` if it is not JSON."""
    try:
        return json.decode(text)
    except (DecodeError, RecursionError):
        return default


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
