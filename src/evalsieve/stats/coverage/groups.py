"""Finds lines that say the same: a case does as well without any one of them, and worse without all."""

from collections.abc import Generator

from evalsieve.stats.blame.confirmation import Confirmation
from evalsieve.stats.coverage.case_search import CaseSearch
from evalsieve.stats.coverage.model import WHOLE, Lines, Reply

_MOST_LINES = 3
_WORTH_A_LOOK = 0.2  # the probability that several lines matter together
_STEADY_RATES = (0.99, 0.01)


def find_group(search: CaseSearch) -> Generator[list[Lines], list[Reply], bool]:
    """Adds the group, if there is one, to the case's facts. Returns whether a search for one was in vain."""
    belief, board = search.belief(), search.board
    suspects = belief.suspects & board.open
    if belief.group < _WORTH_A_LOOK or len(suspects) < 2 or any(group <= suspects for group in board.groups):
        return False
    if (yield from search.ask([suspects])) != ["bad"]:
        return False
    group, rest = WHOLE, sorted(suspects)
    while rest and len(group) < _MOST_LINES:
        # The shortest run of `rest` that does harm, on top of the group so far, ends in another of its lines.
        harmless, harmful = 0, len(rest)
        while harmful - harmless > 1:
            middle = (harmless + harmful) // 2
            is_bad = (yield from search.ask([group.union(rest[:middle])])) == ["bad"]
            harmless, harmful = (harmless, middle) if is_bad else (middle, harmful)
        group, rest = group | {rest[harmless]}, rest[:harmless]
        if len(group) > 1 and (yield from _is_confirmed(search, group)):
            search.facts.groups.append(group)
            board.groups.append(group)
            return False
    return True


def _is_confirmed(search: CaseSearch, group: Lines) -> Generator[list[Lines], list[Reply], bool]:
    confirmation = Confirmation()
    while not confirmation.is_passed:
        if (yield from search.ask([group])) != ["bad"] or (yield from search.ask([WHOLE])) != ["good"]:
            return False
        confirmation.add((True, False), _STEADY_RATES)
    return True
