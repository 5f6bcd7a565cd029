"""Finds the places where a module reads, lists, imports or merely names a file."""

import ast
import re
import sys
from collections.abc import Iterator
from itertools import chain

from evalsieve.impact.documents import includes
from evalsieve.impact.languages.python.scan import IMPORTERS, LISTERS, READERS, SPAWNERS, TEMPLATE_GETTERS
from evalsieve.impact.languages.python.scopes import Module, Scope, last_name, qualified_name
from evalsieve.impact.languages.python.values import JOINS, Evaluator, as_module
from evalsieve.impact.paths.uses import FILE_TOOL, Use, UseKind
from evalsieve.impact.paths.values import concatenate
from evalsieve.impact.patterns import ANY, STAR, has_extension

_OPENS_A_PATH = re.compile(
    r"(builtins|io|os|codecs|gzip|bz2|lzma|tarfile|wave|aiofiles|fitz|pymupdf|pdfplumber|PIL\.Image)\.open$"
    r"|fileinput\.(input|FileInput)$|linecache\.getlines?$"
)
_TAKES_A_FOLDER = re.compile(
    r"dir(?!ect(?!ory))|folder|(?<!join)path$|root$|Loader$|Reader$|^load(?!s$)|^copytree$|^from_pretrained$"
)
_RETURNS_OUTPUT = re.compile(
    r"subprocess\.(run|Popen|check_output|get\w*output)|asyncio\.(\w+\.)?create_subprocess_\w+|os\.popen|builtins\.exec"
)
_TAKES_A_PROMPT = re.compile(r"prompt|template", re.IGNORECASE)
_PATH_KEYWORD = re.compile(r"file|path|name|location|top|fp|^io$")
_PLACE_KEYWORD = re.compile(r"path|dir|root|file")
_BUILDS_A_PATH = {*JOINS, "with_name", "with_suffix", "format"}


def find_uses(module: Module) -> list[Use]:
    finder = _UseFinder(module)
    calls = chain.from_iterable(module.calls_by_name.values())
    uses = [use for call, scope in calls for use in finder.in_call(call, scope)]
    uses += [use for node, scope in module.expressions for use in finder.mentions(node, scope)]
    uses += [  # passed as a value, so its argument cannot be seen
        Use(UseKind.READ, [ANY], node.lineno)
        for name in ("read_text", "read_bytes", "open")
        for node, scope in module.references.get(name, ())
        if (qualified_name(node, scope) or "").startswith(("builtins.open", "io.open", "pathlib."))
    ]
    return sorted((use for use in uses if use.patterns), key=lambda use: use.line)


