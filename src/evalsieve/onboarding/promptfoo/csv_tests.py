"""Reads the rows of a promptfoo CSV file as tests."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from evalsieve import limits
from evalsieve.onboarding.promptfoo.config_files import is_code, is_file
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible

# A cell that starts with any other word is compared whole, so every type must be known here.
_TYPES = (
    r"i?contains(?:-all|-any)?|(?:contains|is)-(?:html|json|sql|xml)|equals|starts-with|regex|word-count"
    r"|similar(?::cosine|:dot|:euclidean)?|cost|latency|levenshtein|javascript|python|ruby|webhook"
    r"|(?:agent|llm|search)-rubric|model-graded-(?:closedqa|factuality)|factuality|g-eval|pi|classifier"
    r"|(?:answer|context|conversation)-relevance|context-(?:faithfulness|recall)|moderation|guardrails"
    r"|[bg]leu|meteor|rouge-[lns]|perplexity(?:-score)?|finish-reason|is-refusal|tool-call-f1|skill-used"
    r"|is-valid-(?:openai-)?(?:function|tools)-call|trajectory:[a-z1-]+|trace-(?:error-spans|span-\w+)"
)
_ASSERTION = re.compile(rf"(not-)?({_TYPES})(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_SPECIAL = r"__(expected|metadata|config:|((pre|suf)fix|description|providerOutput|metric|threshold)$)"
_SHORTHANDS = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLDS = {"similar": 0.8, "cost": 0.75, "latency": 0.75, "levenshtein": 0.75, "answer-relevance": 0.75}
_THRESHOLDS |= {f"context-{what}": 0.75 for what in ("faithfulness", "recall", "relevance")}


def read_csv(text: str, place: Place) -> Iterator[tuple[dict[str, str], Place]]:
    """Yields each row with its place. Cells keep their spaces, as they do in promptfoo."""
    csv.field_size_limit(limits.FILE_BYTES)
    reader = csv.reader(io.StringIO(text), strict=True)
    line = 1
    try:
        header = [name.strip() for name in next(reader, [])]
        line = reader.line_num + 1
        for row in reader:
            if row and len(row) != len(header):
                raise csv.Error(f"{len(row)} cells for {len(header)} columns")
            if row:
                yield dict(zip(header, row, strict=True)), place.in_file(place.file, line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unconvertible(
            f"not valid CSV ({error}), so no row from here on was read. Separate cells with commas, and put "
            "one that holds a comma in double quotes.",
            place.in_file(place.file, line),
        ) from None


def as_test(row: dict[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    thresholds = {}
    for column, cell in row.items():
        if not re.match(_SPECIAL, column):
            test["vars"][column] = cell
        elif not cell.strip() or column == "__metric":
            continue
        elif column.startswith("__expected"):
            test["assert"].append(_assertion(cell.strip()) | {"metric": row.get("__metric") or None})
        elif column in ("__prefix", "__suffix"):
            test["options"][column[2:]] = cell
        elif column.startswith("__metadata"):
            key = column.partition(":")[2]
            test["metadata"][key.removesuffix("[]")] = split_commas(cell) if key.endswith("[]") else cell
        elif setting := re.fullmatch(r"__config:__expected([1-9]\d*)?:threshold", column):
            thresholds[int(setting[1] or 1) - 1] = _number(cell, column)
        else:
            test[column[2:]] = _number(cell, column) if column == "__threshold" else cell
    for index, assertion in enumerate(test["assert"]):
        if index in thresholds:
            assertion["threshold"] = thresholds[index]
    return test


def split_commas(text: str) -> list[str]:
    """Splits at commas, except within double quotes."""
    items = re.findall(r'\s*(?:"((?:\\.|""|[^"\\])*)"\s*|([^,]*))(?:,|\Z)', text, re.DOTALL)
    found = [re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) or bare.strip() for quoted, bare in items]
    return list(filter(None, found))


def _assertion(cell: str) -> dict[str, Any]:
    word, colon, rest = cell.partition(":")
    if colon and word in _SHORTHANDS:
        return {"type": _SHORTHANDS[word], "value": rest.strip()}
    if is_file(cell) and is_code(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    if not (typed := _ASSERTION.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    negation, kind, threshold, value = typed.groups()
    assertion = {"type": (negation or "") + kind, "value": value and value.strip()}
    limit = float(threshold) if threshold else _THRESHOLDS.get(kind)
    return assertion if limit is None else assertion | {"threshold": limit}


def _number(cell: str, column: str) -> float:
    if not re.fullmatch(r"\s*-?(\d+\.?\d*|\.\d+)\s*", cell):
        raise Unconvertible(f"`{column}` needs a number. Give it one, or empty the cell.")
    return float(cell)
