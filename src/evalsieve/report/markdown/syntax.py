"""Markdown building blocks that keep untrusted text from changing the layout, mentioning users or linking."""

import re
from collections.abc import Iterable

from evalsieve.report.formatter import NAME_WIDTH, PROSE_WIDTH, Formatter
from evalsieve.report.sanitize import one_line, printable

_BACKTICKS = re.compile(r"`+")
# GitHub's parser stops counting backticks at 80, so a longer run could not be fenced off.
_LONG_RUN = re.compile(r"(`{20})`+")
_TOKEN = re.compile(r"\(?`[^`]+`[.,;:?!)]*(?= |$)|\S+")
# An allowlist of harmless words, since forges link too many patterns (#12, @name, hashes) to list them.
_ORDINARY = re.compile(
    r"""[("'“‘]*(?!gh-|[0-9a-f]{7}|www\.)(?![A-Z]+-\d)([^\W_]+(['’-][^\W_]+)*|\d[\d.,]*%?)[.,;:?!)"'”’…]*|[→–—…]""",
    re.IGNORECASE,
)


def code(text: str, width: int = NAME_WIDTH) -> str:
    """Returns the text as a code span, the only inline element in which no forge interprets markup."""
    flat = _LONG_RUN.sub(r"\1…", one_line(text, width, " ↵ ")) or " "
    ticks = "`" * (_longest_run(flat) + 1)
    pad = " " if "`" in flat else ""
    return f"{ticks}{pad}{flat}{pad}{ticks}"


def prose(text: str) -> str:
    """Keeps ordinary words, and puts all else in code spans. The result must not start a line."""
    return _TOKEN.sub(lambda match: _word(match[0]), one_line(text, PROSE_WIDTH))


def _word(token: str) -> str:
    if _ORDINARY.fullmatch(token):
        return token
    opening = "(" if token.startswith("(") else ""
    rest = token.removeprefix(opening)
    core = rest.rstrip(".,;:?!" if "(" in rest else ".,;:?!)") or rest
    quoted = len(core) > 2 and core[0] == core[-1] == "`"
    return opening + code(core[1:-1] if quoted else core, PROSE_WIDTH) + rest[len(core) :]


MARKDOWN = Formatter(code, prose, lambda text: code(text, PROSE_WIDTH))


def paragraph(text: str) -> str:
    """Makes the output of `prose` safe at the start of a line, where "1." would begin a list."""
    return f"Figures: {text}" if text.lstrip().partition(" ")[0].endswith((".", ")")) else text


def fenced(text: str, width: int, language: str = "text") -> str:
    """Returns a code block. It is indented, because GitLab runs a line that starts with "/" as a command."""
    shown = _LONG_RUN.sub(r"\1…", printable(text.strip()[:width])) + (
        "…" if len(text.strip()) > width else ""
    )
    fence = _fence(shown)
    return "\n".join(f"  {line}" for line in [f"{fence}{language}", *shown.splitlines(), fence])


def verbatim(text: str, language: str) -> str | None:
    """Returns a code block of exactly these lines, or None if a forge would not keep them as they are."""
    if printable(text) != text or _LONG_RUN.search(text):
        return None
    fence = _fence(text)
    lines = text.removesuffix("\n").split("\n") if text else []
    return "\n".join([f"{fence}{language}", *lines, fence])


def table(header: list[str], rule: str, rows: Iterable[list[str]]) -> str:
    return "\n".join([_row(header), rule, *map(_row, rows)])


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def bullets(items: list[str], total: int = 0) -> str:
    left_out = [f"…and {total - len(items):,} more, left out"] if total > len(items) else []
    return "\n".join(f"- {item}" for item in [*items, *left_out])


def folded(summary: str, body: str) -> str:
    """Returns a collapsed <details> block. `summary` must be trusted text: code spans do not work there."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def _fence(text: str) -> str:
    return "`" * max(3, _longest_run(text) + 1)


def _longest_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
