"""What the sampler needs from any kind of target."""

from typing import Protocol

from evalsieve.answer import Answer
from evalsieve.project.cases import Case


class Target(Protocol):
    """One suite's target at one revision."""

    def key(self, case: Case) -> bytes:
        """A digest of everything known to determine the answer. It starts nothing and calls nothing."""

    def accepts(self, answer: Answer) -> bool:
        """Whether a stored answer with the right key still holds, given the files that it read."""

    async def prepare(self) -> None:
        """Finds what would fail every call, before any is paid for. Safe to call again.

        Raises `Unusable` if this side can never run, and `InputError` or `Outage` otherwise.
        """

    async def answer(self, case: Case) -> Answer:
        """Raises `CaseError` if only this case is lost; any other `EvalsieveError` stops the suite."""