class _UseFinder:
    def __init__(self, module: Module) -> None:
        self._values, self._discarded = Evaluator(module), module.discarded
        self._handled: set[ast.AST] = set()  # arguments of recognized calls, which `mentions` skips

    def _argument(self, call: ast.Call, scope: Scope, position: int = 0) -> list[str]:
        """Returns the patterns of the argument at a position, or else of a keyword named like a path."""
        given = (
            call.args[position : position + 1]
            or [k.value for k in call.keywords if _PATH_KEYWORD.search(k.arg or "file")][:1]
        )
        self._handled.update(given)
        return self._values.of(given[0], scope) if given else []

    def in_call(self, call: ast.Call, scope: Scope) -> Iterator[Use]:
        name = qualified_name(call.func, scope) or ""
        last = name.rpartition(".")[2] or last_name(call.func)
        if not name and isinstance(call.func, ast.Name):
            return  # defined in this file
        yield from self._handed_over(call, scope, name, last)
        if use := self._of_path(call, scope, name, last) or self._of_library(call, scope, name, last):
            yield use
            return
        if name.partition(".")[0] in sys.stdlib_module_names and last not in ("copytree", "chdir"):
            return
        labelled = [(last, node) for node in call.args[:2]] + [(k.arg or "", k.value) for k in call.keywords]
        for label, node in labelled:
            if _TAKES_A_PROMPT.search(f"{name} {label}") and isinstance(node, ast.Constant):
                yield Use(UseKind.PROMPT, self._values.of(node, scope), call.lineno)
            if _TAKES_A_FOLDER.search(label) or last == "Jinja2Templates":
                yield Use(UseKind.FOLDER, self._values.of(node, scope), call.lineno, name)

    def _handed_over(self, call: ast.Call, scope: Scope, name: str, last: str) -> Iterator[Use]:
        """Yields what a library's file tool or another program is told to work on."""
        if name and FILE_TOOL.search(last):
            given = call.args or [k.value for k in call.keywords if _PLACE_KEYWORD.search(k.arg or "")]
            places = self._values.of(given[0], scope) if given else ["."]
            yield Use(UseKind.FILE_TOOL, places, call.lineno, name)
        elif name and call.args and _RETURNS_OUTPUT.fullmatch(name):
            commands = self._values.of(ast.List(call.args[: None if "exec" in last else 1]), scope)
            yield Use(UseKind.COMMAND, commands, call.lineno)

    def _of_path(self, call: ast.Call, scope: Scope, name: str, last: str) -> Use | None:
        """Recognizes a call that looks like a method of `pathlib.Path`."""
        if not isinstance(call.func, ast.Attribute) or name.partition(".")[0] in sys.stdlib_module_names:
            return None
        receiver = call.func.value
        if last == "read" and call in self._discarded and call.args and not _is_number(call.args[0]):
            return Use(UseKind.READ, self._argument(call, scope), call.lineno)  # a ConfigParser's
        if last in ("glob", "rglob", "iterdir"):
            self._handled.update(call.args)
            return Use(UseKind.READ, self._values.of(call, scope), call.lineno)
        takes_mode = all(
            re.search(r"^'[rwxabt+]+'$|mode", ast.unparse(a)) for a in call.args[:1] if last == "open"
        )
        if last in ("write_text", "write_bytes") or (last == "open" and takes_mode and _writes(call, 0)):
            self._handled.add(receiver)
            return Use(UseKind.READ, [], call.lineno)
        if last in ("read_text", "read_bytes") and name.startswith("importlib_resources"):
            return None
        if last in ("read_text", "read_bytes") or (
            last == "open" and takes_mode and call not in self._discarded
        ):
            self._handled.add(receiver)
            return Use(UseKind.READ, self._values.of(receiver, scope), call.lineno)
        return None

    def _of_library(self, call: ast.Call, scope: Scope, name: str, last: str) -> Use | None:
        """Recognizes a call of a known library function, such as `open` or `import_module`."""
        line, library = call.lineno, name.partition(".")[0]
        if last in TEMPLATE_GETTERS:
            return Use(UseKind.TEMPLATE, self._argument(call, scope), line, name)
        if not name:
            return None
        if library == "subprocess" or (last in SPAWNERS and (last != "system" or library == "os")):
            starts_nothing = last in (
                "list2cmdline",
                "CalledProcessError",
                "TimeoutExpired",
                "CompletedProcess",
            )
            what = "runs code that is computed" if last == "exec" else "starts a subprocess"
            return Use(UseKind.OPAQUE, [] if starts_nothing else [what], line, name)
        if re.match(r"importlib[._]resources\.(read_|open_|path)|pkgutil\.get_data|pkg_resources\.res", name):
            self._handled.update(call.args)
            return Use(UseKind.READ, self._values.of(call, scope), line)
        if last in IMPORTERS:
            return Use(UseKind.IMPORT, self._imported(call, scope), line, name)
        if last in ("spec_from_file_location", "SourceFileLoader"):
            return Use(UseKind.READ, self._argument(call, scope, 1), line, is_module=True)
        if last == "FileSystemLoader":
            return Use(UseKind.LOADER, self._argument(call, scope), line, name)
        if last == "PackageLoader":
            given = [*call.args, *(keyword.value for keyword in call.keywords), ast.Constant("templates")]
            return Use(UseKind.LOADER, sorted(self._values.in_package(given[:2], scope)), line, name)
        if last in ("load_dotenv", "dotenv_values"):
            return Use(UseKind.MENTION, [".env", *self._argument(call, scope)], line)
        if last in LISTERS and library in ("os", "glob"):
            found = self._argument(call, scope) or ["."]
            listed = concatenate(found, [f"/{STAR}"]) if last == "listdir" else self._values.of(call, scope)
            return Use(UseKind.READ, sorted(listed), line)
        if _OPENS_A_PATH.match(name) or (last in READERS and last != "open"):
            found = self._argument(call, scope)
            return Use(UseKind.READ, [] if last == "open" and _writes(call, 1) else found, line, name)
        return None

    def _imported(self, call: ast.Call, scope: Scope) -> list[str]:
        found = []
        for name in self._argument(call, scope):
            if not name.startswith(".") or len(call.args) + len(call.keywords) < 2:
                found.append(name)
            else:  # relative to the package that the second argument names
                second = call.args[1] if len(call.args) > 1 else call.keywords[-1].value
                found += [base + name for base in self._values.of(second, scope)]
        return [as_module(name) for name in found]

    def mentions(self, start: ast.expr, scope: Scope) -> Iterator[Use]:
        """Yields a use for each outermost expression that looks like a file's name."""
        pending: list[ast.AST] = [start]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Constant):
                if isinstance(node.value, str) and node not in self._handled:
                    yield from _in_text(node.value, node.lineno)
            elif isinstance(node, ast.Name):
                continue
            elif isinstance(node, ast.expr) and _builds_a_path(node):
                if node not in self._handled and _spells_an_extension(node):
                    found = [text for text in self._values.of(node, scope) if has_extension(text)]
                    yield Use(UseKind.MENTION, found, node.lineno)
                pending += _arguments_within(node)
            else:
                pending += ast.iter_child_nodes(node)


def _in_text(text: str, line: int) -> Iterator[Use]:
    if "{%" in text:
        yield Use(UseKind.TEMPLATE, [name for name, _ in includes(text)], line)
    elif len(text) < 250 and has_extension(text) and text.isprintable():
        yield Use(UseKind.MENTION, [re.sub(r"\{\w*\}|%s", ANY, text)], line)


def _builds_a_path(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node.func) in _BUILDS_A_PATH and not _joins_text(node)
    return isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.Add)
    )


def _joins_text(call: ast.Call) -> bool:
    return (
        isinstance(call.func, ast.Attribute)
        and call.func.attr == "join"
        and last_name(call.func.value) != "path"
    )


def _spells_an_extension(node: ast.AST) -> bool:
    return any(isinstance(n, ast.Constant) and has_extension(str(n.value)) for n in ast.walk(node))


def _arguments_within(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the calls and lists inside a path expression.

    In `load("a.md") + text`, the call is not part of a path, and may name a file of its own.
    """
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.List) or (isinstance(child, ast.Call) and not _builds_a_path(child)):
            yield child
        else:
            yield from _arguments_within(child)


def _writes(call: ast.Call, position: int) -> bool:
    modes = [*call.args[position : position + 1], *(k.value for k in call.keywords if k.arg == "mode")]
    return any(
        isinstance(mode, ast.Constant) and re.fullmatch("[wax][bt]?|w.*", str(mode.value)) for mode in modes
    )


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int)
