"""Python as a `Language`."""

import os

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.protocol import Analyser
from evalsieve.impact.languages.python.manifests import MANIFESTS
from evalsieve.project.config import SuiteConfig


class Python:
    extensions = (".py",)
    manifests = MANIFESTS

    def is_test(self, path: str) -> bool:
        return f"/{path}".endswith(("_test.py", "/conftest.py"))

    def target(self, suite: SuiteConfig) -> str | None:
        return suite.python

    def import_roots(self, suite: SuiteConfig) -> list[str]:
        return [folder for folder in suite.env.get("PYTHONPATH", "").split(os.pathsep) if folder]

    def imported_packages(self, path: str, source: bytes) -> set[str]:
        from evalsieve.impact.languages.python.scan import scan_module

        return {f"python:{name.partition('.')[0]}" for name in scan_module(source).imports if name[0] != "."}

    def analyser(self, index: FileIndex, facts: FileFacts) -> Analyser:
        from evalsieve.impact.languages.python.analyser import PythonAnalyser

        return PythonAnalyser(index, facts)
