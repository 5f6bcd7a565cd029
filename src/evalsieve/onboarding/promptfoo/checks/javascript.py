"""The one-line JavaScript assertions that have a built-in equivalent, recognised by their text."""

import json
import re
from collections.abc import Mapping
from typing import Any

from evalsieve.onboarding.promptfoo.checks.patterns import escape, to_python
from evalsieve.onboarding.promptfoo.findings import Unconvertible

Check = dict[str, Any]

_TEXT = r"""(?:'(?:\\[\\'"nt]|[^'\\])+'|"(?:\\[\\'"nt]|[^"\\])+")"""
_VALUE = rf"({_TEXT}|context\.vars\.\w+|-?\d+(?:\.\d+)?|true|false)"
_TERM = re.compile(rf"(?:^|&&)((?:{_TEXT}|(?!&&).)*)")
_UNKNOWN = (
    "an import runs no JavaScript, and knows no equivalent of this. Rewrite it as a `python` assertion."
)


def negated(check: Check) -> Check:
    inner: Check = check.get("not") or {"not": check}
    return inner


def recognise(code: str, variables: Mapping[str, Any], is_parsed: bool) -> list[Check]:
    """Checks that must all hold. `is_parsed`: promptfoo hands the code parsed JSON instead of text."""
    code = code.strip()
    if "\n" in code:
        raise Unconvertible(_UNKNOWN)
    terms = _TERM.findall(code.removesuffix(";"))
    return [_term(term.strip(), variables, is_parsed) for term in terms]


def _term(code: str, variables: Mapping[str, Any], is_parsed: bool) -> Check:
    subject = "output" if is_parsed else r"JSON\.parse\(output\)"
    if found := re.fullmatch(rf"{subject}((?:\.(?!length\b)\w+)+)\s*===\s*{_VALUE}", code):
        schema: Check = {"const": _value(found[2], variables)}
        for key in reversed(found[1].split(".")[1:]):
            schema = {"type": "object", "required": [key], "properties": {key: schema}}
        return {"json_schema": schema}
    if is_parsed:
        raise Unconvertible(_UNKNOWN)
    if found := re.fullmatch(r"output\.length\s*([<>]=?)\s*([1-9]\d*)", code):
        limit = {"max_chars": int(found[2]) - (found[1] in ("<", ">="))}
        return limit if found[1].startswith("<") else negated(limit)
    if found := re.fullmatch(rf"output(\.trim\(\))?\s*([=!])==\s*{_VALUE}", code):
        text = _text(found[3], variables)
        if text == text.strip():
            same = {"equals": text, "trim": bool(found[1])}
            return same if found[2] == "=" else negated(same)
    check = _predicate(code.removeprefix("!"), variables)
    return negated(check) if code.startswith("!") else check


def _predicate(code: str, variables: Mapping[str, Any]) -> Check:
    if found := re.fullmatch(r"/((?:\\.|[^/\\])+)/(i?)\.test\(output\)", code):
        return {"regex": to_python(found[1])} | ({"ignore_case": True} if found[2] else {})
    found = re.fullmatch(rf"output(\.toLowerCase\(\))?\.(includes|startsWith|endsWith)\({_VALUE}\)", code)
    if not found:
        raise Unconvertible(_UNKNOWN)
    text = _text(found[3], variables)
    if found[1] and text != text.lower():
        raise Unconvertible(
            "it looks for capitals in lower-cased text, so its result never changes. Correct it."
        )
    checks: dict[str, Check] = {
        "includes": {"contains": text},
        "startsWith": {"regex": f"^{escape(text)}"},
        "endsWith": {"regex": rf"{escape(text)}\Z"},
    }
    return checks[found[2]] | ({"ignore_case": True} if found[1] else {})


def _text(code: str, variables: Mapping[str, Any]) -> str:
    value = _value(code, variables)
    if not isinstance(value, str) or not value:
        raise Unconvertible(_UNKNOWN)
    return value


def _value(code: str, variables: Mapping[str, Any]) -> Any:
    if code.startswith("context"):
        value = variables.get(code.rpartition(".")[2])
        if not isinstance(value, str | int | float):
            raise Unconvertible(_UNKNOWN)
        return value
    if code[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), code[1:-1])
    return json.loads(re.sub(r"^(-?)0+(?=\d)", r"\1", code))
