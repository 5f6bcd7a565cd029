"""Generates the small target that sends a case's input to a route or an agent."""

import posixpath
import re
from typing import NamedTuple

from evalsieve.impact.index import ancestors, nearest
from evalsieve.onboarding.init.code.entry_points import EntryPoint
from evalsieve.onboarding.init.code.handlers import Signature, javascript_signature, python_signature
from evalsieve.onboarding.init.code.python_outline import holds_messages
from evalsieve.onboarding.init.code.sources import SourceFiles
from evalsieve.onboarding.render import render
from evalsieve.project.revision import Revision, join

_MAKES_APP = re.compile(rb"(?m)^(\w+)(?:: \w+)? = (?:(?:fastapi\.)?FastAPI|(?:create|get|make)_app\w*)\(")
_TAKES_PARTS = re.compile(r"UIMessage|convertToModelMessages|\.parts\b")


class Adapter(NamedTuple):
    path: str  # from the config's folder
    source: str
    loads: str  # the application's file that it imports
    todo: list[str]  # what the user must do before it can run


def adapter_for(
    entry: EntryPoint, sources: SourceFiles, revision: Revision, folder: str, evals: str
) -> Adapter | None:
    """Returns the adapter, or None if the code does not show how it takes a question."""
    if entry.handler == "route":
        return _for_route(entry, sources, revision, folder, evals)
    if entry.handler == "fastapi":
        return _for_fastapi(entry, sources, evals)
    if not any(holds_messages(sources.python[used]) for used in {used for used, _ in entry.uses}):
        return None
    path, module = _python_paths(entry.path, entry.name, sources, evals)
    return Adapter(path, render("graph_target.py", module=module, name=entry.name), entry.path, [])


def _for_route(
    entry: EntryPoint, sources: SourceFiles, revision: Revision, folder: str, evals: str
) -> Adapter | None:
    module = next(each for each in sources.javascript if each.path == entry.path)
    if not (signature := javascript_signature(module, entry.name)).question:
        return None
    # In its package, the adapter gets the route's tsconfig and loader.
    packages = (
        each for each in ancestors(entry.path) if revision.exists(join(join(folder, each), "package.json"))
    )
    package = next(packages, "")
    url = re.sub(r"^(.*/)?(app|routes)/|\([^/]*\)/|/?(route|\+server)\.\w+$", "", entry.path)
    name = re.sub(r"\W+", "_", url.removeprefix("api/")) or "chat"
    source = render(
        "route_target.mjs",
        route=posixpath.relpath(entry.path, join(package, evals)),
        env_file=join(package, ".env.local"),
        url=url,
        signature=signature,
        takes_parts=_TAKES_PARTS.search(text := sources.text(entry.path)),
        is_next="NextRequest" in signature.source,
        is_data_stream=re.search("(Data|AI)StreamResponse", text),
    )
    return Adapter(join(package, f"{evals}/{name}_target.mjs"), source, entry.path, _todo(signature))


def _for_fastapi(entry: EntryPoint, sources: SourceFiles, evals: str) -> Adapter | None:
    apps = {
        path: found[1].decode() for path, data in sources.python.items() if (found := _MAKES_APP.search(data))
    }
    signature = python_signature(entry, sources.python)
    if not (apps and signature.question):
        return None
    file = entry.path if entry.path in apps else nearest(sorted(apps), entry.path)[0]
    path, module = _python_paths(file, entry.name, sources, evals)
    sends_deltas = any("text-delta" in sources.text(used) for used, _ in entry.uses)
    source = render(
        "fastapi_target.py",
        module=module,
        app=apps[file],
        name=entry.name,
        signature=signature,
        sends_deltas=sends_deltas,
    )
    return Adapter(path, source, file, _todo(signature, reads_events=sends_deltas))


def _todo(signature: Signature, reads_events: bool = False) -> list[str]:
    todo = [f"give `{key}` a value in it" for key in signature.unknown]
    if not reads_events and re.search("event-stream|EventSourceResponse", signature.source):
        todo.append("make it join the text of the events that the route streams")
    return todo


def _python_paths(file: str, name: str, sources: SourceFiles, evals: str) -> tuple[str, str]:
    """Returns the adapter's path, and the name by which it can import `file`."""
    text, root = sources.text(file), posixpath.dirname(file)
    for folder in filter(None, ancestors(file)):
        is_imported = re.search(rf"(?m)^(from|import) {re.escape(posixpath.basename(folder))}[. ]", text)
        is_package = join(folder, "__init__.py") in sources.python or (
            "\nfrom ." in f"\n{text}" and folder == posixpath.dirname(file)
        )
        if is_imported or (is_package and folder == root):
            root = posixpath.dirname(folder)
    module = posixpath.relpath(file, root or ".").removesuffix(".py").replace("/", ".")
    # A worker can import from the config's folder, its src/, and the target's own.
    return join(evals if root in ("", "src") else root, f"{name}_target.py"), module
