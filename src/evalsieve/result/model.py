"""The result's shape. Rates are fractions, money is USD, and paths start at the repository's root."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, UnsetType, field
from msgspec.structs import replace

from evalsieve.answer import Answer, CheckResult, total_cost
from evalsieve.attachment import FileInfo
from evalsieve.result.blame import BlameSearch, Culprit
from evalsieve.result.changes import FileChange, UntestedInstruction
from evalsieve.result.history import History
from evalsieve.result.transcript import Transcript

FORMAT = 1


RunVerdict = Literal["pass", "fail", "error"]
EXIT_CODES: dict[RunVerdict, int] = {"pass": 0, "fail": 1, "error": 2}


class Sample(Struct, omit_defaults=True, gc=False):
    """One graded answer."""

    passed: bool
    checks: list[CheckResult] = []
    answer: Answer | None = None  # None with `error`
    error: str | None = None  # a permanent one, such as a crash in the user's code
    paired: bool = False  # drawn at the same time as the other side's, to confirm
    scores: dict[str, float] = {}  # from 0 to 1, by metric; one that was not measured is missing
    sent: str = ""  # with `error`, as in `Answer`


class Side(Struct, gc=False):
    passed: int
    samples: int
    records: list[Sample] = []
    transcript: Transcript | UnsetType = UNSET  # for the cases that need attention most; false if unset

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Side":
        return cls(sum(sample.passed for sample in samples), len(samples), list(samples))

    @property
    def mostly_passes(self) -> bool:
        return self.passed * 2 > self.samples

    @property
    def mostly_fails(self) -> bool:
        return self.passed * 2 < self.samples


# The first five compare two sides. `passed` and `failed` are majority votes, with nothing to compare with.
# A case that has only pairwise checks is then `ungraded`.
CaseStatus = Literal[
    "regressed", "fixed", "flaky", "drifted", "same", "passed", "failed", "ungraded", "error"
]
_WORST_FIRST = ("regressed", "failed", "error", "fixed", "drifted", "flaky", "same", "passed", "ungraded")


class CaseResult(Struct, omit_defaults=True, gc=False):
    id: str
    status: CaseStatus
    base: Side | None
    head: Side
    input: str | list[dict[str, Any]] = ""
    vars: dict[str, Any] = {}
    expected: str | None = None
    tags: list[str] = []
    critical: bool = False
    file: str | None = None
    line: int | None = None
    old_form: bool = False  # scored as base defined it; the new form, if any, has its own entry
    accepted: bool = False
    note: str | None = None  # why it was not compared, or could not run
    scores: "dict[str, Movement]" = {}  # its own mean of each graded metric
    pulls_down: str | None = None  # a mean that breaches its limit or is in doubt, and that this case lowers
    files: list[FileInfo] = []
    selected: bool = False  # by `--case`, `--tag` or `--failed`
    turns: list[str] = []  # the user's follow-up messages

    @property
    def rank(self) -> int:
        """Its place in a report, by status. The cases that need attention have the lowest."""
        return 0 if self.pulls_down and self.status != "failed" else _WORST_FIRST.index(self.status)


class ShownCase(Struct, kw_only=True):
    """What `show` writes. Each side has its transcript."""

    format: int = FORMAT
    suite: str
    command: Literal["check", "run"]  # that last ran it
    created: str
    case: CaseResult


class Movement(Struct, omit_defaults=True):
    """One figure on both sides.

    For a metric, `change` and `limit` are differences of rates, and the limit is on a fall, except for
    `refusals`, where it is on a rise. For cost (the mean per answer) and latency (the median, in ms),
    they are relative: 0.12 is +12%.
    """

    base: float | None
    head: float | None
    change: float | None = None
    limit: float | None = None  # None: not gated
    resolution: float | None = None  # of a gated metric, as in `SliceResult`
    in_tokens: bool = False  # cost is in tokens, since a price is unknown
    recorded: bool = False  # base's latency comes from an earlier run
    mean: bool = False  # the metric is a mean of graded scores
    floor: float | None = None
    measured: int = 0  # cases that have a mean's score
    low: float | None = None  # of a metric, as in `SliceResult`
    high: float | None = None
    too_close: bool = False
    old_form: bool = False  # as base defined the cases, since that is what fell
    ties: float | None = None  # set for a pairwise mean, which is head's win rate: the share of ties


class Breach(Struct, omit_defaults=True):
    """One reason why a slice blocks, or would without an `accept` entry."""

    kind: Literal["drop", "floor", "critical", "crash", "metric", "cost", "latency"]
    name: str | None = None  # the case for critical and crash; the metric for metric, and for a floor of one
    change: float | None = None  # as in `Movement`
    limit: float | None = None  # for floor, the floor
    old_form: bool = False  # found by scoring the cases as base defined them
    accepted: bool = False
    broken: int = 0  # cases that broke outright, if they block while `change` is within the limit
    uncompared: int = 0  # for floor: the failing cases that base cannot run, where they alone breach it


SliceStatus = Literal["pass", "fail", "accepted", "error"]


def slice_status(breaches: Sequence[Breach], undecided: bool) -> SliceStatus:
    if any(not breach.accepted for breach in breaches):
        return "fail"
    return "error" if undecided else "accepted" if breaches else "pass"


class SliceResult(Struct, omit_defaults=True):
    name: str
    base: float | None  # None: not compared, or not measured
    head: float | None
    status: SliceStatus
    cases: int = 0
    measured: int = 0  # cases behind `base` and `head`; the change cannot reach the others
    change: float | None = None  # over all `cases`
    low: float | None = None  # the range that `change` probably lies in
    high: float | None = None
    max_drop: float | None = None
    resolution: float | None = None  # unless `too_close`, a pass rules out a drop of this size
    floor: float | None = None
    too_close: bool = False  # passed, but a drop in its pass rate or in a gated metric is not ruled out
    only_means_close: bool = False  # `too_close` is due to its mean scores alone
    unfinished: bool = False  # with `too_close`: its sampling stopped, since the run was already blocked
    stored_base: bool = False  # what its pass rules out rests on samples of base from an earlier run
    below_floor: bool = False  # with "pass": base is too, and head is no worse
    breaches: list[Breach] = []
    metrics: dict[str, Movement] = {}
    cost: Movement | None = None
    latency: Movement | None = None


class Edit(Struct, omit_defaults=True):
    """A change to the evals themselves, which a reviewer should know about."""

    kind: Literal["added", "edited", "removed", "renamed", "loosened"]
    subject: Literal["case", "suite", "slice", "threshold", "judge"]
    name: str
    detail: str = ""


class JudgeInfo(Struct, omit_defaults=True):
    model: str  # as configured
    answered_as: list[str] = []  # as the provider named it
    agreement: float | None = None  # with the user's labels; None: not calibrated
    kappa: float | None = None
    labels: int = 0
    previous: str | None = None  # base's judge, if it was another
    effect: float | None = None  # change in base's pass rate that the new judge alone causes


class SinceRelease(Struct, omit_defaults=True):
    """The snapshot's answers beside head's first ones, on the same checks, whoever caused the difference."""

    then: float
    now: float
    fell: bool  # beyond noise
    means: "dict[str, SinceRelease]" = {}  # the same for each graded metric


class Caveat(Struct, frozen=True):
    """Something that a suite's pass takes on trust. The headline says it."""

    text: str  # follows the suite's name
    advice: str  # how to do without it


