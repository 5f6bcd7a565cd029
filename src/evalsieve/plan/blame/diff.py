"""The diff of the files that reach a suite, and the revisions between its two sides."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import count

from evalsieve.impact.languages.registry import is_code
from evalsieve.plan.blame.changed_file import ChangedFile, text_lines
from evalsieve.plan.likeness import likeness
from evalsieve.project.patched import Patched
from evalsieve.project.revision import Revision
from evalsieve.stats.blame.model import HEAD, Edits

_RENAMED = 0.5  # the share of lines from which an added file is a deleted one, as for git


class Diff:
    def __init__(
        self, base: Revision, head: Revision, paths: Collection[str], moved: Mapping[str, str]
    ) -> None:
        """`moved` has base's path for those of head's files that are known to be renamed."""
        self._head, numbers = head, count()
        before, after = ({path: side.read(path) for path in sorted(paths)} for side in (base, head))
        old_paths = dict(_renames(before, after, moved))
        self.files = [
            ChangedFile(path, old_path, before[old_path], after[path], numbers)
            for path in after
            if path not in old_paths.values() and (old_path := old_paths.get(path, path))
        ]
        self.edits = HEAD.union(*(file.edits for file in self.files))

    def file_of(self, edits: Edits) -> ChangedFile:
        return next(file for file in self.files if file.edits & edits)

    def same_edits(self, other: "Diff", edits: Edits) -> Edits:
        """This diff's numbers for edits of another suite's diff. It leaves out those of files that it lacks."""
        starts = {(file.path, file.old_path): min(file.edits) for file in self.files}
        return frozenset(
            edit - min(file.edits) + starts[file.path, file.old_path]
            for file in other.files
            if (file.path, file.old_path) in starts
            for edit in edits & file.edits
        )

    def revision(self, undone: Edits) -> Patched:
        """Head with those edits undone. A file that only one side has is there while a line of that side names it."""
        lines = [line for file in self.files for line in file.lines if line.edits]
        restored = "\n".join(line.old or "" for line in lines if line.edits & undone)
        kept = "\n".join(line.new or "" for line in lines if line.edits - undone)
        contents: dict[str, bytes | None] = {}
        for file in self.files:
            content = file.content(undone)
            if file.kind == "renamed":
                goes_back = file.whole in undone
                contents[file.old_path] = content if goes_back or _names(restored, file.old_path) else None
                content = content if not goes_back or _names(kept, file.path) else None
            elif content is None and file.kind == "deleted" and _names(restored, file.path):
                content = file.before
            elif content is None and file.kind == "added" and file.lines and _names(kept, file.path):
                content = b""
            contents[file.path] = content
        return Patched(self._head, {p: data for p, data in contents.items() if data != self._head.read(p)})

    def matching(self, pattern: re.Pattern[str], paths: Collection[str]) -> Edits:
        """The edits of those files' lines that match on either side."""
        lines = (line for file in self.files if file.path in paths for line in file.lines if line.edits)
        return HEAD.union(*(line.edits for line in lines if pattern.search(f"{line.old}\n{line.new}")))


def _names(text: str, path: str) -> bool:
    name = posixpath.basename(path)
    return bool(re.search(rf"(?<!\w){re.escape(name.rpartition('.')[0] if is_code(path) else name)}\b", text))


def _renames(
    before: Mapping[str, bytes | None], after: Mapping[str, bytes | None], moved: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each added file that is much like a deleted one, with that one's path."""
    yield from moved.items()
    gone = {
        path: _lines(before[path]) for path in before if after[path] is None and path not in moved.values()
    }
    for path in (path for path in after if before[path] is None and path not in moved):
        own = _lines(after[path])
        alike, old_path = max(((likeness(own, lines), old) for old, lines in gone.items()), default=(0.0, ""))
        if alike >= _RENAMED:
            del gone[old_path]
            yield path, old_path


def _lines(content: bytes | None) -> set[str]:
    return set(filter(None, text_lines(content) or [str(hash(content))]))
