"""Joins the suites' findings into one for each instruction and each line, and marks the files' text with them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import get_args

from msgspec.structs import replace

from evalsieve.plan.coverage.instructions import SuiteText
from evalsieve.plan.coverage.text.prose import Span
from evalsieve.plan.coverage.text.text_file import TextFile
from evalsieve.result.coverage import InstructionCoverage, LineCoverage, Reason, ShownLine

_ORDER = ("covered", "undecided", *get_args(Reason))  # of the findings of two suites, the first stands


class Marked:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = cache(redact)
        self._texts: dict[str, tuple[str, bool]] = {}  # each file's, and whether all of it is prompt
        self._found: dict[tuple[str, Span], InstructionCoverage] = {}
        self.is_complete = True  # False if a suite could not start: it might have covered any line

    def not_yet_covered(self, text: SuiteText) -> list[int]:
        earlier = (self._found.get(_key(text, at)) for at in range(len(text.instructions)))
        return [at for at, found in enumerate(earlier) if not (found and found.status == "covered")]

    def add(self, text: SuiteText, findings: Iterable[tuple[int, InstructionCoverage]]) -> None:
        self._texts |= {path: (each.text, isinstance(each, TextFile)) for path, each in text.sources.items()}
        for at, finding in findings:
            self._found[_key(text, at)] = min(self._found.get(_key(text, at), finding), finding, key=_rank)

    def instructions(self) -> list[InstructionCoverage]:
        shown = []
        for (path, (start, end)), found in self._in_order():
            written = self._texts[path][0][start:end]
            is_safe = written in self._redacted(path)
            found = replace(found, text=self._redact(found.text) if is_safe else self._hidden(written))
            shown.append(found)
        return shown

    def lines(self) -> list[LineCoverage]:
        on_line: dict[tuple[str, int], list[InstructionCoverage]] = defaultdict(list)
        for (path, (start, end)), found in self._in_order():
            for number, part in enumerate(self._texts[path][0][start:end].split("\n"), found.line):
                on_line[path, number] += [found] if any(map(str.isalnum, part)) else []
        lines = []
        for (path, number), own in on_line.items():
            if own and (best := min(own, key=_rank)).status != "undecided":
                cases = list(dict.fromkeys(case for found in own for case in found.cases))
                is_partly = best.status == "covered" and any(found.status != "covered" for found in own)
                lines.append(LineCoverage(path, number, best.status, cases, best.reason, is_partly))
        return lines

    def files(self) -> dict[str, list[ShownLine]]:
        """Of code and data, only the lines that hold an instruction."""
        owners: dict[str, list[int | None]] = {path: [None] * len(t) for path, (t, _) in self._texts.items()}
        for at, ((path, (start, end)), _) in enumerate(self._in_order()):
            owners[path][start:end] = [at] * (end - start)
        return {path: list(self._shown(path, own)) for path, own in owners.items()}

    def _shown(self, path: str, owners: list[int | None]) -> Iterator[ShownLine]:
        (text, is_all_prompt), start = self._texts[path], 0
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            own, start = owners[start : start + len(line)], start + len(line) + 1
            runs = groupby(zip(line, own, strict=True), lambda pair: pair[1])
            pieces = [("".join(char for char, _ in run), owner) for owner, run in runs]
            if line not in self._redacted(path):
                pieces = [(self._hidden(line), next((at for at in own if at is not None), None))]
            if is_all_prompt or any(owner is not None for _, owner in pieces):
                yield ShownLine(number, pieces)

    def _in_order(self) -> list[tuple[tuple[str, Span], InstructionCoverage]]:
        paths = list(self._texts)
        items = sorted(self._found.items(), key=lambda item: (paths.index(item[0][0]), item[0][1]))
        if self.is_complete:
            return items
        return [(key, each if each.status == "covered" else _undecided(each)) for key, each in items]

    def _hidden(self, text: str) -> str:
        """For text with a secret in it. Alone, a part of one that spans lines would not be recognised."""
        return " ".join(redacted.split()) if (redacted := self._redact(text)) != text else "[redacted]"

    def _redacted(self, path: str) -> str:
        return self._redact(self._texts[path][0])


def _key(text: SuiteText, at: int) -> tuple[str, Span]:
    each = text.instructions[at]
    return each.path, text.sources[each.path].spans[each.position]


def _undecided(found: InstructionCoverage) -> InstructionCoverage:
    return replace(found, status="undecided", reason=None, seen_in=[], same_as=[])


def _rank(found: InstructionCoverage) -> int:
    return _ORDER.index(found.reason or found.status)
