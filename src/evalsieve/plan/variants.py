"""What the variants of blame and of coverage have in common."""

from collections.abc import Iterable

from msgspec.structs import replace

from evalsieve.digest import digest
from evalsieve.plan.model import Request
from evalsieve.project.project import Suite


def runs_code(suite: Suite) -> bool:
    """Whether the user's code builds its requests or answers its tool calls."""
    if not suite.config.prompt or isinstance(suite.config.tool_results, str):
        return True
    return suite.prompt.is_computed or suite.is_promptfoo


def keyed_apart(request: Request, purpose: str, edited: Iterable[str] | None) -> Request:
    """Gives a variant's request a key of its own, so that its samples and a verdict's are never shared.

    `edited` has the files in which variants of code differ, since code with one key may read either version.
    """
    revision = request.variant.suite.project.revision
    files = None if edited is None else [revision.digest(path) for path in edited]
    return replace(request, key=digest(purpose, request.case.id, request.key, files))
