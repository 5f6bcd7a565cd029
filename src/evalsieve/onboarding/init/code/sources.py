"""The source files below a config's folder, by their paths from there."""

import re

from evalsieve.impact.mentions import SOURCE
from evalsieve.onboarding.init.code import javascript_outline, python_outline
from evalsieve.onboarding.init.code.entry_points import EntryPoint, find_entry_points
from evalsieve.onboarding.init.code.javascript_module import Module
from evalsieve.onboarding.product_files import product_files
from evalsieve.project.revision import Revision

_EVALS = re.compile(r"(^|/)(evals?|evaluations?|benchmarks?|e2e)(/|\.\w+$)")
_MAX_FILES, _MAX_BYTES = 5000, 300_000  # a larger file is generated


class SourceFiles:
    def __init__(self, revision: Revision, folder: str) -> None:
        paths = [path for path in product_files(revision, folder) if path.endswith(SOURCE)]
        paths = [path for path in paths if not _EVALS.search(path.removeprefix(f"{folder}/"))]
        paths = [path for path in paths if (revision.root / path).stat().st_size <= _MAX_BYTES]
        nearest = sorted(sorted(paths, key=lambda path: path.count("/"))[:_MAX_FILES])
        files = {path.removeprefix(f"{folder}/"): revision.read(path) or b"" for path in nearest}
        self.python = {path: data for path, data in files.items() if path.endswith(".py")}
        self.javascript = [Module(data, path) for path, data in files.items() if path not in self.python]
        self._files = files
        self._outlines = (
            {path: python_outline.outline(data, path) for path, data in self.python.items()},
            {module.path: javascript_outline.outline(module) for module in self.javascript},
        )

    def text(self, path: str) -> str:
        return self._files[path].decode(errors="replace")

    def entry_points(self) -> list[EntryPoint]:
        """A function that takes its question in an object needs a wrapper, so it counts only if no other does."""
        return self._entry_points(takes_object=False) or self._entry_points(takes_object=True)

    def _entry_points(self, takes_object: bool) -> list[EntryPoint]:
        return [entry for language in self._outlines for entry in find_entry_points(language, takes_object)]

    def model_calls(self) -> list[str]:
        """Returns each as `path:line`."""
        found = (
            each for language in self._outlines for file in language.values() for each in file.definitions
        )
        return [f"{each.path}:{each.model_call}" for each in found if each.model_call]
