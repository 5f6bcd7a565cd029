"""Evaluates an expression to the path patterns that it can produce. What cannot be followed is `ANY`."""

import ast
import re
from collections.abc import Iterable

from evalsieve.impact.languages.python.scopes import Binding, Module, Scope, last_name, qualified_name
from evalsieve.impact.paths.placeholders import (
    DATA,
    HERE,
    IMPORTED,
    OWN_NAME,
    PACKAGE,
    key,
    placeholder,
)
from evalsieve.impact.paths.values import ANYTHING, OUTSIDE, Values, concatenate, literal
from evalsieve.impact.patterns import ANY, DROP_SUFFIX, STAR, from_glob

JOINS = {"join", "Path", "PurePath", "PosixPath", "PurePosixPath", "joinpath"}
_SAME_AS_ARGUMENT = {"str", "abspath", "realpath", "normpath", "fspath", "expanduser", "as_file", "sorted"}
_SAME_AS_ARGUMENT |= {"list", "tuple", "set", "reversed", "next", "iter", "max", "min", "choice", "enumerate"}
_SAME_AS_RECEIVER = {"resolve", "absolute", "expanduser", "as_posix", "strip", "rstrip", "copy"}
_SAME_AS_RECEIVER |= {"values", "items", "keys"}
_OUTSIDE_REPOSITORY = re.compile(r"(tempfile|platformdirs|appdirs)\.|.*\.Path\.home$|io\.(Bytes|String)IO")
_PARSES = re.compile(r"(yaml|json|tomllib|tomli|toml)\.(\w+_)?load$")
_IN_PACKAGE = re.compile(
    r"importlib[._]resources\.(files|path|read_|open_)|pkgutil\.get_data|pkg_resources\.resource_"
)
_FIELD = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[\d.]*[sdr]")
_MAX_STEPS = 5_000  # beyond this, an expression evaluates to `ANY`


def as_module(name: str) -> str:
    """Turns a module name that starts with `__name__` or `__package__` into a relative one."""
    return re.sub(rf"^{OWN_NAME}(\.|$)", ".", name)


