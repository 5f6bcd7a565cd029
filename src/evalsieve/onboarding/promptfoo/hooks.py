"""Applies the `extensions` that only edit tests. Their `beforeAll` and `beforeEach` run once, during the import."""

import re
from typing import Any

from evalsieve.onboarding.promptfoo.code_runner import CodeRunner
from evalsieve.onboarding.promptfoo.config_files import entries
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible

_HOOKS = ("beforeAll", "beforeEach", "afterEach", "afterAll")
_IMPORT = r"""(?m)^\s*from ([\w.]+) import|^\s*import ([\w., ]+)$|(?:from|import|require)[\s(]*["']([^"']+)"""
_HARMLESS = re.compile(r"\s*(node:)?(__future__|copy|datetime|json|logging|os|path|re|time|typing|util)\s*")
_ACTS = re.compile(
    r"""\bos\.(?!path\b)\w+|process\.\w+|\b(fetch|open|random|randomUUID)\(|\bglobal(This)?\.\w+"""
    r"""|\b(throw|raise|assert(?= \w)|exit)\b|[."'](success|pass|score)["'\]]*\s*=(?!=)"""
)


class Hooks:
    def __init__(self, written: Any, place: Place, runner: CodeRunner) -> None:
        """Raises, before any has run, if one may do more than edit tests."""
        self._hooks, self._runner = [(str(hook), at) for hook, at in entries(written, place)], runner
        for hook, at in self._hooks:
            source = runner.sources.text(runner.sources.script(hook)[0])
            names = (name for found in re.findall(_IMPORT, source) for name in "".join(found).split(","))
            uses = [name for name in names if not _HARMLESS.fullmatch(name)]
            if uses := uses or [found[0] for found in _ACTS.finditer(source)]:
                raise Unconvertible(
                    f"this hook uses `{uses[0].strip()}`, so it may do more than edit tests, and no hook was run. "
                    "Move what it prepares into the provider or `setup`, and what it verifies into a check.",
                    at,
                )
            if "afterEach" in source or "afterAll" in source:
                at.note("`afterEach` and `afterAll` do not run here, so what they report is lost.")

    def apply(self, name: str, key: str, values: list[Any]) -> list[Any]:
        """Returns the suites or the tests, as `key` says, after the hooks of that name."""
        for hook, place in self._hooks:
            if (is_named := hook.endswith(f":{name}")) or hook.rpartition(":")[2] not in _HOOKS:
                calls = [[{key: v}, {"hookName": name}] if is_named else [name, {key: v}] for v in values]
                made = self._runner.run(hook, "get_transform", calls, place, edits=0 if is_named else 1)
                values = [r.get(key) if isinstance(r, dict) else v for r, v in zip(made, values, strict=True)]
        return values
