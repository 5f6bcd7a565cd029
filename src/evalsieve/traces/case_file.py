"""Writes requests as cases."""

import json
import os
import re
from pathlib import Path
from typing import Any

from evalsieve.answer import as_text
from evalsieve.atomic_write import write_atomically
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.recorded_calls import CALLS_KEY
from evalsieve.project.renderer import is_template
from evalsieve.project.variable_files import inert
from evalsieve.report.yaml_writer import to_yaml
from evalsieve.traces.masking import Masker
from evalsieve.traces.request import Request
from evalsieve.traces.tool_use import ToolUse

SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
IMPORTED = "Imported from trace"  # how each description starts
_ID_CHARS = 40


def as_case(request: Request, mask: Masker) -> dict[str, Any]:
    """Production's answer is left out: a judge would take it for the right one."""
    asked = {"role": "user", "content": request.question}
    variables = ({"context": "\n\n".join(request.context)} if request.context else {}) | request.variables
    case = mask(
        {
            "description": f"{IMPORTED} {request.trace_id}",
            "input": [*request.history, *[asked] * bool(request.question)]
            if request.history
            else request.question,
            "vars": {name: inert(value) for name, value in variables.items()},
            "tool_results": _tool_results(request.tools),
            "expected": request.correction,
        }
    )
    tags = ["error"] * request.failed + ["bad-feedback"] * request.disliked
    case = {"id": case_id(case), **case, "tags": tags, "checks": [{"pairwise": True}]}
    return {key: value for key, value in case.items() if value}


def require_new(out: Path) -> None:
    """Raises InputError unless `--out` names a case file that can be created."""
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"--out {out}: name a file that ends in one of {', '.join(SUFFIXES)}.")
    if os.path.lexists(out):
        raise InputError(f"--out {out} exists, and is not overwritten. Name a new file.")
    folder = next(each for each in out.absolute().parents if os.path.lexists(each))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--out: cannot write {out}: {folder} is not a writable folder. Name another file.")


def write_cases(out: Path, cases: list[dict[str, Any]]) -> None:
    try:
        write_atomically(out, encode_cases(cases, out.suffix.lower()), overwrite=False)
    except OSError as error:
        raise InputError(f"--out: cannot write {out}: {error.strerror}. Name another file.") from None


def encode_cases(cases: list[dict[str, Any]], suffix: str) -> bytes:
    if suffix == ".jsonl":
        return "".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases).encode()
    if suffix == ".json":
        return (json.dumps(cases, ensure_ascii=False, indent=2) + "\n").encode()
    return to_yaml(cases, []).encode()


def case_id(case: dict[str, Any]) -> str:
    """Returns the question's first words, once masked, and a digest that tells it from its neighbours."""
    asked = case["input"][-1]["content"] if isinstance(case["input"], list) else case["input"]
    text = as_text(asked or list(case["vars"].values()))[:200].lower()
    start = "-".join(re.findall(r"[^\W_]+", text)[:6])[:_ID_CHARS].rstrip("-")
    return f"{start or 'case'}-{digest(case).hex()[:6]}"


def _tool_results(uses: list[ToolUse]) -> dict[str, Any]:
    """A tool's one result stands for every call, unless it would be read as a template."""
    results: dict[str, Any] = {}
    for name in dict.fromkeys(use.name for use in uses):
        calls = [{"arguments": use.arguments, "result": use.result} for use in uses if use.name == name]
        is_fixed = len({call["result"] for call in calls}) == 1 and not is_template(calls[0]["result"])
        results[name] = calls[0]["result"] if is_fixed else {CALLS_KEY: calls}
    return results
