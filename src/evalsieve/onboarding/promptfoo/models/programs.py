"""Converts a provider that is the user's own script or command."""

import shlex
from typing import Any

from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import Models, refuse_secrets
from evalsieve.onboarding.promptfoo.sources import Sources, is_code


def is_program(identifier: str) -> bool:
    return identifier.startswith(("exec:", "python:")) or (
        "://" not in identifier.removeprefix("file://") and is_code(identifier)
    )


def function(role: str, provider: dict[str, Any], models: Models) -> str:
    """Returns a reference to the provider as a suite's target, or in the role of a `judge`."""
    identifier, config = provider["id"], provider.get("config") or {}
    refuse_secrets(config)
    options = {
        "id": identifier,
        **({"label": provider["label"]} if provider.get("label") else {}),
        "config": config,
    }
    settings = {"options": options, "folder": models.adapters.path_to(models.sources.folder)}
    if identifier.startswith("exec:"):
        return models.adapters.function(role, None, settings | {"command": _words(identifier)})
    file, name = models.sources.script(identifier.removeprefix("python:"))
    return models.adapters.function(role, file, settings | name)


def used_files(identifier: str, sources: Sources) -> dict[str, Any]:
    """What a command reads cannot be traced in every language, so any file in the repository may matter."""
    return (
        {"uses": [f"{sources.reference(sources.root)}/**".removeprefix("./")]}
        if identifier.startswith("exec:")
        else {}
    )


def _words(identifier: str) -> list[str]:
    try:
        return shlex.split(identifier.removeprefix("exec:"))
    except ValueError as error:
        raise Unconvertible(f"this command cannot be read ({error}). Correct its quotes.") from None
