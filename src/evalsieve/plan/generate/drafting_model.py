"""Chooses the model that writes the drafts."""

import re
from typing import Any

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.project import Suite
from evalsieve.providers.config import Model
from evalsieve.spelling import letters

_LEAST_TOKENS = 400
_TOKEN_CAPS = ("maxtokens", "maxcompletiontokens", "maxoutputtokens")
# These shape the replies of the model's usual task, and would spoil a draft.
_FOR_ITS_TASK = re.compile(r"\w*format|response\w*|stop\w*|\w*tool\w*|logitbias")


def drafting_model(suite: Suite, name: str | None) -> Model:
    """The one that is named, or else the judge, the suite's own, or the config's only model."""
    project, models = suite.project, list(suite.project.config.models)
    name = name or project.default_model_name("judge") or suite.config.model
    if not name and len(models) != 1:
        fix = f"Choose from: {', '.join(models)}." if models else f"First add one to {project.path}."
        raise InputError(f"Name the entry of `models` that drafts the cases, with --model. {fix}")
    model = project.model(name or models[0], "--model")
    return replace(model, params=_for_drafting(model.params))


def _for_drafting(params: dict[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in params.items():
        if letters(key) in _TOKEN_CAPS and isinstance(value, int):
            kept[key] = max(value, _LEAST_TOKENS)
        elif not _FOR_ITS_TASK.fullmatch(letters(key)):
            kept[key] = _for_drafting(value) if isinstance(value, dict) else value
    return {key: value for key, value in kept.items() if value != {}}