class SuiteResult(Struct):
    name: str
    affected: bool
    status: Literal["pass", "fail", "accepted", "error", "unchecked", "skipped"]
    overall: SliceResult | None = None  # the suite as a whole, with its critical cases' breaches
    slices: list[SliceResult] = []  # one for each tag, whether the change reached it or not
    cases: list[CaseResult] = []  # those that ran; never a held-out one
    holdout: SliceResult | None = None
    overfitting: bool = False
    not_compared: str | None = None  # why head was gated on its floor alone
    error: str | None = None
    removed: bool = False  # by this change, so it ran as base defined it
    edits: list[Edit] = []
    chain: list[str] = []  # from a changed file to the suite's target
    reason: str | None = None  # why it ran, where no chain says so
    judges: list[JudgeInfo] = []
    since_release: SinceRelease | None = None
    waits_for: str | None = None  # the suite whose error kept this one from starting
    scores_only: bool = False  # no check could fail a sample, so its pass rates say nothing
    needs_floor: bool = False  # it ran in full, and its only error is that nothing could have failed it
    uncompared_means: list[str] = []  # base has no score for most of their cases, so only a floor gates those
    caveats: list[Caveat] = []


class Consumer(Struct):
    """A file that uses a changed file, directly or not."""

    path: str
    chain: list[str]  # from the changed file to `path`
    suites: list[str] = []  # the evals that cover it


class UncheckedConfig(Struct):
    """Another config of the repository, which the change may reach."""

    path: str
    command: str  # that checks it, from the repository's root


