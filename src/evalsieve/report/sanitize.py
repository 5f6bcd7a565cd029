"""Sanitizes untrusted text, such as model output and case names, before it is shown."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RUNNER_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(#)(?=#(?:vso)?\[)", re.MULTILINE)


def for_terminal(text: str) -> str:
    """Returns the text without escape sequences, and with CI runner commands (`::error`) defused."""
    return _RUNNER_COMMAND.sub(r"\1\2 ", printable(text))


def printable(text: str) -> str:
    """Replaces control characters, text direction overrides and invalid code points with U+FFFD."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def shortened(line: str, width: int) -> str:
    """Returns a line of a file, with its indentation, as one line of at most `width` printable characters."""
    flat = " ".join(printable(line[: width + 1]).splitlines())
    return flat if len(line) <= width else flat[: width - 1] + "…"


def one_line(text: str, width: int, line_break: str = " ") -> str:
    """Returns the text as one line of at most `width` printable characters, ending in … if it was cut."""
    kept = text.strip()[: 4 * width]
    lines = (" ".join(line.split()) for line in kept.splitlines())
    flat = printable(line_break.join(filter(None, lines)))
    return flat if len(flat) <= width and len(kept) < 4 * width else flat[: width - 1] + "…"
