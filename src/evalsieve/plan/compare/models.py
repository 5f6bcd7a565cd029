"""From the value of `--model` to an entry of `models`."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.project.validation import convert
from evalsieve.providers.config import Model
from evalsieve.providers.registry import PROVIDERS


def find_model(text: str, models: Mapping[str, Model], current: str) -> tuple[str, Model]:
    """Returns the entry's name and the entry, which is new if `text` is a slug that the config lacks.

    A slug takes its address and its key from one entry, or else both from its provider, so they never get mixed.
    """
    if text in models:
        return text, models[text]
    provider, _, slug = text.partition(":")
    if not (is_prefixed := provider in PROVIDERS and ":" in text):
        provider, slug = models[current].provider, text
    if not slug.strip():
        raise InputError(f"--model `{text}` names no model. Give a name from `models`, or a slug.")
    entries = {current: models[current], **models}
    for name, model in entries.items():
        if model.model == slug and (model.provider == provider or not is_prefixed):
            return name, model
    name = re.sub(r"[^\w.-]+", "-", slug.rpartition("/")[2]).strip("-") or "model"
    while name in models:
        name += "-new"
    if sibling := next((model for model in entries.values() if model.provider == provider), None):
        return name, _beside(sibling, slug)
    return name, convert({"provider": provider, "model": slug}, Model, f"--model {text}")


def _beside(model: Model, slug: str) -> Model:
    """Another model at the same address, without the price and the routing that belong to the first."""
    routing = ("provider", "models") if model.provider == "openrouter" else ()
    params = {name: value for name, value in model.params.items() if name not in routing}
    if policy := model.params.get("provider") if routing else None:  # such as a ban on keeping data
        kept = {name: value for name, value in policy.items() if name not in ("order", "only")}
        params |= {"provider": kept} if kept else {}
    url = model.base_url
    if url and model.provider == "azure":  # its address may name the old deployment
        url = re.sub(r"/openai/deployments/[^?]*", "", url)
    return replace(model, model=slug, base_url=url, params=params, price=None, route=[])
