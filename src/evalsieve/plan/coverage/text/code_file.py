"""A prompt in the string literals of a source file."""

from collections.abc import Callable, Collection
from itertools import groupby

from evalsieve.plan.coverage.text.literals import EXPRESSION, Literal, literals
from evalsieve.plan.coverage.text.prose import Span, instructions_in, without
from evalsieve.plan.coverage.text.source import Source

_LEAST_WORDS = 2  # a shorter string is a key, a role or a name
_EMPTIED = "."  # providers refuse a message with no text


class CodeFile(Source):
    def __init__(self, text: str, path: str, is_prompt: Callable[[Literal], bool]) -> None:
        super().__init__(text)
        self._source = source = text.encode()
        self._parts: list[tuple[Literal, Span]] = []
        for literal in literals(source, path):
            is_prose = len(literal.value.split()) >= _LEAST_WORDS or not literal.value.isascii()
            if is_prose and is_prompt(literal):
                spans = instructions_in(literal.value)
                start, end = (len(source[:at].decode()) for at in (literal.start, literal.end))
                self._add_quoted(literal.value, spans, (start, end))
                self._parts += [(literal, span) for span in spans]
        self.wordings = [EXPRESSION.sub("{…}", wording) for wording in self.wordings]

    def without(self, removed: Collection[int]) -> str:
        return self._rewritten(removed, lambda rest: rest if rest.strip() else _EMPTIED)

    def frame(self) -> str:
        return self._rewritten(range(len(self._parts)), lambda rest: _EMPTIED)

    def _rewritten(self, removed: Collection[int], finish: Callable[[str], str]) -> str:
        pieces, done = [], 0
        for literal, own in groupby((self._parts[at] for at in sorted(removed)), lambda part: part[0]):
            rest = finish(without(literal.value, [span for _, span in own]))
            pieces += [self._source[done : literal.start].decode(), literal.spell(rest)]
            done = literal.end
        return "".join([*pieces, self._source[done:].decode()])
