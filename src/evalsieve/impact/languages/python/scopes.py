"""Parses a module into scopes that record every value assigned to each name, ignoring statement order."""

import ast
import warnings
from typing import Any, NamedTuple

from evalsieve.impact.paths.placeholders import ATTRIBUTE, IMPORTED, PARAMETER, placeholder
from evalsieve.impact.patterns import ANY

Function = ast.FunctionDef | ast.AsyncFunctionDef

_ADDS_TO_CONTAINER = {"append", "extend", "insert", "add", "update", "setdefault", "appendleft", "put"}
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "cache", "lru_cache", "contextmanager", "abstractmethod"}


class Scope:
    """The names of a module, class or function.

    `results` are the values that a function returns or yields.
    """

    def __init__(self, outer: "Scope | None" = None, owner: str = "", is_class: bool = False) -> None:
        self.outer, self.owner, self.is_class = outer, owner, is_class  # `owner` is the class around it
        self.names: dict[str, list[Binding]] = {}
        self.results: list[Binding] = []
        self.shared: set[str] = set()  # declared global or nonlocal

    def find(self, name: str) -> "list[Binding] | None":
        """Returns a name's bindings by Python's scoping rules, or None for a builtin or undefined name."""
        scope: Scope | None = self
        while scope:
            if name in scope.names and (scope is self or not scope.is_class):
                return scope.names[name]
            scope = scope.outer
        return None


class Binding(NamedTuple):
    """One value of a name, and the scope in which to evaluate it."""

    value: ast.expr | Scope | str  # an expression, a function, or a pattern
    scope: Scope
    in_loop: bool = False


