"""A target that always fails."""

from evalsieve.answer import Answer
from evalsieve.errors import CaseError
from evalsieve.project.cases import Case


class FailingTarget:
    """Raises `CaseError` with a fixed reason, and has no stored answers.

    It replaces the real target for a case that cannot be asked, such as one that lacks a prompt's variable.
    """

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def key(self, case: Case) -> bytes:
        return b""

    def accepts(self, answer: Answer) -> bool:
        return False

    async def prepare(self) -> None:
        pass

    async def answer(self, case: Case) -> Answer:
        raise CaseError(self._reason)
