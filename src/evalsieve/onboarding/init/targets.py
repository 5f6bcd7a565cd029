"""Proposes a `python` or `javascript` target for each evident entry point, or says what keeps it from being one."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from evalsieve.impact.analysis import Analysis
from evalsieve.onboarding.init.adapters import adapter_for
from evalsieve.onboarding.init.code.entry_points import EntryPoint
from evalsieve.onboarding.init.code.sources import SourceFiles
from evalsieve.onboarding.needs.code import package_names
from evalsieve.project.config import Config, SuiteConfig
from evalsieve.project.project import Project
from evalsieve.project.revision import Revision, join
from evalsieve.schema import is_javascript

_MAX_LEFT_OUT = 3
_SIGN_IN = re.compile(
    r"next-auth|better-auth|@auth0?/.*|@clerk/.*|@kinde-oss/.*|@supabase/(ssr|auth.*)|@workos-inc/.*|iron-session"
    r"|fastapi_users|jose|jwt"
)
_DATABASE = re.compile(
    r"pg|postgres|mysql2?|mongo(db|ose)|(io)?redis|drizzle-orm|@prisma/.*|@supabase/.*|@upstash/.*|@neondatabase/.*"
    r"|@vercel/(postgres|kv)|@?(pinecone|qdrant|weaviate).*|firebase.*|convex"
    r"|sqlalchemy|sqlmodel|psycopg2?|asyncpg|pymongo|motor|supabase|elasticsearch|langchain_(postgres|mongodb|pinecone)"
)


class FoundTarget(NamedTuple):
    kind: str  # the suite's key
    path: str  # with the function's name
    covers: set[str]  # the files that it reads, the `path:name` of what it uses, and the `path:` of those
    application: str  # where the application's own code starts: `path`, unless that is an adapter


class TargetFinder:
    """Finds the `targets`, the adapters to write as `files`, and `notes` for the user."""

    def __init__(self, revision: Revision, config: str, sources: SourceFiles, evals: str) -> None:
        self._revision, self._config, self._sources, self._evals = revision, config, sources, evals
        self._folder = posixpath.dirname(config)
        self.targets: list[FoundTarget] = []
        self.files: dict[str, str] = {}
        self.notes: list[str] = []
        self._left_out: list[str] = []
        entries = sources.entry_points()
        for entry in entries:
            (self._add_handler if entry.handler else self._add_function)(entry)
        if len(self._left_out) > _MAX_LEFT_OUT:
            self.notes.append(
                f"Other code that calls a model got no suite: {', '.join(self._left_out[_MAX_LEFT_OUT:])}."
            )
        if self.targets:
            names = ", ".join(target.path for target in self.targets)
            self.notes.append(
                f"The evals will call {names}. `init` ran no code: see that this has no effect that must not be "
                "repeated, then try it with `evalsieve run`."
            )
        elif not entries and (calls := sources.model_calls()):
            self.notes.append(
                f"No function here takes just a question and calls a model. {_extraction_advice(calls[0])}"
            )

    def _add_function(self, entry: EntryPoint) -> None:
        if entry.key or not entry.returns_text:
            self._leave_out(entry, _wrapper_advice(entry))
            return
        reference = self._reference(entry.path, entry.name)
        loaded = self._loaded(reference)
        self.targets.append(FoundTarget(_kind(entry.path), reference, self._covers(entry, loaded), reference))
        if database := self._imported(loaded, _DATABASE):
            self.notes.append(
                f"{reference} may need a database ({database}). If so, start one in CI, or remove its suite."
            )

    def _add_handler(self, entry: EntryPoint) -> None:
        adapter = adapter_for(entry, self._sources, self._revision, self._folder, self._evals)
        application = self._reference(adapter.loads if adapter else entry.path, entry.name)
        loaded = self._loaded(application)
        if sign_in := self._imported(loaded, _SIGN_IN):
            self._leave_out(
                entry, f"may need a signed-in user ({sign_in}). {_extraction_advice(entry.model_call)}"
            )
        elif not adapter and entry.handler == "graph":
            self._leave_out(
                entry,
                f"its state has no `messages`. To gate it, add `def run(question): return {entry.name}.invoke("
                f'{{"INPUT": question}})["OUTPUT"]` with two keys of its state, and give a suite '
                f"`python: {self._reference(entry.path, 'run')}`.",
            )
        elif (
            not adapter
            or (path := join(self._folder, adapter.path)) in self.files
            or self._revision.exists(path)
        ):
            self._leave_out(
                entry, f"no adapter could be written for it. {_extraction_advice(entry.model_call)}"
            )
        else:
            kind, reference, todo = _kind(entry.path), f"{adapter.path}:run", adapter.todo
            if database := self._imported(loaded, _DATABASE):
                todo = [*todo, f"give it a database ({database}) that evals may write to"]
            if not todo:
                self.targets.append(FoundTarget(kind, reference, self._covers(entry, loaded), application))
            elif not self._leave_out(
                entry,
                f"its adapter, {adapter.path}, cannot run yet. To gate it, {', '.join(todo)}, and give a suite "
                f"`{kind}: {reference}`.",
            ):
                return
            self.files[path] = adapter.source

    def _leave_out(self, entry: EntryPoint, why: str) -> bool:
        """Records that an entry point gets no suite. Returns whether a note explains it: only the first few get one."""
        self._left_out.append(name := f"{entry.path}:{entry.name}")
        if is_explained := len(self._left_out) <= _MAX_LEFT_OUT:
            self.notes.append(f"{name} calls a model, but {why}")
        return is_explained

    def _reference(self, path: str, name: str) -> str:
        is_in_package = posixpath.join(posixpath.dirname(path), "__init__.py") in self._sources.python
        has_relative_import = b"\nfrom ." in b"\n" + self._sources.python.get(path, b"")
        if has_relative_import and not is_in_package:  # it cannot load as a file
            path = path.removeprefix("src/").removesuffix(".py").replace("/", ".")
        return f"{path}:{name}"

    def _loaded(self, reference: str) -> list[str]:
        """Returns the files that a target reads, from the repository's root."""
        kind = _kind(reference.rpartition(":")[0])
        project = draft_project(self._revision, self._config, {"": (kind, reference)})
        return list(Analysis(project).target_walk(project.suites[""]).came_from)

    def _covers(self, entry: EntryPoint, loaded: Iterable[str]) -> set[str]:
        files = {posixpath.relpath(path, self._folder or ".") for path in loaded}
        return files | {f"{path}:{each}" for path, name in entry.uses for each in (name, "")}

    def _imported(self, files: Iterable[str], packages: re.Pattern[str]) -> str:
        """Returns the names of the matching packages that the files import."""
        found = {name for path in files for name in package_names(path, self._revision.source(path))}
        return ", ".join(sorted(filter(packages.fullmatch, found)))


