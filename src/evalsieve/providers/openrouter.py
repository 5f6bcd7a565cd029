"""OpenRouter: a gateway that serves each model through one of several upstream providers."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from evalsieve.errors import CaseError, ModelRetired, Unusable
from evalsieve.providers.catalogue import Catalogue, Pins
from evalsieve.providers.config import Model
from evalsieve.providers.endpoint import Endpoint
from evalsieve.providers.provider import Provider
from evalsieve.providers.reply import Json
from evalsieve.spelling import nearest

# Read by OpenRouter itself, so no upstream lists them.
_GATEWAY_PARAMS = frozenset(
    {"provider", "models", "route", "transforms", "plugins", "user", "metadata", "usage", "session_id"}
    | {"trace", "cache_control", "preset", "service_tier", "prompt_cache_key", "safety_identifier"}
)
# An upstream's tag ends in its service tier, unless that is the standard one. `fast` is `priority`.
_TIERS = {"flex": "flex", "priority": "priority", "fast": "priority"}
_SYNONYMS = {"max_completion_tokens": "max_tokens", "reasoning_effort": "reasoning"}


class _Route(NamedTuple):
    preferences: Json  # the request's `provider` object
    parameters: set[str]  # those that the first upstream supports


class OpenRouterCatalogue(Catalogue):
    """Checks a model's parameters against its upstreams, and pins one so that answers are comparable."""

    def __init__(self, model: Model, endpoint: Endpoint, pins: Pins) -> None:
        super().__init__(model, endpoint, pins)
        self._routes: dict[frozenset[str], _Route] = {}
        self._choosing = asyncio.Lock()

    async def is_listed(self) -> bool:
        try:
            return bool(await self._find_model())
        except (Unusable, CaseError):
            return False

    async def validate(self, features: Collection[str]) -> None:
        await self._route(features)

    async def may_support_schema(self) -> bool:
        return "structured_outputs" in (await self._route(())).parameters

    async def routing_fields(self, features: Collection[str], has_schema: bool) -> Json:
        preferences = (await self._route(features)).preferences
        if has_schema:
            preferences = preferences | {"require_parameters": True}
        return {"provider": preferences} if preferences else {}

    async def _route(self, features: Collection[str]) -> _Route:
        async with self._choosing:
            if (key := frozenset(features)) not in self._routes:
                self._routes[key] = await self._choose_route(key)
            return self._routes[key]

    async def _choose_route(self, features: frozenset[str]) -> _Route:
        model, listing = self._model, await self._find_model()
        needed = (model.params.keys() | features) - _GATEWAY_PARAMS
        configured: Json = model.params.get("provider") or {}
        order = model.route or configured.get("order") or configured.get("only") or []
        allowed = await self._allowed_upstreams(listing["id"], order, configured.get("ignore", []))
        allowed = await self._within_policy(listing["id"], allowed, configured)
        candidates = allowed or [listing]
        capable = [upstream for upstream in candidates if not _unsupported(upstream, needed)]
        if not capable:
            lacking = min((_unsupported(upstream, needed) for upstream in candidates), key=len)
            where = f" on {', '.join(order)}" if order else ""
            raise Unusable(
                f"{model.model}{where} does not support `{'`, `'.join(lacking)}`. Remove it, or change the model."
            )
        first = capable[0]
        if allowed and not order and _can_pin(configured):
            first = self._pin(self._in_wanted_tier(capable))
            order = [first["tag"]]
        preferences: Json = {"order": order, "allow_fallbacks": False} if order else {}
        if needed:
            preferences["require_parameters"] = True
        return _Route(preferences | configured, set(first.get("supported_parameters") or ()))

    def _in_wanted_tier(self, upstreams: list[Json]) -> list[Json]:
        """Naming a tier's upstream opts into its price and speed, so only the tier that was asked for is named."""
        params = self._model.params
        wanted = _TIERS.get(str(params.get("service_tier") or params.get("speed")))
        in_tier, standard = ([one for one in upstreams if _tier(one) == tier] for tier in (wanted, None))
        return in_tier or standard or upstreams

    async def _within_policy(self, model_id: str, upstreams: list[Json], configured: Json) -> list[Json]:
        """Returns the upstreams that `zdr` and `quantizations` leave, or raises `Unusable` if none is left."""
        left = upstreams
        if quantizations := configured.get("quantizations"):
            left = [one for one in left if (one.get("quantization") or "unknown") in quantizations]
        if left and configured.get("zdr"):
            try:
                tags = await self._endpoint.get(
                    "/endpoints/zdr",
                    lambda body: {row["tag"] for row in body["data"] if row["model_id"] == model_id},
                )
            except Unusable:  # without the list, OpenRouter has to choose
                return []
            left = [one for one in left if one["tag"] in tags]
        if upstreams and not left:
            raise Unusable(
                f"No provider of {self._model.model} meets `params.provider`. Relax it, or change `route`."
            )
        return left

    def _pin(self, capable: list[Json]) -> Json:
        """Returns the upstream that was used before, else the first, so that base and head get the same."""
        name = f"route {self._endpoint.base_url} {self._model.model}"
        chosen = next((one for one in capable if one["tag"] == self._pins.get(name)), capable[0])
        self._pins[name] = chosen["tag"]
        return chosen

    async def _find_model(self) -> Json:
        """Returns the model's entry in the catalogue, or raises `Unusable`."""
        name = self._model.model
        rows = await self._list_models("/models")
        if not _find_row(name, rows):
            # The plain list has only the models that write text, and none that embeds.
            with suppress(Unusable):
                rows |= await self._list_models("/models?output_modalities=all")
        if row := _find_row(name, rows):
            return row
        hint = f" Did you mean `{match}`?" if (match := nearest(name, rows, 0.7)) else ""
        raise ModelRetired(f"`{name}` is not in OpenRouter's catalogue: it is misspelt or retired.{hint}")

    async def _list_models(self, path: str) -> dict[str, Json]:
        return await self._endpoint.get(path, lambda body: {row["id"]: row for row in body["data"]})

    async def _allowed_upstreams(self, model_id: str, order: list[str], ignore: list[str]) -> list[Json]:
        """Returns the model's upstreams that the config allows, degraded ones last."""

        def read(body: Any) -> list[Json]:
            tagged = [row for row in body["data"]["endpoints"] if row.get("tag")]
            return sorted(tagged, key=lambda row: (row.get("status") or 0) < 0)

        try:
            listed = await self._endpoint.get(f"/models/{model_id}/endpoints", read)
        except Unusable:  # routers and aliases have none of their own
            return []
        allowed = [
            one for one in listed if (not order or _is_named(one, order)) and not _is_named(one, ignore)
        ]
        if listed and not allowed:
            tags = ", ".join(sorted({one["tag"] for one in listed}))
            raise Unusable(f"No provider in `route` serves {self._model.model}. Choose from: {tags}.")
        return allowed


