"""The values of an expression: the set of path patterns that it can produce."""

from collections.abc import Iterable
from itertools import product
from math import prod

from evalsieve.impact.patterns import ANY

OUTSIDE = "/outside"  # a temporary or home folder
WORKING_FOLDER = "./."  # unlike "./x", an import of "././x" does not start at the importing file
# Values that analysis does not know, but that no model chooses in a target. They match as `ANY` does.
SETTING = f"{ANY}\21"  # an environment variable, or the command line
ARGUMENT = f"{ANY}\22"  # what evalsieve passes to the function
ANYTHING = frozenset([ANY])
Values = frozenset[str]

_MAX_VALUES = 2_000  # beyond this, an expression evaluates to `ANY`


def literal(text: str) -> Values:
    """Returns the value of a string. Prose is no path."""
    return frozenset([text if len(text) < 300 and text.isprintable() else OUTSIDE])


def concatenate(*parts: Iterable[str], separator: str = "") -> Values:
    """Joins one value from each part, in every combination."""
    choices = [tuple(part) for part in parts]
    if prod(map(len, choices)) > _MAX_VALUES:
        return ANYTHING
    return frozenset(text if len(text := separator.join(each)) < 1000 else ANY for each in product(*choices))
