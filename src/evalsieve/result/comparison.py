"""What `compare` found. Scores run from 0 to 1, and money is USD."""

from typing import Literal

from msgspec import Struct, field

from evalsieve.result.model import FORMAT, Calls, Spend

# too_close: the race reached its limit of samples. undecided: a cap or an error ended it. same: it repeats another.
Standing = Literal["best", "tied", "behind", "too_close", "undecided", "same", "error"]


class GateVerdict(Struct):
    """What the gate says about going from `base` to a candidate."""

    base: str
    status: Literal["pass", "fail", "too_close"]
    breaches: list[str] = []  # each in words
    slices: list[str] = []  # the tags that block, or that are too close to call
    resolution: float | None = None  # the drop over the whole suite that a pass rules out


class CandidateResult(Struct):
    name: str
    status: Standing
    current: bool = False
    score: float | None = None  # over the whole suite, even if only some cases ran
    low: float | None = None
    high: float | None = None
    cost: float | None = None  # of one answer, without its judge; None: unknown
    cost_per_1000: float | None = None
    latency_ms: float | None = None  # the median
    cases: int = 0  # behind the score
    samples: int = 0
    as_good: bool | None = None  # as the best; None: not put to the test
    gates: list[GateVerdict] = []  # against the best, and against the current configuration
    same_as: str | None = None
    error: str | None = None  # why it could not run
    note: str | None = None


class ShownAnswer(Struct):
    text: str
    score: float
    passed: bool
    reason: str = ""  # its error, or the checks that it failed


class ComparedAnswers(Struct):
    id: str
    input: str
    tags: list[str]
    answers: dict[str, ShownAnswer]  # the first of each candidate that ran the case


class ConfigEdit(Struct):
    candidate: str
    path: str
    yaml: str  # the keys to merge into that file


class Outlook(Struct):
    """What `--dry-run` expects: the first round, and one sample of every case for every candidate."""

    calls: int
    cost: float | None
    sweep_calls: int
    sweep_cost: float | None
    unknown_calls: bool = False  # as in `Estimate`


class Comparison(Struct, kw_only=True):
    format: int = FORMAT
    command: Literal["compare"] = "compare"
    suite: str
    size: int = 0  # its cases
    measure: Literal["pass rate", "mean score", "win rate"] = "pass rate"
    margin: float = 0.0  # scores within it are tied
    best: str | None = None
    cheapest_as_good: str | None = None
    candidates: list[CandidateResult] = []  # best first
    undecided: list[str] = []  # those that could yet be the best, or as good
    edit: ConfigEdit | None = None
    errors: list[str] = []  # why it did not finish
    notes: list[str] = []
    estimate: Outlook | None = None
    calls: Calls = field(default_factory=Calls)
    spend: Spend = field(default_factory=Spend)
    cases: list[ComparedAnswers] = []  # those on which the candidates differ most; never a held-out one
