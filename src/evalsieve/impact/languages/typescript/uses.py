"""Finds the places where a module reads, lists or merely names a file, or imports one by a computed name."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from tree_sitter import Node

from evalsieve.impact.languages.typescript.library_values import glob_patterns, globbed, is_glob, listed_names
from evalsieve.impact.languages.typescript.parse import children, line, nodes_of_type, string_value, text
from evalsieve.impact.languages.typescript.scan import FILE_SYSTEMS, LISTERS, READERS, SPAWNERS, scan_module
from evalsieve.impact.languages.typescript.scopes import Binding, Module, Origin
from evalsieve.impact.languages.typescript.syntax import (
    ACCESSES,
    CALLS,
    arguments,
    call_taking,
    callee,
    field,
    inner,
    key_of,
    last_name,
    outer,
)
from evalsieve.impact.languages.typescript.values import Evaluator
from evalsieve.impact.paths.placeholders import HERE
from evalsieve.impact.paths.uses import FILE_TOOL, Use, UseKind
from evalsieve.impact.paths.values import WORKING_FOLDER
from evalsieve.impact.patterns import ANY, has_extension

_IMPORTS = re.compile(r"import|import\.meta\.resolve|(\w+\.)?require(\.resolve)?|jiti(\.import)?|tsImport")
_SPAWNS = re.compile(
    r"(Bun|bun)\.(spawn|spawnSync|\$)|Deno\.(Command|run)|.*Stdio(Client|MCP)Transport|.*MCPServerStdio"
)
_RUNS_CODE = re.compile(r"eval|Function|vm\.(run\w+|Script|compileFunction|SourceTextModule)")
_OTHER_READERS = re.compile(r"(Bun|bun)\.file|Deno\.open(Sync)?|(worker_threads\.)?Worker")
_OPENS = {"open", "openSync", "copyFile", "copyFileSync"}
_WRITES = re.compile(
    r"(write|append|output)(File|Json|JSON)(Sync)?|createWriteStream|(mkdir|rm|unlink)(Sync)?"
)
_TAKES_A_FOLDER = re.compile(
    r"(?i:dir|directory|dirpath|directorypath|folder|root|views)$|Loader$|^configure$|^cp(Sync)?$"
)
_TAKES_A_PROMPT = re.compile(r"prompt|template", re.IGNORECASE)
_SPELLS_AN_EXTENSION = re.compile(rb"""\.[A-Za-z]\w{0,9}["'`]""")


def find_uses(module: Module) -> list[Use]:
    finder, uses = _UseFinder(module), list[Use]()
    for node in nodes_of_type(module.root, module.path, *CALLS, "string", "template_string"):
        uses += finder.in_call(node) if node.type in CALLS else finder.mention(node)
    uses += finder.readers_as_values()
    return sorted((use for use in uses if use.patterns), key=lambda use: use.line)


def uses_in_broken_syntax(module: Module) -> list[Use]:
    """Makes up for what the parser may have skipped: any name in a string counts, and any read is unknown."""
    if not (node := module.root).has_error:
        return []
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    scan = scan_module(module.source)
    names = Use(UseKind.MENTION, sorted(filter(has_extension, scan.file_names.split("\n"))), line(node))
    unknown = Use(UseKind.OPAQUE, ["has syntax that cannot be parsed"], line(node))
    return [unknown, names] if scan.touches_files else [names]


