"""All that sampling found out about a suite. It holds nothing of a held-out case but its figures."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import astuple

from evalsieve.empty import NO_ENTRIES
from evalsieve.project.cases import Case
from evalsieve.result.model import CaseResult, CaseStatus, Caveat, Edit, JudgeInfo, Sample, Side
from evalsieve.stats.evidence import Evidence
from evalsieve.stats.model import Rule
from evalsieve.stats.noise import CaseScores
from evalsieve.verdict.reasons import Reason


class SuiteInfo(Struct, frozen=True, kw_only=True):
    """What is known about a suite before any call."""

    name: str
    size: int  # its cases, whether or not the change reaches them
    tag_sizes: dict[str, int] = {}
    edits: list[Edit] = []
    removed: bool = False  # by this change
    is_partial: bool = False  # only chosen cases run, and `size` counts those
    chain: list[str] = []  # from a changed file to the suite's target
    reached_because: str | None = None  # where no chain says so
    may_go_unchecked: bool = False  # an `accept` entry lets it through if it cannot run
    may_go_uncompared: bool = False  # it is new, or an `accept` entry lets its floors stand in for base
    replaced_judges: dict[str, str] = {}  # each new judge, and the one that base had
    base_commit: str = ""
    caveats: list[Caveat] = []
    missing_runtime: str = ""  # base's, if it has to run on head's
    runs_code: bool = False  # its target is code that runs here, whose model calls can be recorded


class MeanFloor(Struct, frozen=True):
    tag: str | None  # None: the whole suite
    metric: str
    floor: float
    accepted: bool = False


class Floors(Struct, frozen=True):
    """The pass rates to reach by majority vote, and how many cases must have voted."""

    suite: float
    tags: dict[str, float | None]
    cases: int
    held_out_cases: int
    means: list[MeanFloor] = []


class RuleEvidence(Struct, frozen=True):
    rule: Rule  # without its members
    sampled: int  # cases
    stored_base: bool  # some of base's samples come from an earlier run
    found: Evidence


class CaseEvidence(Struct, frozen=True, omit_defaults=True):
    position: int  # in the suite
    result: CaseResult
    held_out: bool = False
    judge_effect: int | None = None  # the new judge's grade of base's answer, minus the old judge's
    since_release: CaseScores | None = None  # the passes of a snapshot's answers, then of head's first
    scores_since_release: dict[str, CaseScores] = {}  # the same for each graded metric
    only_if_blamed: bool = False  # it is shown only if it pulls down a mean


class UncomparedCase(CaseEvidence, frozen=True, kw_only=True):
    """Head's majority vote on a case that base cannot run, or cannot be graded on in full."""

    base_error: str
    is_new: bool = False  # the change adds the case, or what base cannot run of it
    in_part: bool = False  # its old version, or its other checks, were compared
    fails_on_base: bool = False  # on that part, so a failure on head is no news


class SuiteEvidence(Struct, frozen=True, kw_only=True):
    info: SuiteInfo
    affected: bool
    errors: list[str] = []
    waits_for: str | None = None  # the suite whose error kept this one from starting
    not_compared: Reason | None = None
    judges: list[JudgeInfo] = []
    means: list[str] = []  # the metrics that turned out to be graded
    service_versions: list[tuple[str, str]] = []  # each side, and the version that its service named
    # From comparing base with head.
    rules: list[RuleEvidence] = []
    cases: list[CaseEvidence] = []
    held_out: list[CaseScores] = []
    base_is_saved: bool = False  # a snapshot's answers stood in for base, and can run out
    uncompared: list[UncomparedCase] = []
    head_floors: Floors | None = None  # for the cases and means that base has no figure for
    unreached_case_passes: bool = False  # looked for only if no compared case passes
    # From sampling head alone.
    floors: Floors | None = None  # set whenever votes were taken
    votes: list[CaseEvidence] = []


def merge_evidence(parts: Sequence[SuiteEvidence]) -> SuiteEvidence:
    """Joins the evidence on different cases of one suite: lists add up, and otherwise any value that is set wins."""
    fields = zip(SuiteEvidence.__struct_fields__, zip(*map(astuple, parts), strict=True), strict=True)
    return SuiteEvidence(
        **{
            name: list(chain(*values))
            if isinstance(values[0], list)
            else next(filter(None, values), values[0])  # type: ignore[arg-type]
            for name, values in fields
        }
    )


def case_result(
    case: Case, status: CaseStatus, head: Sequence[Sample], base: Sequence[Sample] = ()
) -> CaseResult:
    about = {
        name: getattr(case, name)
        for name in ("input", "turns", "files", "vars", "expected", "tags", "critical", "file", "line")
    }
    return CaseResult(
        case.id, status, Side.of(base) if base else None, Side.of(head), scores=NO_ENTRIES, **about
    )
