"""The interface that every kind of target implements."""

from typing import Protocol

from evalsieve.answer import Answer
from evalsieve.project.cases import Case


class Target(Protocol):
    """The system under test, for one suite at one revision: it turns a case into an answer."""

    def key(self, case: Case) -> bytes:
        """Returns the cache key: a digest of all that is known to determine the answer. Runs nothing."""

    def accepts(self, answer: Answer) -> bool:
        """Whether a stored answer with the right key can be reused, given the files that it read."""

    async def prepare(self) -> None:
        """Checks for problems that would fail every call, before any is paid for. Safe to call again.

        Raises `Unusable` if this revision's target can never run, and another `EvalsieveError` otherwise.
        """

    async def answer(self, case: Case) -> Answer:
        """Runs one case. Raises `CaseError` if only this case fails; any other error stops the suite."""
