"""Finds, in other Python modules, the constants and the callers that a path depends on."""

from collections.abc import Collection
from functools import cached_property

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.python.facts import ModuleFacts
from evalsieve.impact.languages.python.modules import ModuleFinder
from evalsieve.impact.paths import placeholders
from evalsieve.impact.paths.resolver import BY_EVALSIEVE, MAX_DEPTH, Resolver
from evalsieve.impact.paths.uses import UNSEEN_CALL, Call
from evalsieve.impact.paths.values import SETTING
from evalsieve.impact.patterns import ANY, ROOT

_REFLECTION = ("getattr", "globals", "getmembers")
_SETTINGS = ("os.environ", "os.getenv", "sys.argv")


class PythonResolver(Resolver):
    def __init__(
        self,
        index: FileIndex,
        file_facts: FileFacts,
        facts: ModuleFacts,
        modules: ModuleFinder,
        scope: Collection[str],
        entry: str | None,
    ) -> None:
        super().__init__(index, file_facts, scope, entry)
        self._facts, self._modules = facts, modules
        self._scans = {path: facts.scan(path) for path in scope if path.endswith(".py")}
        self._mentioning: dict[str, list[str]] = {}

    def _values(self, kind: str, fields: list[str], path: str) -> list[tuple[str, list[str]]]:
        if kind == placeholders.PACKAGE:
            return [(path, [ROOT + folder for folder in self._modules.folders(fields[0], path)])]
        if kind == placeholders.ATTRIBUTE:
            owner, name = fields
            others = (
                p for p in self._that_mention(owner) if p != path and self._scans[p].has_identifier(name)
            )
            return [(other, self._facts.attribute(other, name)) for other in others]
        if definitions := self._modules.definitions(fields[0], path):
            return [(module, self._facts.value(module, name)) for module, name in definitions]
        return [(path, [SETTING if fields[0].startswith(_SETTINGS) else ANY])]

    def _find_callers(
        self, path: str, function: str, role: str, positions: tuple[str, ...]
    ) -> list[tuple[str, Call]]:
        found = [
            (caller, call)
            for caller in self._that_mention(function)
            if self._entry is not None or caller == path or self._imports(caller, path)
            for call in self._facts.calls(caller, function)
            if self._may_call(caller, call, path, function, role)
        ]
        # A method that nothing calls may be a library's hook, and a function may be looked up by name.
        is_hidden = (role == "method" and not found) or path in self._reflected_modules
        if self._entry is not None and (is_hidden or function in self._entry.split(".")):
            found.append((path, UNSEEN_CALL if is_hidden else BY_EVALSIEVE))
        return found

    def _may_call(self, caller: str, call: Call, path: str, function: str, role: str) -> bool:
        if call.callee and not call.callee.startswith("builtins."):
            if self._entry is None and role != "method":
                return self._is_defined_in(call.callee, caller, path)
            return bool(self._modules.files(call.callee, caller))
        return self._entry is not None or role == "method" or caller == path or call.callee is not None

    def _imports(self, user: str, path: str) -> bool:
        """Whether `user` imports the module, a name from it, or a package that may re-export it."""
        direct = self._imported_by(user)
        packages = (package for package in direct if package.endswith("__init__.py"))
        return path in direct or any(path in self._imported_by(package) for package in packages)

    def _is_defined_in(self, name: str, user: str, path: str, depth: int = 0) -> bool:
        """Whether a name that `user` imports is defined in `path`, perhaps through re-exports."""
        for module, rest in self._modules.definitions(name, user) if depth < MAX_DEPTH else ():
            first = rest.partition(".")[0]
            imports = self._facts.scan(module).imports
            passed_on = [i.replace("*", first) for i in imports if i.endswith((f".{first}", "*"))]
            if module == path or any(self._is_defined_in(i, module, path, depth + 1) for i in passed_on):
                return True
        return False

    def _imported_by(self, path: str) -> list[str]:
        imports = self._facts.scan(path).imports
        return [used for name in imports for used in self._modules.files_named(name, path)]

    @cached_property
    def _reflected_modules(self) -> set[str]:
        """The modules whose functions may be called by a computed name, as with `getattr`."""
        reflecting = (
            {path for identifier in _REFLECTION for path in self._that_mention(identifier)}
            if self._entry
            else ()
        )
        return {found for path in reflecting for found in (path, *self._imported_by(path))}

    def _that_mention(self, identifier: str) -> list[str]:
        if identifier not in self._mentioning:
            spaced = f" {identifier} ".encode()
            self._mentioning[identifier] = [
                path for path, scan in self._scans.items() if spaced in scan.identifiers
            ]
        return self._mentioning[identifier]
