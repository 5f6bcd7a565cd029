"""What every kind of file that holds instructions has in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence

from evalsieve.plan.coverage.text.prose import Span


class Source(ABC):
    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[Span] = []  # of each instruction in the file's text, in order
        self.wordings: list[str] = []  # each as the model reads it, without the file's quoting

    @abstractmethod
    def without(self, removed: Collection[int]) -> str:
        """Returns the file's text without the instructions at these positions."""

    def described(self, position: int) -> tuple[object, str] | None:
        """Returns the tool that an instruction describes, and which parameter of it, if any."""
        return None

    def frame(self) -> str:
        """Returns all else in the file that can change an answer, such as its code."""
        return self.without(range(len(self.spans)))

    def _add_quoted(self, value: str, spans: Sequence[Span], quoted: Span) -> None:
        """Adds the instructions of a string, which the file spells at `quoted`."""
        places = list(self._places(value, *quoted))
        self.spans += [(places[start], places[end - 1] + 1) for start, end in spans]
        self.wordings += [value[start:end] for start, end in spans]

    def _places(self, value: str, at: int, end: int) -> Iterator[int]:
        """Yields where the file has each character of a string. One that it escapes gets a neighbour's place."""
        for char in value:
            found = -1 if char.isspace() else self.text.find(char, at, end)
            while found > 0 and char.isalpha() and self.text[found - 1] == "\\" and "\\" not in value:
                found = self.text.find(char, found + 1, end)
            at = max(at, found + 1)
            yield max(at - 1, 0)
