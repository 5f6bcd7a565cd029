"""Fills a pattern's placeholders from the other files that can run with it."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import product, takewhile
from typing import NamedTuple

from evalsieve.impact.documents import values_under
from evalsieve.impact.environment import is_environment_file
from evalsieve.impact.patterns import ANY, ROOT
from evalsieve.impact.python import symbols
from evalsieve.impact.python.modules import Modules
from evalsieve.impact.python.questions import Call, Questions
from evalsieve.impact.python.symbols import HERE, KEY, LOOKUP, OWN_NAME, SYMBOL
from evalsieve.impact.sources import Sources

_DEPTH = 20
_SURVEY_DEPTH = 6  # names from further away than this are mostly other calls' arguments
_STEPS = 20_000  # for one pattern
_DISPATCHES = ("getattr", "globals", "getmembers")


class Named(NamedTuple):
    pattern: str
    user: str  # the file that supplied the name: for a loader's argument, its caller


class Resolver:
    def __init__(
        self,
        sources: Sources,
        questions: Questions,
        modules: Modules,
        scope: Collection[str],
        entry: str | None,
    ) -> None:
        """`entry` is the function that is called from outside. It is None when `scope` is the repository."""
        self._sources, self._questions, self._modules = sources, questions, modules
        self._scope, self._entry = scope, entry
        self._outlines = {path: questions.outline(path) for path in scope if path.endswith(".py")}
        self._mentioning: dict[str, list[str]] = {}
        self._callers: dict[tuple[str, str, str], list[tuple[str, Call]]] = {}
        self._resolved: dict[tuple[str, str], set[Named]] = {}
        self._depth = self._steps = 0

    def resolve(self, pattern: str, path: str) -> set[Named]:
        self._steps = _STEPS + 4 * len(self._outlines)
        found = self._resolve(pattern, path)
        return {
            Named(text.replace(OWN_NAME, ANY), user or path)
            for partly, user in found
            for text in self._look_up(partly)
        }

    def _resolve(self, pattern: str, path: str) -> set[Named]:
        """A result has no user until a caller supplies it."""
        pattern = pattern.replace(HERE, ROOT + path)
        if not (match := SYMBOL.search(pattern)):
            return {Named(pattern, "")}
        if (pattern, path) not in self._resolved:
            # This stands if the search leads back here, goes too deep or finds too much.
            self._resolved[pattern, path] = {Named(SYMBOL.sub(ANY, pattern), "")}
            if self._depth < (_SURVEY_DEPTH if self._entry is None else _DEPTH) and self._steps > 0:
                self._depth += 1
                found = set(takewhile(self._step, self._fill(pattern, match, path)))
                self._depth -= 1
                if self._steps > 0:
                    self._resolved[pattern, path] = found
        return self._resolved[pattern, path]

    def _step(self, found: Named) -> bool:
        """Names with unknown parts multiply fast and tell little, so they cost the most."""
        self._steps -= 1 + 50 * (found.pattern.count(ANY) + found.pattern.startswith(ANY))
        return self._steps > 0

    def _fill(self, pattern: str, match: re.Match[str], path: str) -> Iterator[Named]:
        kind, fields = match[1], match[2].split("|")
        if kind == symbols.PARAMETER:
            options = self._from_callers(pattern, fields, path)
        else:
            options = (
                Named(pattern.replace(match[0], v), user) for v, user in self._values(kind, fields, path)
            )
        for partly, user in options:
            yield from (Named(text, user or later) for text, later in self._resolve(partly, path))

    def _values(self, kind: str, fields: list[str], path: str) -> Iterator[Named]:
        if kind == symbols.PACKAGE:
            yield from (Named(ROOT + folder, "") for folder in self._modules.folders(fields[0], path))
            return
        if kind == symbols.ATTRIBUTE:
            others = [
                p for p in self._that_mention(fields[0]) if p != path and self._outlines[p].has(fields[1])
            ]
            found = [(other, self._questions.attribute(other, fields[1])) for other in others]
        elif not (definitions := self._modules.definitions(fields[0], path)):
            found = [(path, [ANY])]
        else:
            found = [(module, self._questions.value(module, name)) for module, name in definitions]
        for module, values in found:
            for value in values:
                for text, user in self._resolve(value, module):
                    yield Named(text, user or (module if kind == symbols.ATTRIBUTE else ""))

    def _from_callers(self, pattern: str, fields: list[str], path: str) -> Iterator[Named]:
        """The parameters of one function are filled together, so that two calls never mix."""
        function, role = fields[0], fields[3]
        wanted = {
            match[0]: match[2].split("|")[1:3]
            for match in SYMBOL.finditer(pattern)
            if match[1] == symbols.PARAMETER and match[2].startswith(f"{function}|")
        }
        if (path, function, role) not in self._callers:
            self._callers[path, function, role] = self._find_callers(path, function, role)
        for caller, call in self._callers[path, function, role]:
            choices = []
            for mark, (name, position) in wanted.items():
                given = call.arguments.get(name, call.arguments.get(position, [])) + [ANY] * call.is_open
                fresh = [value for value in given if (value, caller) != (mark, path)]  # not just passed on
                choices.append({found for value in fresh for found in self._resolve(value, caller)})
            for values in product(*choices):
                text = pattern
                for mark, value in zip(wanted, values, strict=True):
                    text = text.replace(mark, value.pattern)
                yield Named(text, max(value.user for value in values) or caller)

    def _find_callers(self, path: str, function: str, role: str) -> list[tuple[str, Call]]:
        found = [
            (caller, call)
            for caller in self._that_mention(function)
            if self._entry is not None or caller == path or self._imports(caller, path)
            for call in self._questions.calls(caller, function)
            if self._may_call(caller, call, path, function, role)
        ]
        # A method that nothing calls may be a library's hook, and a function may be looked up by name.
        is_hidden = (role == "method" and not found) or path in self._looked_into
        if self._entry is not None and (is_hidden or function in self._entry.split(".")):
            found.append((path, Call(None, {}, True)))
        return found

    def _may_call(self, caller: str, call: Call, path: str, function: str, role: str) -> bool:
        if call.callee and not call.callee.startswith("builtins."):
            if self._entry is None and role != "method":
                return self._leads_to(call.callee, caller, path)
            return bool(self._modules.files(call.callee, caller))
        return self._entry is not None or role == "method" or caller == path or call.callee is not None

    def _imports(self, user: str, path: str) -> bool:
        """Whether `user` imports the module, something from it, or a package that passes that on."""
        direct = self._imported_by(user)
        packages = (package for package in direct if package.endswith("__init__.py"))
        return path in direct or any(path in self._imported_by(package) for package in packages)

    def _leads_to(self, name: str, user: str, path: str, depth: int = 0) -> bool:
        """Whether an imported name is defined in `path`, perhaps behind packages that pass it on."""
        for module, rest in self._modules.definitions(name, user) if depth < _DEPTH else ():
            first = rest.partition(".")[0]
            imports = self._questions.outline(module).imports
            passed_on = [i.replace("*", first) for i in imports if i.endswith((f".{first}", "*"))]
            if module == path or any(self._leads_to(i, module, path, depth + 1) for i in passed_on):
                return True
        return False

    def _imported_by(self, path: str) -> list[str]:
        imports = self._questions.outline(path).imports
        return [used for name in imports for used in self._modules.named(name, path)]

    @cached_property
    def _looked_into(self) -> set[str]:
        """The modules whose functions may be reached by a computed name."""
        lookers = {path for word in _DISPATCHES for path in self._that_mention(word)} if self._entry else ()
        return {found for path in lookers for found in (path, *self._imported_by(path))}

    def _that_mention(self, word: str) -> list[str]:
        if word not in self._mentioning:
            spaced = f" {word} ".encode()
            self._mentioning[word] = [path for path, found in self._outlines.items() if spaced in found.words]
        return self._mentioning[word]

    def _look_up(self, pattern: str) -> list[str]:
        """`settings["prompt"]` stands for what the data files in use have under that key."""
        if not (match := LOOKUP.search(pattern)):
            return [KEY.sub("", pattern)]
        if self._entry is None or not match[1]:
            return [KEY.sub("", LOOKUP.sub(ANY, pattern))]
        rest = LOOKUP.sub(ANY, pattern[match.end() :])
        return [KEY.sub("", pattern[: match.start()] + value + rest) for value in self._under(match[1])] or [
            ANY
        ]

    def _under(self, key: str) -> list[str]:
        documents = [p for p in self._scope if p.endswith((".yaml", ".yml", ".json", ".toml"))]
        return [value for path in documents if not is_environment_file(path) for value in self._in(path, key)]

    def _in(self, path: str, key: str) -> list[str]:
        return self._sources.ask(
            path, f"under {path[-4:]} {key}", list[str], lambda d: values_under(d, path, key)
        )
