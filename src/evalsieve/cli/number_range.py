"""The type of an option that takes a number within bounds."""

import math
from typing import Any

import click


class NumberRange(click.FloatRange):
    """Refuses `nan`, which click lets through and which no cap or cutoff would ever reach."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number
