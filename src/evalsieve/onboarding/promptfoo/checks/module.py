"""Generates the source of a Python module for assertions that have no built-in check.

It is never run here.
"""

import ast
import os
import re
import textwrap
from importlib.resources import files
from pathlib import Path
from typing import Any

from evalsieve.digest import digest
from evalsieve.onboarding.promptfoo.findings import Unconvertible

Check = dict[str, Any]

PATH = "evals/promptfoo_checks.py"
_IMPORTS = ("functools", "json", "re", "runpy", "sys")
_KEYWORDS = {"type", "enum", "const", "minimum", "maximum", "items", "properties", "required"}
_KEYWORDS |= {"additionalProperties", "$schema", "title", "description"}


def fitting(value: str, schema: Any) -> str:
    """Returns a Python expression that tests whether `value` fits a JSON Schema."""
    parts = [schema]
    for part in parts:
        is_plain = isinstance(part, dict) and isinstance(part.get("additionalProperties", True), bool)
        if not is_plain or part.keys() - _KEYWORDS:
            raise Unconvertible(
                f"here a schema may use only {', '.join(sorted(_KEYWORDS))}. Use `is-json` with no `threshold`."
            )
        parts += [*part.get("properties", {}).values(), *([part["items"]] if "items" in part else [])]
    return f"_fits({value}, {schema!r})"


class Module:
    def __init__(self, output: Path) -> None:
        self._folder = (output / PATH).parent
        self._functions: dict[str, str] = {}

    def check(self, stem: str, expression: str) -> Check:
        """The expression may use `output`, `vars` and the helpers."""
        return {"python": f"{PATH}:{self._define(stem, 'output, vars', f'    return {expression}')}"}

    def inline(self, code: str) -> str:
        """The name of a function with this body, which is one expression unless it has a line break."""
        body = (
            textwrap.indent(code, "    ", lambda _: True).rstrip() if "\n" in code else f"    return {code}"
        )
        try:
            ast.parse(f"def function(output, context):\n{body}")
        except (SyntaxError, ValueError, RecursionError) as error:
            problem = getattr(error, "msg", error)
            raise Unconvertible(f"this is not valid Python ({problem}). Correct it.") from None
        return self._define("_code", "output, context", body)

    def script(self, file: Path, function: str) -> str:
        """An expression for a function in one of the user's files, which stays where it is."""
        path = Path(os.path.relpath(file, self._folder)).as_posix()
        return f"_script(Path(__file__).parent / {path!r})[{function!r}]"

    def score(self, check: Check) -> str:
        """An expression for a check's score, in a weighted mean."""
        if "not" in check:
            return f"not ({self.score(check['not'])})"
        if "python" in check:
            # Not `score`, whose mean would be gated: promptfoo's have no range, and `not-` does not invert them.
            name = check["python"].rpartition(":")[2]
            return f"{name}(output, vars)" + ("['points']" if name.startswith(("python", "weighted")) else "")
        if "contains" in check:
            text, fold = ("output.lower()", str.lower) if check.get("ignore_case") else ("output", str)
            groups = check["contains"] if isinstance(check["contains"], list) else [check["contains"]]
            choices = [group if isinstance(group, list) else [group] for group in groups]
            return " and ".join(
                f"({' or '.join(f'{fold(p)!r} in {text}' for p in each)})" for each in choices
            )
        if isinstance(check.get("equals"), str):
            return f"output{'.strip()' if check['trim'] else ''} == {check['equals']!r}"
        if "regex" in check:
            return (
                f"bool(re.search({check['regex']!r}, output{', re.I' if check.get('ignore_case') else ''}))"
            )
        if "json_schema" in check:
            schema = check["json_schema"]
            fits = f" and {fitting('json.loads(output)', schema)}" if schema else ""
            return "_is_json(output)" + fits
        for kind, counted in (("max_chars", "output"), ("max_words", "output.split()")):
            if kind in check:
                return f"len({counted}) <= {check[kind]}"
        raise Unconvertible(
            f"a `threshold` averages scores, and evalsieve's `{next(iter(check))}` check cannot be averaged. "
            "Remove the threshold, so that every assertion must pass."
        )

    def source(self, used_by: str) -> str:
        """With just the functions that the text `used_by` needs; empty if it needs none."""
        text = files(__package__).joinpath("helpers.py").read_text(encoding="utf-8")
        blocks = [block.strip() for block in text.split("\n\n\n")[1:]]
        helpers = {re.findall(r"def (\w+)", block)[0]: block for block in blocks}
        known = self._functions | helpers
        needed: set[str] = set()
        wanted = set(re.findall(rf"{re.escape(PATH)}:(\w+)", used_by))
        while wanted := {name for name in wanted - needed if name in known}:
            needed |= wanted
            wanted = {word for name in wanted for word in re.findall(r"\w+", known[name])}
        if not (body := "\n\n\n".join(block for name, block in known.items() if name in needed)):
            return ""
        words = set(re.findall(r"\w+", body))
        imports = [f"import {name}" for name in sorted(words & {*_IMPORTS, "math"})]
        for module, name in (("collections.abc", "Callable"), ("pathlib", "Path"), ("typing", "Any")):
            imports += [f"from {module} import {name}"] * (name in words)
        head = '"""Checks converted from promptfoo assertions."""\n\nfrom __future__ import annotations'
        return "\n\n".join(filter(None, [head, "\n".join(imports)])) + f"\n\n\n{body}\n"

    def _define(self, stem: str, parameters: str, body: str) -> str:
        name = f"{stem}_{digest(body).hex()[:8]}"
        self._functions[name] = f"def {name}({parameters}):\n{body}"
        return name
