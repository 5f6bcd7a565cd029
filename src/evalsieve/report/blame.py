"""Words what blame found: the guilty lines and what undoing them restores, or how far it got."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from evalsieve.report import figures
from evalsieve.report.examples import first_difference, text_from
from evalsieve.report.formatter import Formatter, listed, sentence
from evalsieve.result.blame import BlameSearch, Culprit, Place, Recovery
from evalsieve.result.model import Result

_WHOLE_FILE = {"deleted": "Deleting", "renamed": "Renaming a file to", "added": "Adding"}
_COMPANY = {
    "alone": "Undoing it",
    "together": "It does harm only together with another edit shown here. Undoing it",
    "each": "Another edit shown here does the same harm. Undoing both",
}


class GuiltyPart(NamedTuple):
    """One part of the diff, with its entry for each suite that it harms."""

    entries: list[Culprit]

    @property
    def is_deletion(self) -> bool:
        return bool(self.entries[0].removed) and not self.entries[0].added

    def title(self, fmt: Formatter) -> str:
        first = self.entries[0]
        if first.file == "deleted" or not (first.added or first.removed or first.file == "edited"):
            return f"{_WHOLE_FILE.get(first.file, 'The change to')} {fmt.name(first.path)} is the cause"
        where, cause = fmt.name(place(first)), "the cause" if first.company == "alone" else "a cause"
        if first.sentence:
            return f"A {'' if first.sentence.added else 'deleted '}sentence in {where} is {cause}"
        return f"The deletion at {where} is {cause}" if self.is_deletion else f"{where} is {cause}"

    def sides(self) -> tuple[list[str], list[str]]:
        """The removed and the added lines, cut down to the guilty sentence if there is one."""
        first = self.entries[0]
        if not (guilty := first.sentence):
            return first.removed, first.added
        return _excerpt(guilty.removed, first.removed), _excerpt(guilty.added, first.added)

    def diff(self, most: int, width: int) -> list[str]:
        """The lines with their signs, at most `most` of each side. Those over `width` start near their edit."""
        removed, added = self.sides()
        starts = [first_difference(old, new, width) for old, new in zip(removed[:most], added, strict=False)]
        shown = []
        for sign, lines in (("-", removed), ("+", added)):
            own = zip(chain(starts, repeat(0)), lines[:most], strict=False)
            shown += [f"{sign} {text_from(start, line)}" for start, line in own]
            shown += [f"  … {figures.count(len(lines) - most, 'more line')}"] if lines[most:] else []
        return shown

    def effect(self, fmt: Formatter) -> str:
        first, cases = self.entries[0], list(dict.fromkeys(c for entry in self.entries for c in entry.cases))
        restores = f"{_COMPANY[first.company]} restores {fmt.names(cases, 4)}"
        return f"{restores}: {_recovery(first.restores, fmt.name(cases[0]) if cases[1:] else None, fmt)}."


def _excerpt(words: str, lines: list[str]) -> list[str]:
    if not (words and lines):
        return []
    line = lines[0].strip()
    return [f"{'' if line.startswith(words) else '… '}{words}{'' if line.endswith(words) else ' …'}"]


def guilty_parts(result: Result) -> list[GuiltyPart]:
    parts: dict[object, GuiltyPart] = {}
    for each in result.blame:
        key = (each.path, each.line, each.end_line, each.sentence, *each.removed)
        parts.setdefault(key, GuiltyPart([])).entries.append(each)
    return list(parts.values())


def place(where: Place | Culprit) -> str:
    return f"{where.path}:{where.line}" + (f"-{where.end_line}" if where.end_line > where.line else "")


def search_notes(result: Result, fmt: Formatter) -> Iterator[str]:
    """How far it got wherever it named no line. Suites that ended alike share a sentence."""
    suites: dict[str, list[str]] = {}
    for search in result.blame_searches:
        if search.outcome != "named" or search.unexplained:
            suites.setdefault(_how_far(search, fmt), []).append(search.suite)
    return (f"In {fmt.names(names)}, {text}" for text, names in suites.items())


def _how_far(search: BlameSearch, fmt: Formatter) -> str:
    reason = f" {sentence(fmt.prose(search.reason))}" if search.reason else ""
    within = f"is probably within {_places(search.suspects, fmt)}"
    if search.outcome == "named":
        guess = f", which {within}" if search.suspects else ""
        return f"there may be a further cause for {fmt.names(search.unexplained, 3)}{guess}.{reason}"
    if search.suspects:
        return f"the cause {within}, but no line there is confirmed.{reason}"
    if search.outcome == "spread":
        return f"no one part of the change explains the drop on {fmt.names(search.cases, 3)}.{reason}"
    return f"no line was {'searched for' if search.outcome == 'skipped' else 'found'}.{reason}"


def _places(suspects: Sequence[Place], fmt: Formatter) -> str:
    """Neighbouring lines are shown as one range."""
    joined: list[Place] = []
    for each in suspects:
        if joined and joined[-1].path == each.path and each.line <= joined[-1].end_line + 1:
            joined[-1] = Place(each.path, joined[-1].line, max(each.end_line, joined[-1].end_line))
        else:
            joined.append(each)
    return listed([fmt.name(place(each)) for each in joined[:5]], len(joined))


def _recovery(found: Recovery, case: str | None, fmt: Formatter) -> str:
    """`case` is named only where the sentence has listed several."""
    rate = f"{fmt.name(found.metric)} rate" if found.metric else "pass rate"
    formats: dict[str, tuple[str, Callable[[float], str]]] = {
        "pass_rate": (rate, figures.percent),
        "mean": (f"mean {fmt.name(found.metric or 'score')}", figures.score),
        "cost": ("cost", figures.money),
        "tokens": ("token count", "{:,.0f}".format),
        "latency": ("latency", "{:,.0f} ms".format),
    }
    name, show = formats[found.measure]
    samples = figures.count(found.samples, "sample")
    figure = f"the {name} of {case}" if case else f"its {name}"
    return f"{figure} goes from {show(found.head)} to {show(found.undone)} ({samples} each way)"
