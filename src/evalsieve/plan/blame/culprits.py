"""From parts of the diff to the places and text that a result shows."""

from collections.abc import Callable
from typing import Any

from evalsieve.plan.blame.changed_file import text_lines
from evalsieve.plan.blame.diff import Diff
from evalsieve.result.blame import Culprit, Place, Sentence
from evalsieve.stats.blame.model import Part
from evalsieve.targets.code.env_files import is_env_file

_MOST_LINES = 200  # of each side of a culprit


def places(diff: Diff, part: Part) -> list[Place]:
    """One for each file that the part touches."""
    found = []
    for file in (each for each in diff.files if each.edits & part.edits):
        numbers = [line.number for line in file.lines_around(part.edits) if line.new is not None] or [1]
        found.append(Place(file.path, numbers[0], numbers[-1]))
    return found


def culprit(diff: Diff, part: Part, redact: Callable[[str], str], **fields: Any) -> Culprit:
    """`fields` are those that the diff does not tell."""
    file, place = diff.file_of(part.edits), places(diff, part)[0]
    if is_env_file(file.path):  # any of its values may be a secret
        return Culprit(path=place.path, line=place.line, end_line=place.end_line, file=file.kind, **fields)
    around = file.lines_around(part.edits & file.edits)
    changed = [line for line in around if line.edits & part.edits]
    removed = (text_lines(file.before) or []) if file.kind == "deleted" else [line.old for line in changed]
    pieces = (pair for line in changed for pair, edit in line.pieces if edit in part.edits)

    def shown(text: str) -> str:
        return redact(text.encode(errors="surrogateescape").decode(errors="replace"))

    # A secret may span two sentences, and half of one would not be redacted.
    is_plain = all(shown(text) == text for line in changed for text in (line.old, line.new) if text)
    sentences = (Sentence((old or "").strip(), (new or "").strip()) for old, new in pieces)
    undo = file.text_of(around, part.edits) if around else ""
    is_enough = bool(around and file.after) and diff.revision(part.edits).contents.keys() == {file.path}
    return Culprit(
        path=place.path,
        line=place.line,
        end_line=place.end_line,
        removed=[shown(text) for text in removed[:_MOST_LINES] if text is not None],
        added=[shown(line.new) for line in changed[:_MOST_LINES] if line.new is not None],
        undo=undo if is_enough and shown(undo) == undo else None,
        sentence=next(sentences) if part.kind == "sentence" and is_plain else None,
        file="edited" if file.kind == "renamed" and changed else file.kind,
        **fields,
    )