class Evaluator:
    """Evaluates expressions within one module. What depends on another module becomes a placeholder."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._evaluating: set[int] = set()  # the bindings being evaluated
        self._steps = 0

    def of(self, node: ast.expr, scope: Scope) -> list[str]:
        """Returns every pattern that an expression can produce. A container produces all its items."""
        return self.of_bindings([Binding(node, scope)])

    def of_bindings(self, bindings: list[Binding]) -> list[str]:
        self._steps, self._evaluating = 0, set()
        try:
            return sorted(self._bound(bindings))
        except RecursionError:
            return [ANY]

    def _bound(self, bindings: list[Binding]) -> Values:
        found: set[str] = set()
        for value, scope, in_loop in bindings:
            if isinstance(value, str):
                found.add(value)
            elif id(value) not in self._evaluating:
                self._evaluating.add(id(value))
                found |= self._bound(value.results) if isinstance(value, Scope) else self._of(value, scope)
                self._evaluating.remove(id(value))
            elif in_loop or isinstance(value, Scope):  # defined in terms of itself, to any depth
                found.add(ANY)
        return frozenset(found)

    def _union(self, nodes: Iterable[ast.expr | None], scope: Scope) -> Values:
        return frozenset().union(*(self._of(node, scope) for node in nodes if node))

    def _of(self, node: ast.expr, scope: Scope) -> Values:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            return ANYTHING
        match node:
            case ast.Constant(str(text)):
                return literal(text)
            case ast.Constant(value):
                return frozenset([] if value is None else [str(value)])
            case ast.Name(name):
                return self._name(name, scope)
            case ast.Attribute():
                return self._attribute(node, scope)
            case ast.Call():
                return self._call(node, scope)
            case ast.Subscript():
                return self._subscript(node, scope)
            case ast.JoinedStr(parts):
                return concatenate(*(self._of(part, scope) for part in parts))
            case ast.BinOp(left, op, right):
                return self._operation(self._of(left, scope), op, right, scope)
            case ast.FormattedValue(inner, -1, None) | ast.NamedExpr(_, inner) | ast.Await(inner):
                return self._of(inner, scope)
            case ast.Starred(inner) | ast.ListComp(inner) | ast.SetComp(inner) | ast.GeneratorExp(inner):
                return self._of(inner, scope)
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.BoolOp(_, parts):
                return self._union(parts, scope)
            case ast.IfExp(_, first, second) | ast.DictComp(first, second):
                return self._union([first, second], scope)
            case ast.Dict(keys, parts):
                return self._union([*keys, *parts], scope)
        return ANYTHING

    def _operation(self, left: Values, op: ast.operator, right: ast.expr, scope: Scope) -> Values:
        if isinstance(op, ast.Div):
            return concatenate(left, self._of(right, scope), separator="/")
        if isinstance(op, ast.Mod):
            return self._filled(left, [] if isinstance(right, ast.Tuple | ast.Dict) else [right], scope)
        if isinstance(op, ast.Add):
            if isinstance(right, ast.List | ast.Tuple | ast.ListComp):
                return left | self._of(right, scope)
            if not any(value.isdigit() for value in left):  # which may be a sum
                return concatenate(left, self._of(right, scope))
        return ANYTHING

    def _filled(self, formats: Values, arguments: list[ast.expr], scope: Scope) -> Values:
        """Evaluates `%` or `str.format`. A single plain field gets its value, and any other becomes `ANY`."""
        found: set[str] = set()
        for text in formats:
            texts = _FIELD.split(text)
            if len(texts) == 2 and len(arguments) == 1 and not re.search(r"\{\w*[:!.\[]|%\d", text):
                found |= concatenate(texts[:1], self._of(arguments[0], scope), texts[1:])
            else:  # a format string from another module has fields that cannot be seen here
                found.add(ANY.join(texts) if len(texts) > 1 else ANY)
        return frozenset(found)

    def _name(self, name: str, scope: Scope) -> Values:
        if (bindings := scope.find(name)) is not None:
            return self._bound(bindings)
        if name == "__file__":
            return frozenset([HERE])
        if name in ("__package__", "__name__"):
            return frozenset([OWN_NAME])
        return frozenset(placeholder(IMPORTED, star + name) for star in self._module.star_imports) or ANYTHING

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Values:
        if node.attr == "parent":
            return concatenate(self._of(node.value, scope), ["/.."])
        if name := qualified_name(node, scope):
            constant = {"os.sep": "/", "os.path.sep": "/", "os.pardir": "..", "os.curdir": "."}.get(name)
            return frozenset([constant or placeholder(IMPORTED, name)])
        if last_name(node.value) in ("self", "cls"):
            return self._bound(self._module.attribute(node.attr, scope.owner))
        holder = self._of(node.value, scope)
        if holder == {OUTSIDE} or (node.attr == "name" and OUTSIDE in holder):  # a temporary file's
            return frozenset([OUTSIDE])
        is_own = isinstance(node.value, ast.Name) and node.value.id in self._module.top.names
        return self._bound(self._module.attribute(node.attr, "")) if is_own else ANYTHING

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Values:
        match node:
            case ast.Subscript(ast.Attribute(path, "parents"), ast.Constant(int(level))) if level < 99:
                return concatenate(self._of(path, scope), ["/.." * (level + 1)])
            case ast.Subscript(_, ast.Slice()):
                return ANYTHING
            case ast.Subscript(ast.Name(name), ast.Constant(int())) if name != "files":  # which is a list
                if any(
                    isinstance(b.value, str | ast.Constant | ast.JoinedStr) for b in scope.find(name) or ()
                ):
                    return ANYTHING  # perhaps one letter of a string
        return self._item(node.value, node.slice, scope)

    def _item(self, container: ast.expr, index: ast.expr, scope: Scope) -> Values:
        found = self._of(container, scope)
        is_key = isinstance(index, ast.Constant) and isinstance(index.value, str)
        return concatenate(found, map(key, self._of(index, scope))) if is_key else found

    def _call(self, node: ast.Call, scope: Scope) -> Values:
        if name := qualified_name(node.func, scope):
            found = self._library_call(name, node, scope)
        elif isinstance(node.func, ast.Attribute):
            found = self._method_call(node.func, node, scope)
        else:
            found = None
        return self._of(node.func, scope) if found is None else found  # a function evaluates to its results

    def _library_call(self, name: str, node: ast.Call, scope: Scope) -> Values | None:
        library, last = name.partition(".")[0], name.rpartition(".")[2]
        if _OUTSIDE_REPOSITORY.match(name):
            return frozenset([OUTSIDE])
        if _PARSES.match(name) or (last == "loads" and re.search(r"\.read\w*\(", ast.unparse(node))):
            return frozenset([DATA])
        if name in ("os.getenv", "os.environ.get"):  # with its default
            return self._union([node.func, *node.args[1:]], scope)
        if last in ("getcwd", "cwd"):
            return frozenset(["."])
        if _IN_PACKAGE.match(name):
            return self.in_package(node.args[:2], scope)
        if library not in ("os", "posixpath", "pathlib", "builtins", "glob", "importlib", "random"):
            is_method = last in _SAME_AS_RECEIVER or last.startswith(
                ("joinpath", "with_", "format", "iterdir")
            )
            if isinstance(node.func, ast.Attribute) and (is_method or last in ("get", "glob", "rglob")):
                return self._method_call(node.func, node, scope)  # of a constant from another module
            return None
        if last in JOINS:
            parts = [ANYTHING if isinstance(a, ast.Starred) else self._of(a, scope) for a in node.args]
            return concatenate(*parts or [frozenset(".")], separator="/")
        first = self._union(node.args[:1], scope)
        if last == "dirname":
            return concatenate(first, ["/.."])
        if last == "listdir":
            return frozenset([STAR])
        if last == "scandir":
            return concatenate(first, [f"/{STAR}"])
        if last == "walk":  # folders, and the names in them
            return concatenate(first, [f"/{ANY}"])
        if library == "glob":
            return frozenset(map(from_glob, first))
        return self._union(node.args, scope) if last in _SAME_AS_ARGUMENT else None

    def in_package(self, arguments: list[ast.expr], scope: Scope) -> Values:
        """Evaluates arguments like those of `importlib.resources.files`: a package, then a path in it."""
        names = ["."]
        if arguments:
            imported = qualified_name(arguments[0], scope) or "builtins"
            names = [*self._of(arguments[0], scope)] if imported.startswith("builtins") else [imported]
        names = [as_module(name) for name in names]
        folders = [placeholder(PACKAGE, name) if re.fullmatch(r"[\w.]+", name) else ANY for name in names]
        return concatenate(folders, *(self._of(part, scope) for part in arguments[1:]), separator="/")

    def _method_call(self, method: ast.Attribute, node: ast.Call, scope: Scope) -> Values | None:
        name, arguments = method.attr, node.args
        if name == "get" and arguments:
            return self._item(method.value, arguments[0], scope) | self._union(arguments[1:], scope)
        receiver = self._of(method.value, scope)
        if name in _SAME_AS_RECEIVER:
            return receiver
        if name == "format":
            return self._filled(receiver, [*arguments, *(keyword.value for keyword in node.keywords)], scope)
        if name == "joinpath":
            return concatenate(receiver, *(self._of(part, scope) for part in arguments), separator="/")
        if link := {"with_name": "/../", "with_suffix": DROP_SUFFIX}.get(name):
            return concatenate(receiver, self._union(arguments, scope) or ANYTHING, separator=link)
        if link := {"glob": "/", "rglob": f"/{ANY}"}.get(name):
            return concatenate(receiver, map(from_glob, self._union(arguments, scope) or "*"), separator=link)
        return concatenate(receiver, [f"/{STAR}"]) if name == "iterdir" else None
