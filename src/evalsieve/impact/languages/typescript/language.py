"""JavaScript and TypeScript as one `Language`, since each imports the other."""

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.protocol import Analyser
from evalsieve.impact.languages.typescript import file_kinds
from evalsieve.impact.languages.typescript.manifests import MANIFESTS
from evalsieve.project.config import SuiteConfig


class TypeScript:
    extensions = file_kinds.EXTENSIONS
    manifests = MANIFESTS

    def is_test(self, path: str) -> bool:
        return file_kinds.is_test(path)

    def target(self, suite: SuiteConfig) -> str | None:
        return suite.javascript

    def import_roots(self, suite: SuiteConfig) -> list[str]:
        return []

    def analyser(self, index: FileIndex, facts: FileFacts) -> Analyser:
        from evalsieve.impact.languages.typescript.analyser import TypeScriptAnalyser

        return TypeScriptAnalyser(index, facts)
