"""Makes untrusted text harmless where it is shown."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNNER_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(#)(?=#(?:vso)?\[)", re.MULTILINE)


def for_terminal(text: str) -> str:
    """No escape sequence, and nothing that a CI runner would take for a command."""
    return _RUNNER_COMMAND.sub(r"\1\2 ", _CONTROL.sub("\ufffd", text.replace("\r\n", "\n")))
