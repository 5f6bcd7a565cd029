"""The range on which a check gives its scores. Everywhere else, scores run from 0 to 1."""

import math
from typing import Any, NamedTuple

from evalsieve.errors import InputError

SCALE_OPTIONS: dict[str, Any] = {"scale": list[float]}


class Scale(NamedTuple):
    low: float = 0
    high: float = 1

    def __str__(self) -> str:
        return f"from {self.low:g} to {self.high:g}"

    def holds(self, number: float) -> bool:
        return self.low <= number <= self.high  # false for NaN

    def to_unit(self, number: float) -> float:
        return (number - self.low) / (self.high - self.low)

    def from_unit(self, score: float) -> float:
        return round(self.low + score * (self.high - self.low), 9)


UNIT = Scale()


def read_scale(options: dict[str, Any]) -> dict[str, Any]:
    """Returns a check's options with `scale` parsed, and `min_score`, which users write on it, mapped to 0 to 1."""
    ends = options.get("scale", UNIT)
    if len(ends) != 2 or not all(map(math.isfinite, ends)) or ends[0] >= ends[1]:
        raise InputError("`scale` is the lowest score and then the highest. Write it as [1, 5].")
    scale = Scale(*ends)
    options = {name: value for name, value in options.items() if name != "scale"}
    if (least := options.get("min_score")) is not None:
        _validate_min_score(least, scale)
        options["min_score"] = scale.to_unit(least)
    return options if scale == UNIT else options | {"scale": scale}


def _validate_min_score(least: float, scale: Scale) -> None:
    # Such a number could be meant as a share of the scale, and would then let nearly everything pass.
    if scale.high > 1 and (0 < least < 1 or least == scale.low == 1):
        raise InputError(
            f"`min_score: {least:g}` is ambiguous: `min_score` is on the check's `scale`, {scale}. "
            f"For {least:.0%} of that scale, write {scale.from_unit(least):g}."
        )
    if not scale.holds(least):
        advice = "Write it in that range, or set `scale`." if scale == UNIT else "Write it on that `scale`."
        raise InputError(f"`min_score: {least:g}` is not {scale}. {advice}")
