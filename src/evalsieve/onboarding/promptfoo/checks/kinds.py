"""Converts each kind of promptfoo assertion to a check that gives the same verdict."""

import ast
import re
from collections.abc import Callable
from typing import Any

from msgspec import json

from evalsieve.checks.kinds.json_schema import compile_schema
from evalsieve.onboarding.promptfoo.adapters import JAVASCRIPT, PYTHON, Check, code_keys, with_transforms
from evalsieve.onboarding.promptfoo.checks.assertion import Assertion
from evalsieve.onboarding.promptfoo.checks.judged import CRITERIA, judged
from evalsieve.onboarding.promptfoo.checks.patterns import escape, to_python
from evalsieve.onboarding.promptfoo.config_files import DOCUMENTS, is_file, number
from evalsieve.onboarding.promptfoo.csv_tests import split_commas
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.scripts.promptfoo_adapter import as_function
from evalsieve.project.config import CheckSpec
from evalsieve.project.documents import parse_document
from evalsieve.project.formats import nunjucks
from evalsieve.project.validation import convert as validate

_ADVICE = {
    "select-best|max-score": "It ranks prompts; `evalsieve check` compares a change with its base instead.",
    "tool|function-call|trajectory": "Use `tool_called`, `tool_not_called` or `tool_order`.",
    "": "Write a `judge` or `python` check for it.",
}
_UNSUPPLIED = re.compile(r"""\b(?:context|ctx)(?:\??\.|\[["']|\.get\(["'])(trace|logProbs|provider)\b""")
_READS_TEST = re.compile(r"""\.test\b(?!\()|["']test["']|[{,]\s*test\s*[,}]""")
_COPIED = "the schema in this file was copied into the check. Edit it there from now on."
_CALLS = [{"function": f"{PYTHON}:calls"}]
_RENDERED = ("equals", "contains", "regex", "judge", "similar")  # evalsieve reads these as templates


def convert(assertion: Assertion) -> Check:
    scope, written = assertion.scope, assertion.written
    if written.get("normalizeUnicode"):
        raise Unconvertible("its `normalizeUnicode` has no equivalent. Do that in a `transform`.")
    if assertion.kind not in _CONVERTERS:
        advice = next(text for pattern, text in _ADVICE.items() if re.search(pattern, assertion.kind))
        raise Unconvertible(f"`{assertion.kind}` has no equivalent. {advice}")
    check = _CONVERTERS[assertion.kind](assertion)
    kind, value = next(iter(check.items()))
    if kind in _RENDERED:
        check[kind] = assertion.template_for(value)
    if kind == "contains" or (kind == "equals" and isinstance(value, str)):
        check["exact"] = True  # promptfoo compares text as it is written
    own = [scope.adapters.step(written["transform"])] if written.get("transform") else []
    steps = scope.test_steps + own
    if assertion.context_transform:  # it reads the provider's answer, whatever the test makes of that
        parts = [(scope.adapters.step(assertion.context_transform), "context")]
        parts += [(step, "answer") for step in steps]
        steps = [step | {"args": step["args"] | {"part": part}} for step, part in parts]
    if kind not in ("max_cost", "max_latency_ms", "completes"):
        check = with_transforms(check, scope.output_format.steps + steps)
    check = {"not": check} if assertion.is_negated and "negated" not in check.get("args", {}) else check
    validate(check, CheckSpec, "as an evalsieve check")
    return check


def _contains(assertion: Assertion) -> Check:
    options = {"ignore_case": True} if assertion.kind.startswith("i") else {}
    if assertion.kind.endswith("contains"):
        return {"contains": assertion.text, **options}
    value = assertion.value
    items = split_commas(value) if isinstance(value, str) else value
    if not isinstance(items, list) or not items or not all(phrases := list(map(nunjucks.printed, items))):
        raise Unconvertible(f"`{assertion.kind}` needs a list of phrases, none of them empty. Give it one.")
    if assertion.kind.endswith("any"):
        return {"contains": [phrases], **options}
    if assertion.is_negated:
        return {"regex": "(?s)^" + "".join(f"(?=.*?{escape(phrase)})" for phrase in phrases), **options}
    return {"contains": phrases, **options}


def _equals(assertion: Assertion) -> Check:
    value = assertion.value
    if value is None:
        raise Unconvertible("`equals` has no `value`. Give it one.")
    if isinstance(value, list | dict):
        return {"equals": value}
    return {"equals": nunjucks.printed(value), "trim": False}


def _schema(assertion: Assertion) -> dict[str, Any]:
    schema = assertion.value or {}
    schema = parse_document(schema, "its `value`") if isinstance(schema, str) else schema
    if not isinstance(schema, dict):
        raise Unconvertible(f"the `value` of `{assertion.kind}` must be a JSON Schema. Correct or remove it.")
    schema = _with_nulls(schema)
    if re.search(rb'"(format":"|items":\[|dependencies":)', json.encode(schema)):
        schema = {"$schema": "http://json-schema.org/draft-07/schema#"} | schema  # promptfoo's draft
    compile_schema(json.encode(schema))
    return dict(schema)


def _with_nulls(schema: Any) -> Any:
    """Rewrites OpenAPI's `nullable`, which promptfoo's validator knows, as a second type."""
    if not isinstance(schema, dict):
        return list(map(_with_nulls, schema)) if isinstance(schema, list) else schema
    if schema.get("nullable") is True and isinstance(schema.get("type"), str) and schema["type"] != "null":
        schema = schema | {"type": [schema["type"], "null"]}
    return {key: _with_nulls(value) for key, value in schema.items()}


