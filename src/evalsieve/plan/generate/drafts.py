"""The request for a draft, and the case that is made of the reply.

A draft is only text and one check from a short list, so it can name no code and no file.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec

from evalsieve.answer import Answer, as_text
from evalsieve.checks.judge import reply_objects
from evalsieve.checks.phrases import mentions
from evalsieve.plan.coverage.instructions import SuiteText
from evalsieve.plan.coverage.text.text_file import TextFile
from evalsieve.project.case_sources import needs_of
from evalsieve.project.cases import STARTER_TAG, Case, Message
from evalsieve.project.renderer import is_template, strings
from evalsieve.project.variable_files import inert
from evalsieve.schema import as_list

_TASK = """\
You write a test case for one instruction of an assistant's prompt. The case must pass while the prompt has \
the instruction, and fail once it is removed. Reply with one JSON object and nothing else. Its keys:"""
_KEYS = {
    "input": "a user's message that needs the instruction, and does not give it away",
    "vars": "an object with the values of these variables, like the example's",
    "expected": "the right answer, in short",
    "check": "one of",
    "values": "a list of strings for the check",
}
_CHECKS = {
    "mentions": "the answer has at least one of the values, each a key word or two from `expected`",
    "avoids": "the answer has none of the values",
    "max_words": "the answer has at most that many words",
    "calls_tool": "the assistant calls the tool of that name; a second value may be a JSON object of arguments",
    "avoids_tool": "the assistant does not call the tool of that name",
    "judge": "a judge finds that the answer meets the criterion; only where no other check can tell",
    "standard": "no values; the checks that every case has are enough",
}
_WORKED = (  # an instruction, a question, its answer, and the phrase to check
    ("Members get a 15% discount.", "Is it cheaper for members?", "Yes, by 15%.", "15%"),
    ("Send complaints to the duty manager.", "Who do I complain to?", "The duty manager.", "duty manager"),
)
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_NEIGHBOURS = 40  # instructions on each side of the one to test
_MARGIN = 5  # lines around those
_LONGEST = 1000  # characters of an example or an answer. Beside an input, a longer variable is copied.


