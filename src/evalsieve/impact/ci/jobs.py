"""A CI job's variables, each with all the values that it can have."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice, product

from msgspec import Struct

from evalsieve.impact.runtime_pins import runtime_of_image
from evalsieve.secret_values import is_secret_name

Values = frozenset[str]  # all that a variable can be, as in the legs of a matrix
Variables = dict[str, Values]

RUNTIME = "@"  # before the name of a runtime, whose version a job hands down as it does a variable
_MAX_VALUES = 256
_MAX_LENGTH = 10_000
_SECRET = re.compile(r"\bsecrets[.\[]|\bgithub\.token\b|\bfrom_secret\b")
_REFERENCE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")


class Job(Struct, frozen=True):
    """The variables that reach evalsieve in one job, or all that the job sets if it is not seen to run it."""

    name: tuple[str, ...]  # its file, and its keys there
    variables: Variables
    files: set[str]  # all that define it
    runs_evalsieve: bool


def substitute(
    text: str, pattern: re.Pattern[str], look_up: Callable[[re.Match[str]], Values | None]
) -> Values:
    """Returns every text that replacing the matches can give. One that is not known stays as it is."""
    pieces, end = [], 0
    for match in pattern.finditer(text):
        pieces += [[text[end : match.start()]], sorted(look_up(match) or [match[0]])]
        end = match.end()
    return frozenset("".join(c)[:_MAX_LENGTH] for c in islice(product(*pieces, [text[end:]]), _MAX_VALUES))


def expand(text: str, variables: Mapping[str, Values]) -> Values:
    """Fills in `$NAME`, `${NAME}` and `$(NAME)`."""

    def look_up(match: re.Match[str]) -> Values:
        name = match[1] or match[2] or match[3]
        return variables.get(name) or frozenset([f"${{{name}}}"])

    return substitute(text, _REFERENCE, look_up)


def merged(parts: list[Variables]) -> Variables:
    """Gives each variable all the values that it has in any part."""
    names = {name for part in parts for name in part}
    return {name: frozenset(value for part in parts for value in part.get(name, ())) for name in names}


def runtime_variables(images: Iterable[str]) -> Variables:
    """Returns the runtimes that container images are named after."""
    found = (pair for image in images for pair in runtime_of_image(image).items())
    return merged([{RUNTIME + runtime: frozenset([version])} for runtime, version in found])


def is_secret(name: str, values: Values) -> bool:
    """Whether a variable only refers to a secret, or passes on the CI system's variable of the same name."""

    def refers(value: str) -> bool:
        if reference := _REFERENCE.fullmatch(value):
            other = reference[1] or reference[2] or reference[3]
            return other == name or is_secret_name(other) or is_secret_name(name)
        return bool(_SECRET.search(value))

    return all(map(refers, values))
