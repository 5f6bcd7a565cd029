"""What the dependency graph needs from a programming language.

Paths start at the repository's root. A `user` is the file in which a name is written. `roots` are
the folders that a suite adds to the import path.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from evalsieve.impact.edges import Edge, PathFreedom
from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.manifests import Manifests
from evalsieve.project.config import SuiteConfig


class Language(Protocol):
    """One language. Every command that looks at a change imports it, so it must not load a parser early."""

    @property
    def extensions(self) -> tuple[str, ...]:
        """The endings of its source files, such as ".py"."""

    @property
    def manifests(self) -> Manifests:
        """Its dependency manifests and lock files."""

    def is_test(self, path: str) -> bool:
        """Whether a file is a test by the language's naming conventions. Tests need no eval."""

    def target(self, suite: SuiteConfig) -> str | None:
        """Returns the suite's `file:function` or `module:function`, if its target is in this language."""

    def import_roots(self, suite: SuiteConfig) -> list[str]:
        """Returns the folders, as the config writes them, that such a suite adds to the import path."""

    def imported_packages(self, path: str, source: bytes) -> set[str]:
        """Returns the packages that a file imports anywhere, like `python:yaml` or `node:@ai-sdk/openai`."""

    def analyser(self, index: FileIndex, facts: FileFacts) -> "Analyser":
        """Returns an analyser of one revision. It should read files through `facts`, which caches."""


class Analyser(Protocol):
    """Answers questions about one language's source files at one revision, without running them."""

    # What a suite depends on. A missed dependency lets a regression through, so include what is merely
    # possible, and report what cannot be followed.

    def walker(self, function: str, roots: tuple[str, ...]) -> "Walker":
        """Starts a walk from a program's entry files.

        `function` is the one that evalsieve calls, or "" for a script.
        """

    def entry_files(self, module: str, user: str, roots: tuple[str, ...]) -> list[str]:
        """Returns the files of the module in a `module:function` reference that is not a file's path."""

    def files_run_by(self, command: str, user: str) -> list[str]:
        """Returns the files that a shell command runs without giving their path, as `python -m app` does."""

    def files_imported_as(self, name: str, user: str) -> list[str]:
        """Returns the files that load if a value in a data file, such as "app.tools.search", is imported."""

    # Who uses a changed file. This covers the whole repository, where parsing every file would be slow.

    def importers(self) -> Mapping[str, list[str]]:
        """Maps each file to the source files that name it in an import statement. It may be lazy."""

    def file_names_in(self, path: str) -> list[str]:
        """Returns the last path component of each string literal in a source file. It must be fast."""

    def runtime_edges(self, paths: Collection[str]) -> list[Edge]:
        """Returns an edge to each file that these source files read, or import by a computed name."""

    def likely_runtime_edges(self, candidates: "Candidates") -> list[Edge]:
        """Like `runtime_edges`, for the candidates that may use the change and the helpers that they call."""


class Walker(Protocol):
    """Finds the outgoing edges of source files during one walk.

    What a helper reads depends on who calls it. So the graph alternates between `uses` and `update` until
    it reaches no new file. A language that needs no such context can do all its work in `uses`.
    """

    freedom: dict[str, PathFreedom]  # by source file, as of the last `update`

    def uses(self, path: str) -> list[str]:
        """Returns the files that a source file is so far known to import or read."""

    def update(self, reached: Collection[str]) -> str | None:
        """Takes every file reached so far, of any language, into account for later calls of `uses`.

        Returns the first thing in them that cannot be followed, with its file and line, or None.
        """


class Candidates(NamedTuple):
    """The source files that show some sign of using a changed file, found without parsing them."""

    by_name: list[str]  # a string in them has the file's name
    by_extension: list[str]  # a string in them ends in its extension, as f"{name}.md" does
    nearby: list[str]  # they are in its folder, or a string in them has the name of a folder above it
