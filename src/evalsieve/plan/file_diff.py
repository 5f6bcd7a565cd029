"""The diff of one changed file, as a result holds it: redacted, and bounded in size."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from msgspec.structs import replace

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.plan.blame.changed_file import text_lines
from evalsieve.project.revision import Revision
from evalsieve.result.changes import FileChange, Hunk
from evalsieve.targets.code.env_files import is_env_file

_CONTEXT = 2


def with_diff(
    change: FileChange, base: Revision, head: Revision, redact: Callable[[str], str], room: int
) -> FileChange:
    """Adds the file's kind, and its hunks as far as they fit in `room` characters."""
    path = change.path
    change = replace(
        change, kind="added" if not base.exists(path) else "edited" if head.exists(path) else "deleted"
    )
    if is_env_file(path):
        return replace(change, no_diff="secrets")
    try:
        sides = [side.read(path) or b"" for side in (base, head)]
    except InputError:  # too large to read
        return replace(change, no_diff="large")
    if room <= 0 or max(map(len, sides)) > limits.DIFFED_BYTES:
        return replace(change, no_diff="large")
    if any(text_lines(content) is None for content in sides):
        return replace(change, no_diff="binary")
    # Each side is redacted whole, since a secret may span lines.
    old, new = (text_lines(redact(content.decode(errors="replace")).encode()) or [] for content in sides)
    hunks, left_out, lines_left = [], 0, limits.DIFF_LINES
    for hunk in _hunks(old, new):
        kept = []
        for line in hunk.lines:
            room, lines_left = room - len(line), lines_left - 1
            if min(room, lines_left) >= 0:
                kept.append(line)
            else:
                left_out += line[0] != " "
        hunks += [replace(hunk, lines=kept)] if kept else []
    return replace(change, hunks=hunks, left_out=left_out)


def _hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines = []
        for tag, old_start, old_end, start, end in group:
            lines += [f"{' ' if tag == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[start:end] if tag != "equal"]
        yield Hunk(group[0][1] + 1, group[0][3] + 1, lines)
