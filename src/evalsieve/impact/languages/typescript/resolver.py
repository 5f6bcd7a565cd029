"""Finds, in other JavaScript and TypeScript modules, the constants and the callers that a path depends on."""

from collections.abc import Collection, Iterable

from evalsieve.impact.file_facts import FileFacts
from evalsieve.impact.index import FileIndex
from evalsieve.impact.languages.typescript.facts import ModuleFacts
from evalsieve.impact.languages.typescript.file_kinds import EXTENSIONS, is_index
from evalsieve.impact.languages.typescript.importers import Importers
from evalsieve.impact.languages.typescript.modules import ModuleFinder
from evalsieve.impact.paths.placeholders import ATTRIBUTE
from evalsieve.impact.paths.resolver import BY_EVALSIEVE, Resolver
from evalsieve.impact.paths.uses import UNSEEN_CALL, Call
from evalsieve.impact.patterns import ANY


class TypeScriptResolver(Resolver):
    def __init__(
        self,
        index: FileIndex,
        file_facts: FileFacts,
        facts: ModuleFacts,
        modules: ModuleFinder,
        importers: Importers,
        scope: Collection[str],
        entry: str | None,
    ) -> None:
        super().__init__(index, file_facts, scope, entry)
        self._facts, self._modules, self._importers = facts, modules, importers

    def _values(self, kind: str, fields: list[str], path: str) -> list[tuple[str, list[str]]]:
        if kind == ATTRIBUTE:
            users = self._in_scope(self._importers.near(path))
            return [(user, self._facts.member(user, fields[0])) for user in users]
        files = self._modules.resolve(fields[0], path).files
        return [(file, self._exported(file, fields[1])) for file in files] or [(path, [ANY])]

    def _exported(self, path: str, keys: str) -> list[str]:
        if path.endswith(EXTENSIONS):
            return self._facts.value(path, keys) if keys else [ANY]
        names = [name for name in keys.split(".") if name not in ("default", "*")]
        return self._values_in_file(path, names[-1] if names else "") or [ANY]

    def _in_scope(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path in self._scope or is_index(path)]

    def _find_callers(
        self, path: str, function: str, role: str, positions: tuple[str, ...]
    ) -> list[tuple[str, Call]]:
        if role == "method":
            found, names = self._method_calls(path, function, positions), {function}
        else:
            found, names = self._function_calls(path, function, positions)
        # What nothing in sight calls may be a library's hook, or a framework's route.
        is_loaded_unseen = path != next(iter(self._scope), None) and not self._importers.get(path)
        is_hidden = not found and (role == "method" or not self._entry or is_loaded_unseen)
        is_entry = bool(names.intersection((self._entry or "").split(".")))
        return found + [(path, BY_EVALSIEVE if is_entry else UNSEEN_CALL)] * (is_hidden or is_entry)

    def _method_calls(self, path: str, name: str, positions: tuple[str, ...]) -> list[tuple[str, Call]]:
        users = [path, *self._in_scope(self._importers.near(path))] if self._entry is None else self._scope
        return [
            (user, call)
            for user in users
            if user.endswith(EXTENSIONS)
            for call in self._facts.calls(user, name, positions, None).calls
            if not call.callee or self._modules.resolve(call.callee, user).files
        ]

    def _function_calls(
        self, path: str, function: str, positions: tuple[str, ...]
    ) -> tuple[list[tuple[str, Call]], set[str]]:
        """Follows a function through exports and imports. Returns its calls, and the names that it gets."""
        found, names = [], [(path, function)]
        by_name = [] if self._entry is None else self._importers.loading_by_name
        for module, name in names:  # which grows
            own = [module] * ((module, name) == (path, function))
            for user in dict.fromkeys([*own, *self._in_scope(self._importers.get(module, ())), *by_name]):
                seen = self._facts.calls(user, name, positions, self._importers.specifiers(user, module))
                found += [(user, call) for call in seen.calls]
                names += sorted({(user, alias) for alias in seen.exports}.difference(names))
        return found, {name for _, name in names}