class Module:
    """A parsed module, with its scopes, calls and references indexed in one pass."""

    def __init__(self, source: bytes) -> None:
        """Raises SyntaxError, ValueError or RecursionError for source that this Python cannot parse."""
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        self.top = Scope()
        self.attributes: dict[str, list[Binding]] = {}  # of any object or class
        self.star_imports: list[str] = []
        self.aliases: dict[str, list[str]] = {}  # what each imported name was renamed to
        self.calls_by_name: dict[str, list[tuple[ast.Call, Scope]]] = {}
        self.expressions: list[tuple[ast.expr, Scope]] = []  # the outermost ones
        self.references: dict[str, list[tuple[ast.expr, Scope]]] = {}  # read, but not called
        self.discarded: set[ast.expr] = set()  # calls whose result goes unused
        self._mutations: list[tuple[ast.expr, Binding]] = []
        for statement in tree.body:
            self._statement(statement, self.top, False)
        for target, binding in self._mutations:
            self._mutate(target, binding)

    def _statement(self, node: Any, scope: Scope, in_loop: bool) -> None:
        kind = type(node)
        if kind is ast.FunctionDef or kind is ast.AsyncFunctionDef:
            return self._function(node, scope)
        if kind is ast.ClassDef:
            return self._class(node, scope)
        if kind is ast.Import or kind is ast.ImportFrom:
            return self._import(node, scope)
        if kind is ast.Expr and type(node.value) is ast.Constant:  # a docstring
            return None
        in_loop = in_loop or kind in (ast.For, ast.AsyncFor, ast.While)
        self._assignments(node, scope, in_loop)
        for field in node._fields:
            children = getattr(node, field) if field != "annotation" else _calls_in(node.annotation)
            for child in children if type(children) is list else (children,):
                if isinstance(child, ast.expr):
                    self._expression(child, scope)
                elif isinstance(child, ast.AST):
                    self._statement(child, scope, in_loop)
        return None

    def _assignments(self, node: ast.AST, scope: Scope, in_loop: bool) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self._bind(target, Binding(value, scope, in_loop))
            case ast.AugAssign(target, op, value):
                self._bind(target, Binding(ast.BinOp(target, op, value), scope, in_loop))
            case ast.Return(ast.expr() as value):
                scope.results.append(Binding(value, scope))
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.withitem(value, ast.expr() as target):
                self._bind(target, Binding(value, scope, in_loop))
            case ast.For(target, value) | ast.AsyncFor(target, value):
                self._bind(target, Binding(value, scope, in_loop))
            case ast.Expr(ast.Await(value) | value):
                self.discarded.add(value)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.shared.update(names)
            case ast.MatchAs(_, str(name)) | ast.MatchStar(str(name)) | ast.ExceptHandler(_, str(name)):
                self._name(name, Binding(ANY, scope))

    def _expression(self, start: ast.expr, scope: Scope) -> None:
        self.expressions.append((start, scope))
        pending: list[Any] = [start]
        while pending:
            kind = type(node := pending.pop())
            if kind is ast.Name or kind is ast.Attribute:
                if type(node.ctx) is ast.Load:
                    self.references.setdefault(last_name(node), []).append((node, scope))
                if kind is ast.Attribute:
                    pending.append(node.value)
            elif kind is ast.Call:
                self.calls_by_name.setdefault(last_name(node.func), []).append((node, scope))
                pending += node.args + node.keywords
                if type(node.func) is ast.Attribute:
                    pending.append(node.func.value)
                    if node.func.attr in _ADDS_TO_CONTAINER:
                        added = [*node.args, *(keyword.value for keyword in node.keywords)]
                        self._mutations += [(node.func.value, Binding(value, scope)) for value in added]
                elif type(node.func) is not ast.Name:
                    pending.append(node.func)
            elif kind is not ast.Constant:
                if kind is ast.comprehension or kind is ast.NamedExpr:
                    self._bind(
                        node.target, Binding(node.value if kind is ast.NamedExpr else node.iter, scope)
                    )
                elif kind is ast.arg:  # a lambda's
                    self._name(node.arg, Binding(ANY, scope))
                elif (kind is ast.Yield or kind is ast.YieldFrom) and node.value:
                    scope.results.append(Binding(node.value, scope))
                pending += ast.iter_child_nodes(node)

    def _bind(self, target: ast.expr, binding: Binding) -> None:
        """Records an assignment.

        A container's items are not told apart, so each unpacked name gets them all.
        """
        match target:
            case ast.Name(name) if name not in binding.scope.shared:
                self._name(name, binding)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._bind(part, binding)
            case ast.Starred(inner):
                self._bind(inner, binding)
            case ast.Subscript(container, index):
                self._mutations += [(container, binding), (container, Binding(index, binding.scope))]
            case _:
                self._mutations.append((target, binding))

    def _mutate(self, target: ast.expr, binding: Binding) -> None:
        while isinstance(target, ast.Subscript):
            target = target.value
        if isinstance(target, ast.Attribute):
            self.attributes.setdefault(target.attr, []).append(binding)
        elif isinstance(target, ast.Name):
            (binding.scope.find(target.id) or self.top.names.setdefault(target.id, [])).append(binding)

    def _name(self, name: str, binding: Binding, scope: Scope | None = None) -> None:
        scope = scope or binding.scope
        scope.names.setdefault(name, []).append(binding)
        if scope.is_class:
            self.attributes.setdefault(name, []).append(binding)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            if alias.asname:
                self.aliases.setdefault(name, []).append(alias.asname)
            if name == "*":
                self.star_imports.append(prefix)
            else:
                self._name(alias.asname or name, Binding(placeholder(IMPORTED, prefix + name), scope))

    def _class(self, node: ast.ClassDef, outer: Scope) -> None:
        scope = Scope(outer, node.name, is_class=True)
        self._name(node.name, Binding(ANY, outer))
        fields = [s.target for s in node.body if isinstance(s, ast.AnnAssign)]
        for position, field in enumerate(fields):  # as in a dataclass, the constructor may set them
            if isinstance(field, ast.Name):
                given = placeholder(PARAMETER, node.name, field.id, position, "field")
                self._name(field.id, Binding(given, scope))
        for expression in (*node.decorator_list, *(k.value for k in node.keywords), *_calls_in(*node.bases)):
            self._expression(expression, outer)
        for statement in node.body:
            self._statement(statement, scope, False)

    def _function(self, node: Function, outer: Scope) -> None:
        scope = Scope(outer, outer.owner)
        self._name(node.name, Binding(scope, outer))
        decorators = {last_name(d.func if isinstance(d, ast.Call) else d) for d in node.decorator_list}
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        skipped = int(outer.is_class and "staticmethod" not in decorators)
        name, role = node.name, "method" if outer.is_class else "function"
        if name == "__init__":
            name, role = outer.owner, "function"
        # A framework calls these, with arguments that no file shows.
        hidden = decorators - _PLAIN_DECORATORS or name.startswith(("__", "test_"))
        for position, parameter in enumerate([*positional, *spec.kwonlyargs], -skipped):
            given = (
                ANY if hidden or position < 0 else placeholder(PARAMETER, name, parameter.arg, position, role)
            )
            self._name(parameter.arg, Binding(given, scope))
        for rest in filter(None, (spec.vararg, spec.kwarg)):
            self._name(rest.arg, Binding(ANY, scope))
        defaults = [*zip(positional[::-1], spec.defaults[::-1], strict=False)]
        for parameter, default in [*defaults, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True)]:
            if default:
                self._name(parameter.arg, Binding(default, outer), scope)
        in_types = _calls_in(*(parameter.annotation for parameter in (*positional, *spec.kwonlyargs)))
        for expression in filter(None, (*node.decorator_list, *spec.defaults, *spec.kw_defaults, *in_types)):
            self._expression(expression, outer)
        for statement in node.body:
            self._statement(statement, scope, False)

    def attribute(self, name: str, owner: str) -> list[Binding]:
        """Returns an attribute's values in this module.

        With an `owner` class, a subclass elsewhere may add more.
        """
        elsewhere = [Binding(placeholder(ATTRIBUTE, owner, name), self.top)] if owner else []
        return self.attributes[name] + elsewhere if name in self.attributes else [Binding(ANY, self.top)]


def _calls_in(*types: ast.expr | None) -> list[ast.expr]:
    """Returns what runs in types, such as the `Field` of `Annotated[str, Field(description=load("a"))]`."""
    found: list[ast.expr] = []
    pending: list[ast.AST] = list(filter(None, types))
    while pending:
        if isinstance(node := pending.pop(), ast.Call):
            found.append(node)
        else:
            pending += ast.iter_child_nodes(node)
    return found


def last_name(node: ast.expr) -> str:
    """Returns "c" for `a.b.c` or `c`, and "" for any other expression."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def qualified_name(node: ast.expr, scope: Scope) -> str | None:
    """Returns the full name of something imported or built in, such as "os.path.join", or else None."""
    if isinstance(node, ast.Attribute):
        inner = qualified_name(node.value, scope)
        return inner and f"{inner}.{node.attr}"
    if not isinstance(node, ast.Name):
        return None
    if (bindings := scope.find(node.id)) is None:
        return f"builtins.{node.id}"
    first = bindings[0].value
    return first[2:-1] if isinstance(first, str) and first.startswith(placeholder(IMPORTED)[:2]) else None
