"""Extracts file references from documents: a template's includes, and the paths in YAML, JSON or TOML."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.impact.patterns import ANY, TEMPLATES, from_glob
from evalsieve.project.documents import DOCUMENT_ENDINGS, parse_document
from evalsieve.project.encoding import decode

DATA = (".yaml", ".yml", ".json", ".toml", ".prompty")
DOCUMENTS = (*DATA, *TEMPLATES, ".md", ".txt", ".html", ".xml")

_STATEMENT = re.compile(
    r"\{#.*?(?:#\}|\Z)|\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:endraw|\Z)"
    r"|\{%[-+]?\s*(?:include|import|from|extends)\b(.*?)(?:[-+]?%\}|\Z)",
    re.DOTALL,
)
_PARTIAL = re.compile(rb"\{\{~?#?>\s*(?:[\w.-]+/)*([\w.-]+)")  # Dotprompt's
_ESCAPE = re.compile(r"""\\(["'])|\\n|'(')(?=[\w./]| *-?%\})""")  # in a string of JSON or YAML
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\w+|\S""")
_BUILD_SETTINGS = re.compile(
    r"[tj]sconfig[^/]*\.json$|(ts|typescript)-?config/.*\.json$|(^|/)(turbo|biome)\.json$"
)
_AFTER_NAME = {"ignore", "with", "without", "as", "import"}
_PATH = r"(?:[a-z]+://)?[\w.*@][\w./\\*@-]{0,250}"
# Matches a path only as a whole value, since one in the middle of a sentence is not loaded.
_VALUE = re.compile(
    rf"""(?:[:=\[,-][ \t]*|^[ \t]*|![\w-]+[ \t]+)(?:["']({_PATH}(?: [\w./-]+){{0,3}})(?:[#:][\w/#.]*)?["']"""
    rf"""|({_PATH})(?::\w+)?(?=[ \t]*(?:$|[,\]}}#])))""",
    re.MULTILINE,
)
_PROMPT_NAME = re.compile(
    r"""(?i:prompt|template)\w{0,20}["']?[ \t]*[:=][ \t]*["']?([\w/-]+)["']?[ \t]*(?:$|[,}#])""", re.M
)


class References(Struct, array_like=True):
    """The files that a document refers to, as path patterns that are not yet matched to files."""

    includes: list[tuple[str, int]]  # each with its line
    paths: list[str]
    prompts: list[str]  # names without an extension


def lists_sources(path: str) -> bool:
    """Whether a file is a TypeScript config or the like, whose globs say what to compile and not what is loaded."""
    return bool(_BUILD_SETTINGS.search(path))


def references_in(data: bytes, is_data: bool) -> References:
    """Returns a document's references. Only a data file's values can be paths or prompt names."""
    if not is_data:
        partials = [(f"_{name.decode()}.prompt", 0) for name in _PARTIAL.findall(data)]
        return References([*(includes(_text(data)) if b"%" in data else ()), *partials], [], [])
    text = _text(data)
    values = (match[1] or match[2] for match in _VALUE.finditer(text))
    paths = sorted(map(from_glob, {value for value in values if "." in value or "/" in value}))
    templates = _ESCAPE.sub(lambda m: m[1] or m[2] or " ", text) if "{%" in text else ""
    return References(list(includes(templates)), paths, sorted(set(_PROMPT_NAME.findall(text))))


def includes(text: str) -> Iterator[tuple[str, int]]:
    """Yields the name pattern and line of each Jinja `include`, `import`, `from` and `extends`."""
    line, offset = 1, 0
    for match in _STATEMENT.finditer(text) if "{%" in text else ():
        if match[1]:
            line, offset = line + text.count("\n", offset, match.start()), match.start()
            yield from ((name, line) for name in _alternatives(match[1]))


def _alternatives(expression: str) -> list[str]:
    """Returns the name patterns that a Jinja expression can evaluate to.

    Lists, conditionals and concatenation are followed. Any other expression could be anything.
    """
    names, in_condition = [""], False
    for token in _TOKEN.findall(expression):
        if token in _AFTER_NAME:
            break
        if token in ("if", "else"):
            in_condition = token == "if"
            names.append("")
        elif in_condition or token in ("~", "+") or (token in "[]" and not names[-1].endswith(ANY)):
            continue
        elif token == ",":
            names.append("")
        elif token[0] in "'\"" and "\\" not in token:
            names[-1] += token[1:-1]
        elif (token.isidentifier() and token not in ("or", "and")) or token == ".":
            names[-1] += ANY
        else:
            return [ANY]
    return [name for name in names if name]


def prompt_includes(data: bytes, path: str) -> list[tuple[str, int]]:
    """Returns the includes of a file that evalsieve renders. In JSON or YAML, each string is a template."""
    text = _text(data) if b"%" in data else ""
    if "{%" in text and path.lower().endswith(DOCUMENT_ENDINGS):
        try:
            return [
                (name, 0) for _, value in _strings(parse_document(text, path)) for name, _ in includes(value)
            ]
        except InputError:
            pass
    return list(includes(text))


def values_under(data: bytes, path: str, key: str) -> list[str]:
    """Returns the strings at or below a key, at any depth. An empty key matches every key."""
    try:
        if path.endswith(".toml"):
            import tomllib

            document = tomllib.loads(_text(data))
        else:
            document = parse_document(_text(data), path)
    except (InputError, ValueError):
        return [ANY] if key.encode() in data else []
    return sorted(
        {value for keys, value in _strings(document) if (not key or key in keys) and len(value) < 300}
    )


def _strings(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, keys)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, (*keys, key))


def _text(data: bytes) -> str:
    try:
        return decode(data, "")
    except InputError:  # not text, so it names nothing
        return ""
