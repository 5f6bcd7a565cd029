"""Converts assertions and transforms that are the user's code. The code stays as it is, behind an adapter."""

import ast
import re
import textwrap
from typing import Any

from evalsieve.onboarding.promptfoo.adapters import JAVASCRIPT, PYTHON, Adapters, language_of
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.sources import Sources

Check = dict[str, Any]
Step = dict[str, Any]  # one of a check's `transform`

_OF_CONTEXT = r"""\b(?:context|ctx)(?:\??\.|\[["']|\.get\(["'])"""
_UNSUPPLIED = re.compile(rf"{_OF_CONTEXT}(trace|logProbs|provider)\b")
_READS_TEST = re.compile(r"""\.test\b(?!\()|["']test["']|[{,]\s*test\s*[,}]""")


def step(written: Any, sources: Sources, adapters: Adapters, role: str = "transform") -> Step:
    file, args = sources.code(str(written))
    return {"function": adapters.function(role, file) if file else f"{JAVASCRIPT}:{role}", "args": args}


def chained(check: Check, steps: list[Step]) -> Check:
    """Returns the check behind these transforms. Code that follows one must not read the answer afresh."""

    def follows(link: dict[str, Any]) -> dict[str, Any]:
        function = link.get("function") or link.get("python") or link.get("javascript") or ""
        takes_answer = function.endswith((":transform", ":assertion"))
        return link | {"args": link.get("args", {}) | {"transformed": True}} if takes_answer else link

    steps = steps + check.get("transform", [])
    return follows(check) | {"transform": [steps[0], *map(follows, steps[1:])]} if steps else check


def assertion(
    language: str,
    value: str,
    args: dict[str, Any],
    test: dict[str, Any],
    sources: Sources,
    adapters: Adapters,
) -> Check:
    """`value` is a `file://` reference, or code with its variables filled in."""
    file, own = sources.code(value.rstrip() if language == "javascript" else value)
    source = sources.text(file) if file else value
    if missing := _UNSUPPLIED.search(source):
        raise Unconvertible(
            f"this code reads `{missing[1]}` from `context`, which evalsieve does not supply."
        )
    if file:
        function = adapters.function("assertion", file)
    else:
        function = f"{PYTHON if language == 'python' else JAVASCRIPT}:assertion"
        if language == "python":
            _refuse_invalid(value)
    return {
        language_of(function): function,
        "args": own | args | ({"test": test} if _READS_TEST.search(source) else {}),
    }


def _refuse_invalid(code: str) -> None:
    body = textwrap.indent(code, "    ", lambda _: True) if "\n" in code else f"    return {code}"
    try:
        ast.parse(f"def main(output, context):\n{body}")
    except (SyntaxError, ValueError, RecursionError) as error:
        raise Unconvertible(
            f"this is not valid Python ({getattr(error, 'msg', error)}). Correct it."
        ) from None