class OpenRouter(Provider):
    title = "OpenRouter"
    default_url = "https://openrouter.ai/api/v1"
    default_key_variable = "OPENROUTER_API_KEY"
    headers: ClassVar[Mapping[str, str]] = {"X-OpenRouter-Cache": "false"}  # a replay is not a new sample
    catalogue = OpenRouterCatalogue
    lists_parameters = True
    reports_cost = True
    may_be_self_hosted = False


def _find_row(name: str, rows: dict[str, Json]) -> Json | None:
    plain = name
    for variant in (":nitro", ":floor", ":online", ":exacto"):
        plain = plain.removesuffix(variant)
    by_slug = (row for row in rows.values() if row.get("canonical_slug") == plain)
    return rows.get(name) or rows.get(plain) or next(by_slug, None)


def _can_pin(configured: Json) -> bool:
    """False if a setting may bar upstreams in a way that the catalogue does not show."""
    return not (
        configured.get("data_collection") == "deny"
        or configured.get("max_price")
        or configured.get("enforce_distillable_text")
    )


def _tier(upstream: Json) -> str | None:
    return _TIERS.get(upstream["tag"].partition("/")[2].rpartition("/")[2].lower())


def _is_named(upstream: Json, slugs: Collection[str]) -> bool:
    tag = upstream["tag"].lower()
    names = {tag, tag.partition("/")[0], str(upstream.get("provider_name")).lower()}
    return any(slug.lower() in names for slug in slugs)


def _unsupported(upstream: Json, needed: Collection[str]) -> list[str]:
    """Returns the needed parameters that an upstream lacks. One that lists none is taken to have all."""
    if (supported := upstream.get("supported_parameters")) is None:
        return []
    return sorted(name for name in needed if not {name, _SYNONYMS.get(name)} & set(supported))
