"""Explains a computed prompt that differs between the sides, when the change is not known to be why."""

from collections.abc import Sequence
from itertools import zip_longest

from evalsieve.plan.model import ComparedCase, Request
from evalsieve.project.renderer import strings

_SHOWN = 30  # characters on each side of the first difference


def why_prompts_differ(cases: Sequence[ComparedCase]) -> str | None:
    """Quotes the first difference, and never from a held-out case."""
    for pair in (version.requests for case in cases if not case.held_out for version in case.versions):
        sides = (pair.base, pair.head)
        if pair.identical or not all(map(_is_computed, sides)):
            continue
        for before, now in zip_longest(*map(_lines, sides), fillvalue=""):
            if before != now:
                at = next(at for at, (old, new) in enumerate(zip_longest(before, now)) if old != new)
                shown = slice(max(at - _SHOWN, 0), at + _SHOWN)
                return (
                    f"its code wrote “{before[shown]}” for base and “{now[shown]}” for head. If that is the time "
                    "or a random value, every check pays for new answers: take it from a case's `vars`"
                )
    return None


def _is_computed(request: Request) -> bool:
    suite = request.variant.suite
    return bool(suite.config.prompt and not request.error and suite.prompt.is_computed)


def _lines(request: Request) -> list[str]:
    messages = request.variant.suite.prompt.messages(request.case)
    return "\n".join(strings(messages)).splitlines()
