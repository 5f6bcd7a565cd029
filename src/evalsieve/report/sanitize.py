"""Sanitizes untrusted text, such as model output and case names, before it is shown."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_DIRECTION_MARK = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
_CLOSER = dict.fromkeys("\u202a\u202b", "\u202c") | dict.fromkeys("\u2066\u2067\u2068", "\u2069")
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_RUNNER_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(#)(?=#(?:vso)?\[)", re.MULTILINE)


def for_terminal(text: str) -> str:
    """Returns the text without escape sequences, and with CI runner commands (`::error`) defused."""
    return _RUNNER_COMMAND.sub(r"\1\2 ", printable(text))


def printable(text: str) -> str:
    """Returns the text without control characters, and with no direction mark that acts beyond its line."""
    text = without_controls(text)
    return "\n".join(map(_with_closed_marks, text.split("\n"))) if _DIRECTION_MARK.search(text) else text


def without_controls(text: str) -> str:
    """Replaces control characters and invalid code points with U+FFFD."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _with_closed_marks(line: str) -> str:
    """Right-to-left text keeps its embeddings and isolates, closed. Other marks could only disguise a line."""
    if not _RIGHT_TO_LEFT.search(line):
        return _DIRECTION_MARK.sub("\ufffd", line)
    awaited: list[str] = []

    def kept(found: re.Match[str]) -> str:
        if found[0] in _CLOSER:
            awaited.append(_CLOSER[found[0]])
            return found[0]
        return awaited.pop() if awaited[-1:] == [found[0]] else "\ufffd"

    return _DIRECTION_MARK.sub(kept, line) + "".join(reversed(awaited))


def shortened(line: str, width: int) -> str:
    """Returns a line of a file, with its indentation, as one line of at most `width` printable characters."""
    flat = " ".join(printable(line[: width + 1]).splitlines())
    return flat if len(line) <= width else printable(flat[: width - 1]) + "…"


def one_line(text: str, width: int, line_break: str = " ") -> str:
    """Returns the text as one line of at most `width` printable characters, ending in … if it was cut."""
    kept = text.strip()[: 4 * width]
    lines = (" ".join(line.split()) for line in kept.splitlines())
    flat = printable(line_break.join(filter(None, lines)))
    return flat if len(flat) <= width and len(kept) < 4 * width else printable(flat[: width - 1]) + "…"
