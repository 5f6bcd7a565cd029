"""Puts a trace's spans together."""

from evalsieve.project.foreign_messages import to_messages
from evalsieve.traces.span import Span


class Tree:
    def __init__(self, parts: list[Span]) -> None:
        """`parts` may come in any order. A span's log records are joined to it."""
        self._by_id: dict[str, Span] = {}
        self.spans: list[Span] = []
        for part in sorted(parts, key=lambda part: (part.start, part.id)):
            if part.id and (span := self._by_id.setdefault(part.id, part)) is not part:
                _join(span, part)
            else:
                self.spans.append(part)
        for span in self.spans:
            span.request = span.request or to_messages(span.events) or []
        self._places: dict[str, tuple[int, bool]] = {}
        # What happens inside a tool or a guard, such as another agent's run, is its own business.
        outside = [span for span in self.spans if not self._place(span)[1]]
        self.steps = outside if any(span.kind == "model" for span in outside) else self.spans

    @property
    def name(self) -> str:
        named = (span.name for span in sorted(self.spans, key=self.depth) if span.name)
        return max(span.trace_name for span in self.spans) or next(named, "")

    @property
    def failed(self) -> bool:
        """Whether the whole or a step with content failed. HTTP requests and the like fail in good traces too."""
        return any(s.failed and (s.kind or s.input is not None or not self.depth(s)) for s in self.spans)

    def depth(self, span: Span) -> int:
        return self._place(span)[0]

    def _place(self, span: Span) -> tuple[int, bool]:
        """Returns how many spans are above this one, and whether one of those is a tool or a guard."""
        path: dict[str, Span] = {}
        above = span.parent_id
        while above in self._by_id and above not in self._places and above not in path:
            path[above] = self._by_id[above]
            above = path[above].parent_id
        depth, in_tool = self._places.get(above, (0, False))  # of that span's children
        for each in reversed(path.values()):
            depth, in_tool = self._places[each.id] = depth + 1, in_tool or each.kind in ("tool", "aside")
        return depth, in_tool


def _join(span: Span, part: Span) -> None:
    span.events += part.events
    span.scores += part.scores
    for field in Span.__struct_fields__:
        if not getattr(span, field):
            setattr(span, field, getattr(part, field))
