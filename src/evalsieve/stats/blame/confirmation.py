"""The test that a part must pass to be named: fresh pairs of samples, without it and with it."""

from msgspec import Struct

# If undoing the part does not help, the evidence ever gets this high in at most 1 of this many tests.
_PROOF = 50


class Confirmation(Struct):
    """An e-process for two rates: the likelihood of the expected rates, over that of their mean on both sides."""

    evidence: float = 1.0

    @property
    def is_passed(self) -> bool:
        return self.evidence >= _PROOF

    def add(self, pair: tuple[bool, bool], expected: tuple[float, float]) -> None:
        """`expected` are the rates that were predicted before the pair was drawn, the higher one first."""
        mean = sum(expected) / 2
        for good, rate in zip(pair, expected, strict=True):
            self.evidence *= rate / mean if good else (1 - rate) / (1 - mean)
