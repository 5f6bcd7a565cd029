"""What `calibrate` finds. Rates are fractions. It holds nothing of a held-out case."""

from msgspec import Struct, field

from evalsieve.result.model import FORMAT, Calls, Estimate, RunVerdict, Spend


class MeanCalibration(Struct, kw_only=True):
    runs: list[float]  # the mean score of each run
    floor: float  # what `run`'s mean stays at or above
    min_mean: float | None  # the threshold that this supports; None: none above 0
    configured: float | None  # the one in force before this calibration
    written: bool = False

    @property
    def supported(self) -> float | None:
        return self.min_mean


class SliceCalibration(Struct, kw_only=True):
    name: str
    cases: int
    runs: list[float]  # the pass rate of each run
    floor: float  # what `run`'s majority vote stays at or above
    min_pass_rate: float | None  # the threshold that this supports; None: none above 0
    configured: float | None  # the one in force before this calibration
    max_drop: float
    detectable_drop: float | None  # None: not even all its cases breaking would reliably block
    written: bool = False
    resolution: float | None = None  # the drop that a clean pass rules out
    means: dict[str, MeanCalibration] = {}  # of its graded metrics

    @property
    def supported(self) -> float | None:
        return self.min_pass_rate

    @property
    def floors(self) -> "list[SliceCalibration | MeanCalibration]":
        return [self, *self.means.values()]


def is_new_or_higher(floor: SliceCalibration | MeanCalibration) -> bool:
    return (floor.supported or 0) > (floor.configured or 0)


class FlakyCase(Struct):
    id: str
    passed: int
    samples: int
    critical: bool
    failing: list[str]  # the checks that failed, in words


class Wording(Struct):
    text: str
    count: int


class BrittleAssertion(Struct):
    case: str
    check: str
    failed: int
    samples: int
    wordings: list[Wording]  # what the failing answers said in that place
    near: bool  # one of them differs only in spelling or form


class CheckCost(Struct):
    """The mean for a harmless change that reaches every case, judge calls included."""

    calls: float
    cost: float | None
    cold_calls: float  # with no stored base
    cold_cost: float | None
    resolution: float | None = None  # of the suite as a whole


class SuiteCalibration(Struct, kw_only=True):
    name: str
    overall: SliceCalibration
    slices: list[SliceCalibration]
    floor_by_samples: dict[int, float]  # the suite's floor for each `run --samples`
    settles_at: int | None
    flaky: list[FlakyCase]
    never_pass: list[str]
    brittle: list[BrittleAssertion]
    check: CheckCost
    finer_check: CheckCost | None = None  # with the suite's resolution halfway to its `max_drop`


class Calibration(Struct, kw_only=True):
    format: int = FORMAT
    verdict: RunVerdict
    project: str
    runs: int
    suites: list[SuiteCalibration] = []
    notes: list[str] = []
    estimate: Estimate | None = None  # set by a dry run, which measures nothing
    calls: Calls = field(default_factory=Calls)
    spend: Spend = field(default_factory=Spend)
