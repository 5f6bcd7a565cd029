"""Evaluates calls of the functions that build paths: Node's, those of glob packages, and methods of arrays."""

import re
from collections.abc import Iterable
from typing import Protocol

from tree_sitter import Node

from evalsieve.impact.languages.typescript.parse import children, text
from evalsieve.impact.languages.typescript.scan import GLOBBERS, LISTERS
from evalsieve.impact.languages.typescript.scopes import Origin
from evalsieve.impact.languages.typescript.syntax import (
    ITEM,
    RESULT,
    Keys,
    arguments,
    callee,
    field,
    inner,
)
from evalsieve.impact.paths.placeholders import DATA, key
from evalsieve.impact.paths.values import ANYTHING, OUTSIDE, WORKING_FOLDER, Values, concatenate
from evalsieve.impact.patterns import ANY, STAR, expand_braces, from_glob

ITERATORS = {"map", "flatMap", "forEach", "filter", "find", "findLast", "some", "every"}

_SAME_AS_ARGUMENT = {"fileURLToPath", "pathToFileURL", "normalize", "realpath", "realpathSync", "String"}
_SAME_COLLECTION = {"Object.freeze", "Array.from", "Set", "Promise.all", "Promise.resolve", "Object.values"}
_SAME_AS_RECEIVER = {"toString", "trim", "filter", "sort", "toSorted", "reverse", "toReversed", "values"}
_ONE_ITEM = {"find", "findLast", "at", "pop", "shift"}
_PARSES = re.compile(r"(JSON|json5|yaml|js-yaml|smol-toml|toml|@iarna/toml)\.(parse|load)|fs-extra\.readJ")
_EXTGLOB = re.compile(r"[?*+@!]\([^()]*\)")


class Evaluates(Protocol):
    def of(self, node: Node | None, keys: Keys = ()) -> Values: ...
    def union(self, nodes: Iterable[Node | None], keys: Keys = ()) -> Values: ...


def is_glob(origin: Origin) -> bool:
    if origin.module in GLOBBERS:
        return bool(re.search(r"(?i)(glob|globby|sync|stream|iterate)$", origin.name))
    return origin.keys[-1:] in (("glob",), ("globSync",)) and origin.name.startswith(("fs.", "fs/"))


def glob_patterns(globs: Iterable[str]) -> Values:
    """Returns the path patterns of globs. Those that only exclude are left out."""
    included = (each for glob in globs if not glob.startswith("!") for each in expand_braces(glob))
    return frozenset(from_glob(_EXTGLOB.sub("*", glob)) for glob in included)


def globbed(values: Evaluates, call: Node) -> Values:
    """Returns the paths that a call of a glob function finds."""
    given = arguments(call)
    found = glob_patterns(values.union(given[:1]))
    return concatenate(values.union(given[1:2], ("cwd",)) or ["."], found, separator="/")


def listed_names(call: Node) -> str:
    """Returns the pattern of the names that `readdir` returns."""
    return ANY if "recursive" in text(field(call, "arguments")) else STAR


def library_value(values: Evaluates, origin: Origin, call: Node, keys: Keys) -> Values | None:
    """Returns None if the function is not a known one."""
    name, given = origin.name, arguments(call)
    last = name.rpartition(".")[2]
    is_builtin = origin.module.partition("/")[0] in (
        "",
        "path",
        "pathe",
        "url",
        "fs",
        "fs-extra",
        "os",
        "process",
    )
    if _PARSES.match(name):
        is_file = "read" in text(call)
        return frozenset([DATA + "".join(key(k) for k in keys if k != ITEM)]) if is_file else ANYTHING
    if is_glob(origin):  # the names may be relative to its `cwd`
        return globbed(values, call) | (glob_patterns(values.union(given[:1])) if given[1:] else frozenset())
    if not is_builtin:
        return None
    if last in ("tmpdir", "homedir", "mkdtemp", "mkdtempSync", "open", "openSync"):
        return frozenset([OUTSIDE])  # opening a file is a use of its own
    if last == "cwd":
        return frozenset([WORKING_FOLDER])
    if last in LISTERS:
        return (
            values.union(given[:1])
            if keys[-1:] in (("parentPath",), ("path",))
            else frozenset([listed_names(call)])
        )
    if last == "URL":
        return _url(values, given)
    if name in _SAME_COLLECTION:
        return values.union(given[:1], keys)
    if last in _SAME_AS_ARGUMENT:
        return values.union(given[:1])
    if not origin.module.startswith("path") or keys:
        return None
    if last in ("join", "resolve"):
        parts = [ANYTHING if part.type == "spread_element" else values.of(part) or ANYTHING for part in given]
        joined = concatenate(*parts, separator="/")
        return joined if last == "join" else frozenset(map(_from_working_folder, joined))
    return concatenate(values.union(given[:1]), ["/.."]) if last == "dirname" else None


def _from_working_folder(path: str) -> str:
    return f"{WORKING_FOLDER}/{path}" if path[:1].isprintable() and not path.startswith("/") else path


def _url(values: Evaluates, given: list[Node]) -> Values:
    """Evaluates `new URL(name, base)`, which replaces the last part of `base`."""
    names = [
        f"{name}/" if name.rpartition("/")[2] in (".", "..") else name for name in values.union(given[:1])
    ]
    if len(given) < 2:
        return frozenset(names)
    bases = values.of(given[1])
    folders = [base if base.endswith("/") else f"{base}/../" for base in bases]
    folders += [f"{base}/" for base in bases if base.endswith("\7")]  # a placeholder may end in a slash
    return concatenate(folders, names)


def method_value(values: Evaluates, method: str, call: Node, keys: Keys) -> Values | None:
    """Evaluates a method of a string or an array. Returns None if it is not a known one."""
    receiver, given = field(callee(call), "object"), arguments(call)
    if method in _SAME_AS_RECEIVER:
        return values.of(receiver, keys)
    if method in _ONE_ITEM:
        return values.of(receiver, (ITEM, *keys))
    if method == "map" and given and (not keys or keys[0] == ITEM):
        return values.of(given[0], (RESULT, *keys[1:]))
    if method == "join" and receiver and inner(receiver).type == "array" and len(given) == 1:
        parts = [ANYTHING if p.type == "spread_element" else values.of(p) for p in children(inner(receiver))]
        return frozenset().union(*(concatenate(*parts, separator=each) for each in values.of(given[0])))
    return None
