"""JavaScript and TypeScript as one `Language`, since each imports the other."""

import re

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.protocol import Analyser
from evalsieve.impact.languages.typescript import file_kinds
from evalsieve.impact.languages.typescript.manifests import MANIFESTS
from evalsieve.project.config import SuiteConfig

_PACKAGE = re.compile(r"(@[\w.-]+/)?\w[\w.-]*")


class TypeScript:
    extensions = file_kinds.EXTENSIONS
    manifests = MANIFESTS

    def is_test(self, path: str) -> bool:
        return file_kinds.is_test(path)

    def target(self, suite: SuiteConfig) -> str | None:
        return suite.javascript

    def import_roots(self, suite: SuiteConfig) -> list[str]:
        return []

    def imported_packages(self, path: str, source: bytes) -> set[str]:
        from evalsieve.impact.languages.typescript.imports import find_imports

        matches = (_PACKAGE.match(specifier) for specifier, _, _ in find_imports(source, path))
        return {f"node:{match[0]}" for match in matches if match}

    def analyser(self, index: FileIndex, facts: FileFacts) -> Analyser:
        from evalsieve.impact.languages.typescript.analyser import TypeScriptAnalyser

        return TypeScriptAnalyser(index, facts)