class _UseFinder:
    def __init__(self, module: Module) -> None:
        self._module, self._values = module, Evaluator(module)
        self._creates_require = b"createRequire" in module.source
        self._handled: set[Node] = set()  # arguments of recognized calls, which `mention` skips

    def _patterns(self, nodes: list[Node]) -> list[str]:
        self._handled.update(map(outer, nodes))
        return (self._values.patterns(map(Binding, nodes)) or [ANY]) if nodes else []

    def in_call(self, call: Node) -> Iterator[Use]:
        function, given = callee(call), arguments(call)
        origin = self._module.origin(function)
        if origin:
            yield from self._handed_over(call, origin, given)
        if self._imports(function, origin):
            is_literal = _IMPORTS.fullmatch(text(function)) and given and string_value(given[0]) is not None
            if not is_literal or "jiti" in text(function) or text(function) == "tsImport":
                yield Use(UseKind.IMPORT, self._patterns(given[:1]), line(call))
            self._handled.update(given)
        elif origin is None and function.type == "identifier" and self._is_own_function(function):
            return
        elif found := self._of_library(call, origin or Origin("", ("", last_name(function))), given):
            yield Use(found[0], sorted(found[1]), line(call), origin.module if origin else "")
        elif given:
            yield from self._guesses(call, origin, given)

    def _handed_over(self, call: Node, origin: Origin, given: list[Node]) -> Iterator[Use]:
        """Yields what a library's file tool or another program is told to work on."""
        values = (
            Binding(each) for each in given[:2] if each.type != "object" and "function" not in each.type
        )
        if origin.module and FILE_TOOL.search(origin.name.rpartition(".")[2]):
            places = self._values.patterns(islice(values, 1)) or ["."]
            yield Use(UseKind.FILE_TOOL, places, line(call), origin.module)
        elif origin.module in SPAWNERS or _RUNS_CODE.fullmatch(origin.name):
            yield Use(UseKind.COMMAND, self._values.patterns(values), line(call))

    def _is_own_function(self, name: Node) -> bool:
        bindings = self._module.initial_bindings(text(name), name) or []
        return all("function" in inner(b.node).type and not b.is_parameter for b in bindings)

    def _imports(self, function: Node, origin: Origin | None) -> bool:
        if _IMPORTS.fullmatch(origin.name if origin and not origin.module else text(function)):
            return True
        if not self._creates_require:
            return False
        name = (field(function, "object") or function) if key_of(function) == "resolve" else function
        bindings = self._module.bindings(text(name), name) if name.type == "identifier" else None
        made = [inner(binding.node) for binding in bindings or [Binding(name)]]
        return any(node.type in CALLS and last_name(callee(node)) == "createRequire" for node in made)

    def _of_library(
        self, call: Node, origin: Origin, given: list[Node]
    ) -> tuple[UseKind, Iterable[str]] | None:
        """Recognizes a call of a known function. `readFile` and its like count on any object."""
        name = origin.name
        last, self._values = name.rpartition(".")[2], Evaluator(self._module)
        if origin.module in SPAWNERS or _SPAWNS.fullmatch(name):
            return UseKind.OPAQUE, ["starts a subprocess"]
        if _RUNS_CODE.fullmatch(name) and origin.keys[:1] != ("",):
            return UseKind.OPAQUE, ["runs code that is computed"]
        if name.startswith("import.meta.glob"):
            globs = glob_patterns(self._patterns(given[:1]))
            return UseKind.IMPORT, [WORKING_FOLDER * glob.startswith("/") + glob for glob in globs]
        if name == "require.context":
            return UseKind.IMPORT, [f"{folder}/{ANY}" for folder in self._patterns(given[:1])]
        if is_glob(origin):
            self._handled.update(given)
            return UseKind.READ, globbed(self._values, call)
        if last in LISTERS:
            return UseKind.READ, [f"{folder}/{listed_names(call)}" for folder in self._patterns(given[:1])]
        opens = origin.module in FILE_SYSTEMS and last in _OPENS
        if _WRITES.fullmatch(last) or (
            opens and given[1:] and (string_value(given[1]) or "r")[0] in "wa" and "open" in last
        ):
            self._handled.update(given)
            return UseKind.READ, []
        if last in READERS or opens or _OTHER_READERS.fullmatch(name):
            is_stdin = given and text(given[0]) in ("0", "process.stdin.fd")
            return UseKind.READ, [] if is_stdin else self._patterns(given[:1])
        if last == "URL" and call not in self._handled and "import.meta" in text(call):
            return UseKind.READ, [
                p for p in self._patterns([call]) if p.startswith(HERE) and has_extension(p)
            ]
        return (UseKind.MENTION, [".env"]) if origin.module == "dotenv" else None

    def _guesses(self, call: Node, origin: Origin | None, given: list[Node]) -> Iterator[Use]:
        """Yields the folders and prompts that may be handed to a library."""
        label, module = last_name(callee(call)), origin.module if origin else ""
        for argument in given[:2]:
            options = children(argument) if argument.type == "object" else []
            labelled = [(key_of(field(o, "key") or o), field(o, "value") or o) for o in options]
            for name, node in labelled or [(label, argument)]:
                if _TAKES_A_PROMPT.search(name) and (prompt := string_value(node)):
                    yield Use(UseKind.PROMPT, [prompt[:300]], line(call), module)
                if _TAKES_A_FOLDER.search(name) and not _WRITES.fullmatch(label):
                    yield Use(UseKind.FOLDER, self._values.patterns([Binding(node)]), line(call), module)

    def mention(self, string: Node) -> Iterator[Use]:
        """Yields a use for the whole path expression around a string that ends like a file's name."""
        if string.end_byte - string.start_byte > 250 or not _SPELLS_AN_EXTENSION.search(string.text or b""):
            return
        node = outer(string)
        while node not in self._handled and (whole := self._path_around(node)):
            node = outer(whole)
        if node not in self._handled and field(node.parent, "source") != node:
            yield Use(UseKind.MENTION, list(filter(has_extension, self._patterns([node]))), line(node))

    def _path_around(self, node: Node) -> Node | None:
        if (parent := node.parent) and text(field(parent, "operator")) == "+":
            return parent
        call = call_taking(node)
        origin = call and self._module.origin(callee(call))
        return call if origin and re.fullmatch(r"path.*\.(join|resolve)|(url\.)?URL", origin.name) else None

    def readers_as_values(self) -> Iterator[Use]:
        """Yields a use for each reader whose argument is unseen, as in `paths.map(readFile)`."""
        for node in (found for name in sorted(READERS) for found in self._module.occurrences(name)):
            value = node.parent if node.parent and node.parent.type in ACCESSES else node
            call, holder = call_taking(value), outer(value).parent
            is_passed = call and last_name(callee(call)) != "promisify"
            is_stored = (
                holder and holder.type in ("object", "array", "pair") and field(holder, "key") != value
            )
            if (
                (is_passed or is_stored)
                and (origin := self._module.origin(value))
                and origin.module in FILE_SYSTEMS
            ):
                yield Use(UseKind.READ, [ANY], line(node))
