"""The ids that git already has for files' content, which save reading and hashing them."""

from collections.abc import Iterable
from pathlib import Path

from evalsieve.project.git import git_bytes, git_list
from evalsieve.project.patched import Patched
from evalsieve.project.revision import Commit, Revision, WorkingTree


def known_blobs(revision: Revision) -> dict[str, str]:
    """Returns the blob id of each regular file that is unmodified, by path."""
    if isinstance(revision, Commit):
        return {path: blob for path, (mode, blob) in revision.entries.items() if mode.startswith("100")}
    if isinstance(revision, Patched):
        return {
            path: blob for path, blob in known_blobs(revision.tree).items() if path not in revision.contents
        }
    if not (isinstance(revision, WorkingTree) and revision.in_git):
        return {}
    blobs, edited = {}, []
    for row in git_list(revision.root, "ls-files", "--stage", "-v", "--cached", "--modified"):
        about, _, path = row.partition("\t")
        if about.startswith("H 100"):  # not a link, in conflict, or assumed unchanged
            blobs[path] = about[9:-2]
        else:
            edited.append(path)
    for path in edited:
        blobs.pop(path, None)
    return blobs


def blob_sizes(root: Path, blobs: Iterable[str]) -> dict[str, int]:
    """Returns the size of each blob that the repository has."""
    if not (feed := "".join(f"{blob}\n" for blob in blobs).encode()):
        return {}
    rows = map(str.split, git_bytes(root, "cat-file", "--batch-check", feed=feed).decode().splitlines())
    return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}
