"""The `cases generate` command that a report suggests."""

import shlex
from collections.abc import Sequence

_MOST_FILES = 5
_MOST_LINES = 12  # beyond this, a file is named as a whole


def generate_command(suite: str, lines: Sequence[tuple[str, int]] = ()) -> str:
    """For those paths and lines, or else for all that are uncovered."""
    words = ["evalsieve", "cases", "generate", suite]
    for path in list(dict.fromkeys(path for path, _ in lines))[:_MOST_FILES]:
        numbers = sorted({line for own, line in lines if own == path})
        words += ["--line", path if len(numbers) > _MOST_LINES else f"{path}:{','.join(map(str, numbers))}"]
    return shlex.join([*words, "--out", "new-cases.yaml"])
