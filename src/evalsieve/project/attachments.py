"""Finds and validates the files that cases attach, reading as little of each as it can."""

import os
import posixpath
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path

from evalsieve import limits
from evalsieve.attachment import EXTENSIONS, Attachment, FileInfo, blob_id, megabytes
from evalsieve.errors import InputError
from evalsieve.project.blobs import blob_sizes, known_blobs
from evalsieve.project.lfs import refuse_pointer
from evalsieve.project.patched import Patched
from evalsieve.project.revision import Commit, Revision, WorkingTree, join
from evalsieve.providers.media import MEDIA_TYPES

_HEADER_BYTES = 8192  # all that the type is told from
_SHA1_DIGITS = 40


class Attachments:
    """The attached files of one revision. Each is examined once, however many cases name it."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._known: dict[str, Attachment] = {}

    def load(self, folder: str, written: Sequence[str]) -> list[Attachment]:
        """Returns a case's files. `written` has their paths, which start at `folder`."""
        found = [self.at(self._locate(folder, path)) for path in written]
        if (total := sum(file.size for file in found)) > limits.ATTACHED_BYTES:
            raise InputError(
                f"its files have {megabytes(total)} together; the limit is {megabytes(limits.ATTACHED_BYTES)}. "
                "Make them smaller, or split the case."
            )
        return found

    def at(self, path: str) -> Attachment:
        """Returns the file at a path from the root. Raises InputError unless it is an image or a PDF."""
        revision = self._revision
        if isinstance(revision, Patched):  # the cases are always head's
            return attachments_of(revision.tree).at(path)
        if isinstance(revision, Commit) and (checkout := revision.checkout_with(path)):
            return attachments_of(checkout).at(path)
        if path not in self._known:
            info = self._in_commit(path) if isinstance(revision, Commit) else self._on_disk(path)
            self._known[path] = Attachment.of(info, partial(revision.read, path))
        return self._known[path]

    def _locate(self, folder: str, written: str) -> str:
        if "://" in written or written.startswith("data:"):
            raise InputError(
                f"`files` takes paths, not URLs ({written[:60]}). Save the file in the repository, and name that."
            )
        path = join(folder, written)
        if Path(path).is_absolute():
            path = Path(os.path.relpath(os.path.realpath(path), self._revision.root)).as_posix()
        if path.split("/")[0] == "..":
            raise _outside(written)
        return path

    def _in_commit(self, path: str) -> FileInfo:
        if (content := self._revision.read(path)) is None:
            raise _missing(path)
        refuse_pointer(content, path, self._revision.commit)
        return FileInfo(path, _media_type(path, content, len(content)), len(content), blob_id(content))

    def _on_disk(self, path: str) -> FileInfo:
        tree, file = self._revision, self._revision.root / path
        assert isinstance(tree, WorkingTree)
        if not tree.exists(path):
            raise _missing(path)
        if not file.resolve().is_relative_to(tree.root):
            raise _outside(path)
        path = tree.path_of(file)  # as git knows it, if a folder on the way is a link
        try:
            with file.open("rb") as opened:
                header, size = opened.read(_HEADER_BYTES), os.fstat(opened.fileno()).st_size
                refuse_pointer(header, path)
                media_type = _media_type(path, header, size)
                digest = self._blobs.get((path, size)) or blob_id(header + opened.read())
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
        return FileInfo(path, media_type, size, digest)

    @cached_property
    def _blobs(self) -> dict[tuple[str, int], str]:
        """Git's ids by path and size. A file that git converts, as for LFS, has another size on disk."""
        known = known_blobs(self._revision).items()
        media = {path: blob for path, blob in known if _named_type(path) and len(blob) == _SHA1_DIGITS}
        sizes = blob_sizes(self._revision.root, media.values())
        return {(path, sizes[blob]): blob for path, blob in media.items() if blob in sizes}


@lru_cache(maxsize=4)
def attachments_of(revision: Revision) -> Attachments:
    """Returns the one `Attachments` that a revision's projects share, and that base borrows from head."""
    return Attachments(revision)


def _media_type(path: str, header: bytes, size: int) -> str:
    """Returns the type that a file's first bytes show. Raises InputError if the file cannot be attached."""
    import filetype  # type: ignore[import-untyped]

    if not size:
        raise InputError(f"{path} is empty. Replace it with the image or PDF.")
    kind = filetype.guess(header[:_HEADER_BYTES])
    media_type: str = kind.mime.replace("/apng", "/png") if kind else ""
    if media_type not in EXTENSIONS:
        raise InputError(
            f"{path} is {f'a {kind.extension.upper()} file, ' if kind else ''}not a PNG, JPEG, GIF, WebP or PDF. "
            "Convert it to one of those. For text, use a variable: `vars: {NAME: {$file: PATH}}`."
        )
    if _named_type(path) not in (None, media_type):
        right = posixpath.splitext(posixpath.basename(path))[0] + EXTENSIONS[media_type][0]
        raise InputError(f"{path} holds {media_type}, which its name does not say. Rename it to {right}.")
    if size > limits.ATTACHED_BYTES:
        raise InputError(
            f"{path} has {megabytes(size)}; the limit is {megabytes(limits.ATTACHED_BYTES)}. Make it smaller."
        )
    return media_type


def _named_type(path: str) -> str | None:
    return MEDIA_TYPES.get(posixpath.splitext(path)[1].lower())


def _missing(path: str) -> InputError:
    return InputError(
        f"there is no file {path}. Name each of `files` by its path from the case file's folder."
    )


def _outside(path: str) -> InputError:
    return InputError(f"{path} is outside the repository, so base has no version of it. Copy it in.")
