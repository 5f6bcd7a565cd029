"""What the planner needs from the run that it plans."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.checks.parts import keeping
from evalsieve.plan.model import Request, Variant
from evalsieve.project.cases import Case
from evalsieve.project.project import Suite
from evalsieve.targets.factory import TargetFactory

if TYPE_CHECKING:
    from evalsieve.targets.code.rehearsal import Loaded


class PlanContext(Struct, frozen=True):
    targets: TargetFactory
    stored_answers: Callable[[Request], Iterable[Answer]]  # even outdated ones; they show what a target loads
    # Runs a variant's code on cases as far as its first model call. The flag asks for a new trace, not a stored one.
    trace: Callable[[Variant, Sequence[Case], bool], Awaitable["Loaded"]]
    note: Callable[[str], None]  # adds a sentence to the result
    skip_judge: bool  # `--tier fast`

    def variant(self, name: str, suite: Suite) -> Variant:
        return Variant(name, suite, self.targets.target(suite))

    def in_tier(self, case: Case) -> Case | None:
        """The case without the checks that this tier skips; None if that leaves it no check."""
        if not self.skip_judge or not any(check.is_judge for check in case.checks):
            return case
        if checks := keeping(case.checks, lambda check: not check.is_judge):
            return replace(case, checks=checks, trimmed=True)
        self.note("Cases that only a judge can check did not run.")
        return None
