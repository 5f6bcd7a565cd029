"""Finds a repository's prompts by their file names, and the variables that each needs."""

import posixpath
import re
from typing import Any, NamedTuple

from jinja2 import Environment, TemplateSyntaxError, meta, nodes

from evalsieve.errors import InputError
from evalsieve.impact.cache import Cache
from evalsieve.impact.graph import Graph
from evalsieve.project.documents import parse_document, read_text
from evalsieve.project.prompts import check_messages
from evalsieve.project.renderer import Renderer
from evalsieve.project.revision import Revision

_CHATS = (".json", ".yaml", ".yml")
_TEXTS = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".tmpl", ".prompt")
_PROMPT = re.compile(r"prompt|(^|/)system[^/]*$", re.IGNORECASE)
_NOT_A_PROMPT = re.compile(
    r"(^|/)(\.|readme|licen[cs]e|changelog|requirements|(docs?|tests?|node_modules|vendor|site-packages)/)",
    re.IGNORECASE,
)
PLACEHOLDER = "example"


class FoundPrompt(NamedTuple):
    path: str  # from the config's folder
    variables: dict[str, Any]
    template: bool  # False if it does not render with example values, and so is sent as it is


def find_prompts(revision: Revision, folder: str) -> list[FoundPrompt]:
    """Returns the prompts under `folder`, without the partials that other prompts include."""
    prefix = f"{folder}/" if folder else ""
    inside = (path.removeprefix(prefix) for path in revision.files if path.startswith(prefix))
    named = [prefix + path for path in inside if _PROMPT.search(path) and not _NOT_A_PROMPT.search(path)]
    contents = {path: content for path in named if (content := _content(revision, path))}
    graph = Graph(revision, folder, Cache(None))
    parts = {path: list(graph.walk_prompt(path).came_from) for path in contents}
    partials = {part for path, used in parts.items() for part in used if part != path}
    found = []
    for path in sorted(contents.keys() - partials):
        try:
            variables = _placeholders(
                [contents[path], *(read_text(revision, p, path) for p in parts[path][1:])]
            )
            Renderer(revision, folder).fill(contents[path], path, {"input": PLACEHOLDER, **variables})
            found.append(FoundPrompt(posixpath.relpath(path, folder or "."), variables, True))
        except (InputError, TemplateSyntaxError):
            found.append(FoundPrompt(posixpath.relpath(path, folder or "."), {}, False))
    return found


def _content(revision: Revision, path: str) -> Any:
    """Returns a prompt file's text or list of messages, or None if it has neither."""
    try:
        if path.lower().endswith(_CHATS):
            messages = parse_document(read_text(revision, path, path), path)
            check_messages(messages, path)
            return messages
        return read_text(revision, path, path).strip() if path.lower().endswith(_TEXTS) else None
    except InputError:
        return None


def _placeholders(contents: list[Any]) -> dict[str, Any]:
    """Returns an example value for each variable: a dict if it has attributes, a list if it is looped over."""
    texts = [
        text
        for content in contents
        for text in (
            [content] if isinstance(content, str) else [message.get("content") for message in content]
        )
        if isinstance(text, str)
    ]
    values: dict[str, Any] = {}
    for tree in map(Environment().parse, texts):
        own = {name: values.get(name, PLACEHOLDER) for name in sorted(meta.find_undeclared_variables(tree))}
        for read in tree.find_all(nodes.Getattr):
            if isinstance(read.node, nodes.Name) and read.node.name in own and not hasattr("", read.attr):
                known = own[read.node.name]
                own[read.node.name] = (known if isinstance(known, dict) else {}) | {read.attr: PLACEHOLDER}
        for loop in tree.find_all(nodes.For):
            if isinstance(loop.iter, nodes.Name) and loop.iter.name in own:
                own[loop.iter.name] = []
        values |= own
    values.pop("input", None)
    return values
