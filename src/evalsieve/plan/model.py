"""What the planner hands to the sampling step. A `SuitePlan` is skipped, compared, uncompared or failed."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from evalsieve.answer import Answer
from evalsieve.errors import InputError
from evalsieve.plan.snapshot import SavedCase
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.result.model import Caveat
from evalsieve.stats.model import Rule
from evalsieve.targets.target import Target
from evalsieve.verdict.evidence import Floors, SuiteInfo
from evalsieve.verdict.reasons import Reason
from evalsieve.verdict.rules import Waiver


class Variant(Struct, frozen=True):
    """A named target that can be run: base, head, or any other version of a suite's prompt, model or code."""

    name: str
    suite: Suite
    target: Target

    def request(self, case: Case) -> "Request":
        try:
            case = self.suite.as_asked(case)
            return Request(self, case, self.target.key(self.suite.for_target(case)))
        except InputError as error:  # such as a prompt that needs a variable which the case lacks
            return Request(self, case, b"", str(error))


class Request(Struct, frozen=True):
    """One case put to one variant."""

    variant: Variant
    case: Case
    key: bytes  # in the store; requests with equal keys share their answers
    error: str | None = None  # why it cannot be sent
    saved: Sequence[Answer] = ()  # a snapshot's answers, used in place of stored ones
    needs_fields: bool = False  # even if the case's checks do not read them

    def can_reuse(self, answer: Answer) -> bool:
        """Whether a stored answer still holds. One that can never be drawn again is taken as it is."""
        predates_fields = answer.fields is None and not self.variant.suite.config.prompt
        if predates_fields and (self.needs_fields or self.case.may_read_fields):
            return False
        return self.error is not None or self.variant.target.accepts(answer)


class RequestPair(Struct, frozen=True, eq=False):
    """The same question put to base and to head."""

    base: Request
    head: Request
    identical: bool  # the change cannot have moved the answer, so one sample serves both
    saved: SavedCase | None = None  # the question in a snapshot
    spare: Sequence[Answer] | None = None  # where base cannot run: saved answers to pair head's with
    if_opened: frozenset[str] = frozenset()  # as in `CodeReach`

    def serves_head_too(self, of_base: Answer) -> bool:
        """Whether an answer shows that it opened nothing that the change edits."""
        is_untouched = bool(self.if_opened) and self.if_opened.isdisjoint(of_base.reads)
        return is_untouched and self.head.can_reuse(of_base)


class CodeReach(Struct, frozen=True):
    """Whether a change reaches a suite's code."""

    unreached: bool = False  # the answers cannot differ, even if the two sides' keys do
    because: str | None = None  # why they can, even if the keys are equal
    changed_file: str | None = None
    is_seen: bool = False  # the target was seen to load that, so a stored answer shows which side it is from
    # Set if only an answer with one of these reads, or an outdated one, differs.
    if_opened: frozenset[str] = frozenset()
    packages_differ: bool = False  # that is the reason, and each side gets its own
    runtime_differs: bool = False  # that is the reason, and no stored answer shows which runtime gave it
    missing_runtime: str = ""  # base's, if it has to run on head's
    caveats: tuple[Caveat, ...] = ()
    rests_on_uses: bool = False  # only `uses` says that the change does not reach it
    checks: dict[str, "CodeReach"] = {}  # how it reaches the code of checks, beyond what analysis finds
    doubted_checks: tuple[str, ...] = ()  # those that could read a changed file unseen


class CaseVersion(Struct, frozen=True):
    """A case as one revision defines it. Its checks grade both sides' answers."""

    case: Case
    suite: Suite  # the one whose code its checks run
    requests: RequestPair


class ComparedCase(Struct, frozen=True):
    """A case to sample on base and on head."""

    position: int  # in the suite; rules name cases by it
    new: CaseVersion | None  # None if the change removes it
    old: CaseVersion | None = None  # set if base graded it differently, which could hide a regression
    waiver: Waiver = Waiver()
    held_out: bool = False

    @property
    def versions(self) -> list[CaseVersion]:
        return [version for version in (self.new, self.old) if version]


class VotedCase(Struct, frozen=True):
    """A case to sample on head alone, and decide by majority vote."""

    position: int
    request: Request
    samples: int
    waiver: Waiver = Waiver()
    held_out: bool = False

    @property
    def case(self) -> Case:
        return self.request.case


class Skipped(Struct, frozen=True):
    """Nothing to run, and nothing that blocks."""

    info: SuiteInfo
    reason: Literal["unreached", "removal_accepted", "cases_moved"]


class Failed(Struct, frozen=True):
    """Nothing to run, and no pass: a suite removed with its target is exit 1, and any other cause exit 2."""

    info: SuiteInfo
    reason: Reason


class Uncompared(Struct, frozen=True):
    """Head alone, against its floors: a new suite, a retired model, an accepted broken base, or any suite in `run`."""

    info: SuiteInfo
    reason: Reason | None  # None: the command has no base
    head: Variant
    cases: Sequence[VotedCase]
    floors: Floors


class Compared(Struct, frozen=True):
    """Base against head, on the cases that the change can have moved."""

    info: SuiteInfo
    base: Variant
    head: Variant
    cases: Sequence[ComparedCase]
    rules: Sequence[Rule]
    fallback: Callable[[Reason], "SuitePlan"]  # plans anew, should base turn out not to run
    head_alone: Callable[[], Uncompared | None]  # all of head's cases and floors, for what base cannot run
    added: frozenset[int] = frozenset()  # the positions of the cases that base does not have
    against_snapshot: bool = False
    saved_stands_in: bool = False  # the snapshot's release cannot run, so its saved answers are all of base


SuitePlan = Skipped | Failed | Uncompared | Compared
