"""The two pull requests of the demo."""

from msgspec import Struct

from evalsieve.result.model import RunVerdict


class Change(Struct, frozen=True):
    """A pull request that replaces `old` with `new` in one file of the example."""

    branch: str
    title: str
    file: str
    old: str
    new: str
    expected: RunVerdict
    rewordings: tuple[tuple[str, str], ...] = ()  # further replacements in that file, which do no harm

    @property
    def replacements(self) -> list[tuple[str, str]]:
        return [(self.old, self.new), *self.rewordings]


REWORDING = Change(
    "reword",
    "A harmless rewording",
    "prompts/email.md",
    "You write email replies for",
    "You answer customer emails for",
    "pass",
)
WRONG_WINDOW = Change(
    "wrong-window",
    "A wrong refund window",
    "prompts/policy.md",
    "within 14 days",
    "within 30 days",
    "fail",
    (
        ("Standard shipping costs $5", "Standard shipping is $5"),
        ("We ship only to", "We only ship to"),
        ("Every tent has a", "All tents come with a"),
    ),
)
CHANGES = (REWORDING, WRONG_WINDOW)
