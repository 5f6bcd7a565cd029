"""What the search is given, asks for and finds. The diff's smallest edits are numbered, and a variant undoes some."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

Edits = frozenset[int]
HEAD: Edits = frozenset()

LEAST_CALLS = 100  # that a search may make inside `check`, which allows it as many as it made itself
SAMPLES_FOR_OTHER_CASES = 7  # there, once a cause is known
SAMPLES_FOR_A_FURTHER_CAUSE = 80  # there, on a case that the known causes do not explain
_MOST_PARTS = 24  # in one group; the hypotheses grow with the square of this


class Part(Struct, frozen=True, eq=False):
    """Edits that are undone together until the search looks inside."""

    edits: Edits
    kind: Literal["group", "hunk", "line", "sentence"]
    parts: Sequence["Part"] = ()

    @classmethod
    def of(cls, kind: Literal["group", "hunk", "line"], parts: Sequence["Part"]) -> "Part":
        """The part that holds these. Many neighbours go into groups, and a part with one inside is that one."""
        if len(parts) == 1:
            return parts[0]
        if len(parts) > _MOST_PARTS:
            size = -(-len(parts) // _MOST_PARTS)
            parts = [cls.of("group", parts[at : at + size]) for at in range(0, len(parts), size)]
        return cls(HEAD.union(*(part.edits for part in parts)), kind, parts)

    def find(self, edits: Edits) -> "Part | None":
        """The part, this one or one inside it, that has exactly these edits."""
        if edits == self.edits:
            return self
        return next((part.find(edits) for part in self.parts if edits <= part.edits), None)


class Symptom(Struct, frozen=True):
    """A case that got worse, with the check's samples of it. A good sample is one like base's."""

    base: Sequence[bool]
    head: Sequence[bool]
    confirmed: bool = True  # the check's fresh samples showed this very case to be worse


class Variants(Protocol):
    """What is known of the variants without a sample. `symptom` is an index."""

    def reaches(self, symptom: int, edits: Edits) -> bool:
        """False if these edits certainly leave the case's request as it is."""

    def kind(self, symptom: int, undone: Edits) -> Literal["base", "head", "new", "invalid"]:
        """Whether the variant's request is identical to one side's, or cannot be built."""


class Draw(Struct, frozen=True):
    """Asks for one fresh sample. The reply is whether it is good, or None if the variant does not run."""

    symptom: int
    undone: Edits
    confirms: bool = False


class Explanation(Struct, frozen=True):
    """A hypothesis on what harms a case.

    alone      its one part
    each       either of its two parts
    together   its two parts, but only if both are there
    spread     every edit in its one part, a little
    many       any edit in its one part
    noise      nothing: the case only seemed to be worse
    """

    kind: Literal["alone", "each", "together", "spread", "many", "noise"]
    parts: tuple[Part, ...] = ()

    @property
    def names_parts(self) -> bool:
        return self.kind in ("alone", "each", "together")

    @property
    def edits(self) -> Edits:
        return HEAD.union(*(part.edits for part in self.parts))

    @property
    def comparisons(self) -> list[tuple[Edits, Edits]]:
        """For each part, two variants that differ by it alone: the one that should do better, and the other."""
        if self.kind == "each":
            return [(self.edits, self.edits - part.edits) for part in self.parts]
        return [(part.edits, HEAD) for part in self.parts]


class Finding(Struct):
    """A confirmed explanation."""

    explanation: Explanation
    symptoms: list[int]  # those that it explains; it was confirmed on the first