def _is_json(assertion: Assertion) -> Check:
    schema = _schema(assertion)
    is_as_written = (assertion.file or "").endswith(DOCUMENTS) and schema == assertion.value
    if assertion.file and not is_as_written:
        assertion.place.note(_COPIED)
    return {"json_schema": assertion.file if is_as_written else schema}


def _contains_json(assertion: Assertion) -> Check:
    """promptfoo also accepts cut-off and YAML objects, so both this and its `not-` form are stricter."""
    assertion.place.note("`contains-json` now needs valid JSON, and `not-contains-json` forbids any `{`.")
    schema = _schema(assertion)
    if assertion.is_negated:
        return {"contains": "{"}
    if assertion.file:
        assertion.place.note(_COPIED)
    top = {key: schema.pop(key) for key in ("$schema", "$defs", "definitions") if key in schema}
    return {"json_schema": top | {"contains": schema}, "transform": [{"function": f"{PYTHON}:json_objects"}]}


def _valid_calls(assertion: Assertion) -> Check:
    if not (functions := assertion.scope.output_format.functions):
        raise Unconvertible(f"`{assertion.kind}` needs a provider with function tools. Use `tool_called`.")
    assertion.place.note("the tools' schemas were copied into this check. Edit it when they change.")
    calls = [{"properties": {"name": {"const": name}, "arguments": each}} for name, each in functions.items()]
    return {"json_schema": {"minItems": 1, "items": {"anyOf": calls}}, "transform": _CALLS}


def _word_count(assertion: Assertion) -> Check:
    value = assertion.value
    value = int(value) if isinstance(value, str) and value.isdecimal() else value
    bounds = value if isinstance(value, dict) else {"min": value, "max": value}
    least, most = (int(number(bounds[key], key)) if key in bounds else None for key in ("min", "max"))
    if least:
        return {"regex": rf"^\s*(?:\S+(?:\s+|\Z)){{{least},{'' if most is None else most}}}\Z"}
    if most is None:
        raise Unconvertible("`word-count` needs a `max`, or a `min` above 0. Give it one.")
    return {"max_words": most, "exact": True}


def _levenshtein(assertion: Assertion) -> Check:
    return code_keys(f"{PYTHON}:levenshtein", args={"text": assertion.text, "most": assertion.threshold(5)})


def _code(assertion: Assertion) -> Check:
    scope, written, is_python = assertion.scope, assertion.written, assertion.kind == "python"
    value = written["value"] if is_file(written.get("value")) else assertion.text
    source = scope.sources.text(scope.sources.script(value)[0]) if is_file(value) else value
    if missing := _UNSUPPLIED.search(source):
        raise Unconvertible(
            f"this code reads `{missing[1]}` from `context`, which evalsieve does not supply."
        )
    if is_python and not is_file(value):
        try:
            ast.parse(as_function(value))
        except (SyntaxError, ValueError, RecursionError) as error:
            raise Unconvertible(f"this is not valid Python ({error.args[0]}). Correct it.") from None
    code, inline = (value, PYTHON) if is_python else (value.rstrip(), JAVASCRIPT)
    if "\n" in code and not re.search(r"\breturn\b", code):
        raise Unconvertible("code with a line break needs a `return`, or promptfoo fails it always. Add one.")
    if "\n" not in code and re.match(r"\s*return\b", code):
        raise Unconvertible("code on one line takes no `return`, or promptfoo fails it always. Remove it.")
    step = scope.adapters.step(code, "assertion", inline)
    args = step["args"] | assertion.result_rules | {k: written[k] for k in ["config"] if written.get(k)}
    if _READS_TEST.search(source):
        args["test"] = scope.test.described
    return code_keys(step["function"], args=args)


def _similar(assertion: Assertion) -> Check:
    scope = assertion.scope
    texts = assertion.value if isinstance(assertion.value, list) else assertion.text
    model = scope.graders.choose("embedding", assertion.written, assertion.place, scope.test)
    return {"similar": texts, "min_score": assertion.threshold(0.75), **model}


def _refusal(assertion: Assertion) -> Check:
    assertion.place.note("`is-refusal` became `refusal`, which knows other phrases.")
    return {"refusal": True}


def _finish_reason(assertion: Assertion) -> Check:
    if assertion.text.lower() == "tool_calls":
        return {"json_schema": {"minItems": 1}, "transform": _CALLS}
    if assertion.text.lower() != "stop":
        raise Unconvertible("only `stop` and `tool_calls` have an equivalent. Use `refusal` or `completes`.")
    return {"completes": True}


_CONVERTERS: dict[str, Callable[[Assertion], Check]] = {
    **{f"{case}contains{which}": _contains for case in ("", "i") for which in ("", "-any", "-all")},
    "equals": _equals,
    "starts-with": lambda assertion: {"regex": f"^{escape(assertion.text)}"},
    "regex": lambda assertion: {"regex": to_python(assertion.text)},
    "is-json": _is_json,
    "contains-json": _contains_json,
    "word-count": _word_count,
    "levenshtein": _levenshtein,
    **{f"is-valid-{what}-call": _valid_calls for what in ("openai-tools", "openai-function", "function")},
    "cost": lambda assertion: {"max_cost": assertion.threshold()},
    "latency": lambda assertion: {"max_latency_ms": assertion.threshold()},
    "finish-reason": _finish_reason,
    "is-refusal": _refusal,
    "javascript": _code,
    "python": _code,
    **dict.fromkeys(CRITERIA, judged),
    "similar": _similar,
    "similar:cosine": _similar,
}
