"""The search on one case: bisect, look inside the likeliest part, and confirm."""

from collections import defaultdict
from collections.abc import Generator, Sequence

from evalsieve.stats.blame.belief import Belief
from evalsieve.stats.blame.choice import ranked_variants
from evalsieve.stats.blame.confirmation import Confirmation
from evalsieve.stats.blame.model import HEAD, Draw, Edits, Explanation, Part, Symptom, Variants

Steps = Generator[
    list[Draw], Sequence[bool | None], None
]  # yields rounds of draws, and is sent their replies

_LIKELY = 0.8  # from this probability, an explanation is looked into or put to the test
_SURE = 0.95
_SHARED = 0.9  # that a case has the cause which was confirmed on another
_MOST_FAILURES = 40  # variants that do not run


class CaseSearch:
    def __init__(
        self, index: int, symptom: Symptom, diff: Part, variants: Variants, favoured: Sequence[Explanation]
    ) -> None:
        """`favoured` have been confirmed on other cases."""
        self.index, self._symptom, self._variants, self._favoured = index, symptom, variants, favoured
        self._hints: list[Explanation] = []
        self._found: Explanation | None = None
        self._known_line: Explanation | None = None  # it stands if none of its sentences is confirmed
        self.drawn = 0
        self.failed: list[Edits] = []
        self._samples: dict[Edits, list[bool]] = defaultdict(list)
        self._identical: dict[Edits, float] = {}
        self._tests: dict[tuple[Edits, Edits], Confirmation] = defaultdict(Confirmation)
        self._opened: list[Part] = []
        self._closed: set[Part] = set()  # their own parts cannot be told apart
        self.parts = [diff]
        self._open(diff)
        for explanation in favoured:
            self._open_down_to(explanation)

    def try_first(self, explanation: Explanation) -> None:
        """Makes it the likeliest at the outset. Unlike a favoured one, it must be confirmed on this case."""
        self._hints.append(explanation)
        self._open_down_to(explanation)
        self._rebuild()

    def steps(self, most_samples: int) -> Steps:
        while self.parts and self.drawn < most_samples and len(self.failed) < _MOST_FAILURES:
            best, chance = self._best()
            if best != self._found or chance < _LIKELY:
                self._found = None
            if best in self._favoured and chance > 0.5 and best.edits not in self.failed:
                if self._is_known(best.edits) or (chance >= _SHARED and any(self._samples[best.edits])):
                    self._found = best
                    return
                yield from self._try(best.edits)
            elif best.names_parts and chance >= _LIKELY and not self._found and self._can_test(best):
                yield from self._examine(best)
            elif self._found and chance >= _SURE:
                return
            elif not self.is_unexplained and (variant := self._next_variant()):
                yield from self._try(variant)
            elif self._found or not self._close():
                return

    @property
    def found(self) -> Explanation | None:
        """The confirmed explanation, if any. It holds whenever the steps are broken off."""
        return self._found or self._known_line

    @property
    def is_unexplained(self) -> bool:
        return not self.parts or self.belief.unexplained() >= _SURE

    @property
    def seems_favoured(self) -> bool:
        """Whether its likeliest explanation is one that was confirmed on another case."""
        return bool(self.parts) and self.belief.best()[0] in self._favoured

    def suspects(self) -> list[Part]:
        return self.belief.suspects(_SHARED) if self.parts else []

    def _best(self) -> tuple[Explanation, float]:
        if len(self.parts) == 1 and self._is_known(self.parts[0].edits):
            return Explanation("alone", (self.parts[0],)), 1.0
        best, chance = self.belief.best()
        if best.kind == "alone" and self._can_open(best.parts[0]):  # it may hold two culprits, or many
            chance = max(chance, float(self.belief.guilt()[self.parts.index(best.parts[0])]))
        return best, chance

    def _is_known(self, undone: Edits) -> bool:
        """Whether the check itself has compared this variant with head, since its request is base's."""
        return self._symptom.confirmed and self._variants.kind(self.index, undone) == "base"

    def _can_open(self, part: Part) -> bool:
        return bool(part.parts) and part not in self._closed

    def _can_test(self, explanation: Explanation) -> bool:
        variants = {variant for pair in explanation.comparisons for variant in pair}
        return any(map(self._can_open, explanation.parts)) or variants.isdisjoint(self.failed)

    def _examine(self, explanation: Explanation) -> Steps:
        """Looks inside one of its parts, or else takes one step of its confirmation."""
        if whole := next(filter(self._can_open, explanation.parts), None):
            self._open(whole)
            return
        for better, worse in explanation.comparisons:
            test = self._tests[better, worse]
            if test.is_passed or (worse == HEAD and self._is_known(better)):
                continue
            expected = self.belief.best_rates()
            good, other = yield from self._draw([better, worse], confirms=True)
            if good is not None and other is not None:
                test.add((good, other), expected)
            return
        self._found = explanation

    def _next_variant(self) -> Edits | None:
        ran = [variant for variant, samples in self._samples.items() if samples]
        ranked = ranked_variants(self.belief, [*ran, *self._identical], self.failed)
        return next(
            (each for each in ranked if each not in self.failed and each not in self._identical), None
        )

    def _try(self, variant: Edits) -> Steps:
        kind = self._variants.kind(self.index, variant)
        if kind in ("base", "head") and variant not in self._identical:
            self._identical[variant] = float(kind == "head")
            self.belief.add_identical({variant: self._identical[variant]})
        else:
            yield from self._draw([variant])

    def _draw(
        self, variants: Sequence[Edits], confirms: bool = False
    ) -> Generator[list[Draw], Sequence[bool | None], Sequence[bool | None]]:
        if invalid := [each for each in variants if self._variants.kind(self.index, each) == "invalid"]:
            self.failed += invalid
            return [None] * len(variants)
        replies = yield [Draw(self.index, variant, confirms) for variant in variants]
        self.drawn += len(replies)
        for variant, good in zip(variants, replies, strict=True):
            if good is None:
                self.failed.append(variant)
            else:
                self._samples[variant].append(good)
                self.belief.add({variant: [good]})
        return replies

    def _open(self, whole: Part) -> None:
        """Puts a part's own parts in its place, less those that do not reach the case."""
        if whole.kind == "line" and whole.parts and self._is_known(whole.edits):
            self._known_line = Explanation("alone", (whole,))
        at = self.parts.index(whole)
        inner = [part for part in whole.parts or [whole] if self._variants.reaches(self.index, part.edits)]
        self.parts[at : at + 1] = inner
        self._opened.append(whole)
        if len(inner) == 1 and inner[0].parts:
            self._open(inner[0])
        else:
            self._rebuild()

    def _open_down_to(self, explanation: Explanation) -> None:
        for part in explanation.parts:
            while whole := next((p for p in self.parts if part.edits < p.edits and self._can_open(p)), None):
                self._open(whole)

    def _close(self) -> bool:
        """Goes back to the line that holds all suspects, or to such a hunk if its lines do not run apart."""
        edits = HEAD.union(*(part.edits for part in self.suspects()))
        kinds = ("line", "hunk") if self.failed and not self.is_unexplained else ("line",)
        holders = (p for p in reversed(self._opened) if p.parts and p.kind in kinds and edits <= p.edits)
        if not edits or not (whole := next(holders, None)):
            return False
        others = [part for part in self.parts if part.edits.isdisjoint(whole.edits)]
        self.parts = sorted([*others, whole], key=lambda part: min(part.edits))
        self._opened = [part for part in self._opened if not part.edits <= whole.edits]
        self._closed.add(whole)
        self._rebuild()
        return True

    def _rebuild(self) -> None:
        if self.parts:
            self.belief = Belief(self._symptom, self.parts, self._opened, [*self._favoured, *self._hints])
            self.belief.add(self._samples)
            self.belief.add_identical(self._identical)
