"""A target that cannot answer one case."""

from evalsieve.answer import Answer
from evalsieve.errors import CaseError
from evalsieve.project.cases import Case


class Unrenderable:
    """Stands in for a target whose prompt needs a variable that the case does not have."""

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