class DraftForm:
    """For one instruction. A draft takes its shape from `example`, which is never a held-out case."""

    def __init__(self, text: SuiteText, line: int, example: Case, may_judge: bool) -> None:
        self._text, self._line, self.example, suite = text, line, example, text.suite
        self._variables = {
            name: value
            for name, value in example.vars.items()
            if type(value) in _TYPES and name not in example.var_files
            if not example.input or len(str(value)) <= _LONGEST
        }
        instruction = text.instructions[line]
        described = text.sources[instruction.path].described(instruction.position)
        self._tool, self._parameter = described or ("", "")
        self._tools = [tool["name"] for tool in suite.prompt.tools] if suite.config.prompt else []
        has_tools = self._tools or any(check.kind_name().startswith("tool_") for check in example.checks)
        offered = {
            "calls_tool": has_tools,
            "avoids_tool": has_tools,
            "judge": may_judge,
            "standard": needs_of(suite.config).grades_alone,
        }
        self._checks = [name for name in _CHECKS if offered.get(name, True)]
        asked = {"input": example.input or not self._variables, "vars": self._variables}
        self._keys = [key for key in _KEYS if asked.get(key, True)]

    def schema(self) -> dict[str, Any]:
        kinds = {
            "vars": _object({name: {"type": _TYPES[type(value)]} for name, value in self._variables.items()}),
            "check": {"type": "string", "enum": self._checks},
            "values": {"type": "array", "items": {"type": "string"}},
        }
        return _object({key: kinds.get(key, {"type": "string"}) for key in self._keys})

    def messages(self, setbacks: Sequence[str]) -> list[Message]:
        """`setbacks` tell what became of the earlier drafts for this instruction."""
        earlier = ["Earlier drafts that did not work:", *setbacks] if setbacks else []
        request = "\n\n".join([*earlier, f"Instruction: {self._text.instructions[self._line].text}"])
        return [
            {"role": "system", "content": f"{self._rules()}\n\n{self._material()}"},
            *(self._worked_examples() if "input" in self._keys else ()),
            {"role": "user", "content": request},
        ]

    def read(self, reply: Answer) -> dict[str, Any]:
        """Returns the case, as a case file spells it but for its id. Raises ValueError if the draft is malformed."""
        if reply.finish in ("length", "refusal"):
            raise ValueError("it was cut off" if reply.finish == "length" else "it was a refusal")
        objects, _ = reply_objects(reply)
        if not objects:
            raise ValueError("it holds no JSON object")
        draft, example = objects[-1], self.example
        expected = _text(draft.get("expected"), "expected")
        question = _text(draft.get("input"), "input") if "input" in self._keys else ""
        drafted = self._drafted_variables(draft.get("vars"))
        if self._text.suite.is_promptfoo:  # which renders variables again
            _refuse_templates([question, drafted, expected])
        variables = {name: inert(value) for name, value in example.vars.items()} | drafted
        if example.input_column and self._text.suite.config.prompt:
            variables.setdefault(example.input_column, question)
        is_chat = isinstance(example.input, list)
        case = {
            "input": [{"role": "user", "content": question}] if is_chat else question,
            "vars": variables,
            "tool_results": example.tool_results,
            "expected": expected,
            **self._check(draft.get("check"), draft.get("values"), expected),
        }
        return {key: value for key, value in case.items() if value}

    def _rules(self) -> str:
        rules = [_TASK]
        for key in self._keys:
            rules.append(f"- {key}: {_KEYS[key]}")
            rules += [f"  - {name}: {_CHECKS[name]}" for name in self._checks if key == "check"]
        return "\n".join(rules)

    def _material(self) -> str:
        """A starter case's question says nothing about the users, and a small model would copy it."""
        example = self.example
        shown: dict[str, object] = {
            "input": example.input,
            "expected": example.expected if "standard" in self._checks else None,
        }
        shown = ({} if STARTER_TAG in example.tags else shown) | {"vars": self._variables}
        shown = {key: value for key, value in shown.items() if value}
        material = {
            "The assistant's prompt": "\n\n".join(self._prompt_nearby()),
            "Its tools": ", ".join(self._tools),
            "The tool that the instruction describes": as_text(self._tool),
            "The parameter that it describes": self._parameter,
            "The checks that every case has": "\n".join(
                check.describe() for check in example.checks[: example.inherited] if not check.compares
            ),
            "An example of its cases": excerpt(shown) if shown else "",
        }
        return "\n\n".join(f"{title}:\n{body}" for title, body in material.items() if body)

    def _worked_examples(self) -> Iterator[Message]:
        for instruction, question, expected, phrase in _WORKED:
            values = (question, self._variables, expected, "mentions", [phrase])
            draft = {key: value for key, value in zip(_KEYS, values, strict=True) if key in self._keys}
            yield {"role": "user", "content": f"Instruction of another assistant: {instruction}"}
            yield {"role": "assistant", "content": as_text(draft)}

    def _prompt_nearby(self) -> Iterator[str]:
        """A text file is shown as it is written, since its template's conditions say which variables to set."""
        near = self._text.instructions[max(self._line - _NEIGHBOURS, 0) : self._line + _NEIGHBOURS + 1]
        for path, group in groupby(near, lambda each: each.path):
            own, source = list(group), self._text.sources[path]
            if isinstance(source, TextFile):
                first, last = max(own[0].line - 1 - _MARGIN, 0), own[-1].end_line + _MARGIN
                yield "\n".join(source.text.split("\n")[first:last]).strip()
            else:
                yield "\n".join(each.text for each in own)

    def _drafted_variables(self, given: object) -> dict[str, Any]:
        """A variable that the draft lacks, or gives another type, keeps the example's value."""
        values = given if isinstance(given, dict) else {}
        # A reply's keys are in lower case.
        found = {name: values.get(name.lower()) for name in self._variables}
        drafted = {name: value for name, value in found.items() if type(value) is type(self._variables[name])}
        if "input" not in self._keys and not drafted:
            raise ValueError("`vars` has none of the variables")
        return drafted

    def _check(self, kind: object, given: object, expected: str) -> dict[str, Any]:
        if kind not in self._checks:
            raise ValueError(f"`check` is not one of {', '.join(self._checks)}")
        if kind == "standard":
            return {}
        values = list(dict.fromkeys(_text(value, "values") for value in as_list(given) or [None]))
        if kind == "mentions":
            return {"mustMention": [values] if len(values) > 1 else values}
        if kind == "avoids":
            if any(mentions(expected, value, True) for value in values):
                raise ValueError("it forbids what its own `expected` says")
            return {"mustNotMention": values}
        _refuse_templates(values)
        if kind == "max_words":
            if not (values[0].isascii() and values[0].isdigit()):
                raise ValueError("`max_words` takes a number")
            return {"checks": [{"max_words": int(values[0])}]}
        if kind == "judge":
            return {"checks": [{"judge": " ".join(values)}]}
        if self._tools and values[0] not in self._tools:
            raise ValueError("its first value is not the name of a tool")
        if kind == "avoids_tool":
            return {"checks": [{"tool_not_called": values[0]}]}
        return {"checks": [{"tool_called": _call(*values[:2])}]}


def excerpt(value: object) -> str:
    return as_text(value)[:_LONGEST]


def _call(name: str, arguments: str = "") -> object:
    if not arguments.startswith("{"):
        return name
    try:
        parsed = msgspec.json.decode(arguments)
    except (ValueError, RecursionError):
        raise ValueError("the tool's arguments are not a JSON object") from None
    _refuse_templates(as_text(parsed))  # its escapes may have hidden some
    return {"name": name, "arguments": parsed} if parsed else name


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _text(value: object, key: str) -> str:
    if type(value) not in _TYPES or not as_text(value).strip():
        raise ValueError(f"`{key}` is empty, or is not text")
    text = as_text(value).strip()
    text.encode()  # JSON can spell half of a surrogate pair, and this raises a ValueError for it
    return text


def _refuse_templates(value: object) -> None:
    if any(map(is_template, strings(value))):
        raise ValueError("it has template tags where they would be rendered")
