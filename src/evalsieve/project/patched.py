"""A revision that exists only in memory: the working tree, with other content for some files."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from evalsieve.project.revision import Revision


class Patched(Revision):
    def __init__(self, tree: Revision, contents: Mapping[str, bytes | None]) -> None:
        """A file whose content is None is absent."""
        self.tree, self.contents = tree, contents
        self.root, self.commit = tree.root, tree.commit

    @cached_property
    def files(self) -> Sequence[str]:
        paths = {*self.tree.files, *self.contents}
        return sorted(path for path in paths if self.contents.get(path, b"") is not None)

    def read(self, path: str) -> bytes | None:
        return self.contents[path] if path in self.contents else self.tree.read(path)

    def folder_links(self) -> dict[str, str]:
        return self.tree.folder_links()

    def exists(self, path: str) -> bool:
        return self.contents[path] is not None if path in self.contents else self.tree.exists(path)