class Accepted(Struct, omit_defaults=True):
    suite: str
    reason: str
    slice: str | None = None
    case: str | None = None
    metric: str | None = None
    unchecked: bool = False
    uncompared: bool = False  # head may be gated without base; it accepts no failure

    @property
    def covers_suite(self) -> bool:
        """Whether it accepts any regression in its suite."""
        return not (self.slice or self.case or self.metric or self.uncompared)


class Calls(Struct):
    """Requests to a model, without their retries. A sample whose requests are unknown counts as one."""

    made: int = 0  # by this run
    reused: int = 0  # those behind the answers and grades that came from the store
    judge: int = 0  # the judge's part of `made`
    unrecorded: int | UnsetType = UNSET  # the part of `made`, if any, that is runs of the user's code


class Spend(Struct):
    """Money spent by this run. None: some call had no known price."""

    target: float | None = 0.0
    judge: float | None = 0.0
    tokens: int = 0


class Forecast(Struct):
    """What checking a harmless change takes: from a model that never varies, to a very flaky one."""

    resolution: float | None  # the coarsest of the suites'
    calls: tuple[int, int]
    cost: tuple[float, float] | None
    seconds: tuple[float, float]
    finest: float | None = None  # `resolution` at best, where it turns on what a `python` check returns


class Estimate(Struct):
    """What `--dry-run` expects."""

    calls: int  # if nothing looks worse
    most_calls: int
    cost: float | None
    most_cost: float | None
    likely: Forecast | None = None  # set where a change is compared with base
    finer: Forecast | None = None  # the same, with each suite's resolutions halfway to their limits
    blame_calls: int = 0  # the most that blame would make after a block, on top of `most_calls`
    blame_cost: float | None = None
    unknown_calls: bool = False  # some samples may take more calls than were counted: no stored answer says


class Part(Struct):
    """What one shard hands to `merge`."""

    number: int
    count: int
    identity: dict[str, str]  # digests of what all shards of a run have in common
    shares: Raw  # its findings on each suite
    errors: list[str] = []


class Result(Struct, kw_only=True):
    format: int = FORMAT
    verdict: RunVerdict
    command: Literal["check", "run"] = "check"
    errors: list[str] = []  # those that belong to no one suite
    notes: list[str] = []  # sentences for the reader that change no verdict
    calls: Calls = field(default_factory=Calls)
    spend: Spend = field(default_factory=Spend)
    seconds: float = 0.0
    created: str = ""  # ISO 8601, UTC
    project: str = "evalsieve.yaml"  # the config, which tells projects in one repository apart
    base: str | None = None  # a commit
    against: str | None = None  # a snapshot that stands in for base
    head: str | None = None  # the commit that the working tree is on
    only: list[str] = []  # the suites and options that narrowed it: this is then not the gate's verdict
    fresh: bool = False
    tier: Literal["full", "fast"] = "full"
    review: Literal["optional", "required"] = "optional"
    estimate: Estimate | None = None  # set by a dry run, which decides nothing
    shard: Part | None = None  # set by a shard, whose verdict is always "error"
    accepted: list[Accepted] = []
    changes: list[FileChange] = []
    untested: list[UntestedInstruction] = []
    consumers: list[Consumer] = []
    not_followed: list[str] = []  # the languages in which there may be further consumers
    unchecked_configs: list[UncheckedConfig] = []
    suites: list[SuiteResult] = []
    blame: list[Culprit] = []  # only confirmed ones
    blame_searches: list[BlameSearch] = []  # one for each blocked suite, where blame ran
    history: History | None = None  # set by --record
    files: dict[str, bytes] = {}  # the content of some of the cases' files, by digest, for the HTML report
    shared: list[Any] = []  # only in the file, where "$shared/0" in a transcript stands for the first

    @property
    def is_complete(self) -> bool:
        """Whether every suite has its figures, even if one has no verdict for want of a floor."""
        return self.verdict != "error" or (
            bool(self.suites)
            and not self.errors
            and all(s.status != "error" or s.needs_floor for s in self.suites)
        )


def add_up_runs(results: Sequence[Result]) -> Result:
    """The first result, with the calls, spend and notes of all. They ran side by side, as parts of one run."""
    calls, spends = [result.calls for result in results], [result.spend for result in results]
    return replace(
        results[0],
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
        calls=Calls(
            sum(c.made for c in calls),
            sum(c.reused for c in calls),
            sum(c.judge for c in calls),
            sum(c.unrecorded or 0 for c in calls) or UNSET,
        ),
        spend=Spend(
            total_cost(s.target for s in spends),
            total_cost(s.judge for s in spends),
            sum(s.tokens for s in spends),
        ),
        seconds=max(result.seconds for result in results),
        created=max(result.created for result in results),
    )