def draft_project(revision: Revision, config: str, targets: Mapping[str, tuple[str, str]]) -> Project:
    """Returns a project without cases. `targets` has each suite's kind and what that names."""
    keys: dict[str, dict[str, Any]] = {name: {kind: path} for name, (kind, path) in targets.items()}
    return Project(revision, config, Config({name: SuiteConfig(cases=[], **keys[name]) for name in keys}))


def _kind(path: str) -> str:
    return "javascript" if is_javascript(path) else "python"


def _wrapper_advice(entry: EntryPoint) -> str:
    """Returns the advice for a function whose parameter or result is not a target's."""
    call = f"{entry.name}({{ {entry.key}: question }})" if entry.key else f"{entry.name}(question)"
    suite = f"give a suite `{_kind(entry.path)}: {entry.path}:run`."
    if entry.returns_text:
        return f"takes an object. To gate it, add `export const run = (question) => {call}`, and {suite}"
    wrapper = (
        f"def run(question): return str({call})"
        if _kind(entry.path) == "python"
        else f"export const run = async (question) => JSON.stringify(await {call})"
    )
    return (
        f"does not plainly return text. To gate it, add `{wrapper}`, or pick the answer from the result, "
        f"and {suite}"
    )


def _extraction_advice(model_call: str) -> str:
    """Returns the advice for a model call, given as `path:line`, that only the application can reach."""
    path = model_call.rpartition(":")[0]
    function = (
        "def answer(question: str) -> str" if _kind(path) == "python" else "export function answer(question)"
    )
    if re.search(r"(^|/)(route|\+server)\.\w+$", path):  # a framework allows no other export there
        path = posixpath.join(posixpath.dirname(path), "answer" + posixpath.splitext(path)[1])
    return (
        f"To gate its model and tools too, move the call at {model_call} into `{function}`, which returns the "
        f"reply and gives any further parameter a default. Call that from your code, and give a suite "
        f"`{_kind(path)}: {path}:answer`."
    )
