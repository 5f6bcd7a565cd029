"""OpenRouter's catalogue: is the model there, does it take these parameters, and who will serve it?"""

from collections.abc import Collection
from typing import Any, Protocol

from evalsieve.errors import Unusable
from evalsieve.providers.config import Model
from evalsieve.providers.endpoint import Endpoint
from evalsieve.providers.reply import Json
from evalsieve.spelling import nearest

# Read by OpenRouter itself, so no endpoint lists them.
_OWN_PARAMS = frozenset(
    {
        "provider",
        "models",
        "route",
        "transforms",
        "plugins",
        "user",
        "metadata",
        "usage",
        "session_id",
        "trace",
    }
    | {"cache_control", "preset", "service_tier"}
)
_SYNONYMS = {"max_completion_tokens": "max_tokens", "reasoning_effort": "reasoning"}


class Pins(Protocol):
    def get(self, name: str, /) -> str | None: ...

    def __setitem__(self, name: str, value: str, /) -> None: ...


async def find_model(endpoint: Endpoint, name: str) -> Json:
    rows: dict[str, Json] = await endpoint.call(
        "/models", None, lambda body, _: {r["id"]: r for r in body["data"]}
    )
    by_slug = {row["canonical_slug"]: row for row in rows.values() if row.get("canonical_slug")}
    plain = name.removesuffix(":nitro").removesuffix(":floor").removesuffix(":online").removesuffix(":exacto")
    if row := rows.get(name) or rows.get(plain) or by_slug.get(plain):
        return row
    hint = f" Did you mean `{match}`?" if (match := nearest(name, rows, 0.7)) else ""
    raise Unusable(f"`{name}` is not in OpenRouter's catalogue: it is misspelt or retired.{hint}")


async def plan_route(
    endpoint: Endpoint, model: Model, features: Collection[str], pins: Pins
) -> tuple[Json, set[str]]:
    """The request's `provider` object, and the parameters that can be sent through it.

    An unpinned model gets one provider, kept in `pins`, so that both sides and later runs use the same.
    """
    row = await find_model(endpoint, model.model)
    needed = (model.params.keys() | features) - _OWN_PARAMS
    own: Json = model.params.get("provider") or {}
    route = model.route or own.get("order") or own.get("only") or []
    listed = await _endpoints(endpoint, row["id"])
    allowed = [e for e in listed if (not route or _among(e, route)) and not _among(e, own.get("ignore", []))]
    if listed and not allowed:
        tags = ", ".join(sorted({e["tag"] for e in listed}))
        raise Unusable(f"No provider in `route` serves {model.model}. Choose from: {tags}.")
    able = [e for e in allowed or [row] if not _lacking(e, needed)]
    if not able:
        lacking = min((_lacking(e, needed) for e in allowed or [row]), key=len)
        where = f" on {', '.join(route)}" if route else ""
        raise Unusable(
            f"{model.model}{where} does not support `{'`, `'.join(lacking)}`. Remove it, or change the model."
        )
    if allowed and not route:
        pin = f"route {endpoint.root} {model.model}"
        able = [next((e for e in able if e["tag"] == pins.get(pin)), able[0])]
        pins[pin] = able[0]["tag"]
        route = [able[0]["tag"]]
    provider: Json = {"order": route, "allow_fallbacks": False} if route else {}
    if needed:
        provider["require_parameters"] = True
    return provider | own, set(able[0].get("supported_parameters") or ())


async def _endpoints(endpoint: Endpoint, model_id: str) -> list[Json]:
    def read(body: Any, _: float) -> list[Json]:
        tagged = [row for row in body["data"]["endpoints"] if row.get("tag")]
        return sorted(tagged, key=lambda row: (row.get("status") or 0) < 0)  # degraded ones last

    try:
        return await endpoint.call(f"/models/{model_id}/endpoints", None, read)
    except Unusable:  # routers and aliases have none of their own
        return []


def _among(row: Json, slugs: Collection[str]) -> bool:
    names = {row["tag"].lower(), row["tag"].partition("/")[0].lower(), str(row.get("provider_name")).lower()}
    return any(slug.lower() in names for slug in slugs)


def _lacking(row: Json, needed: Collection[str]) -> list[str]:
    supported = row.get("supported_parameters")
    return (
        [] if supported is None else sorted(p for p in needed if not {p, _SYNONYMS.get(p)} & set(supported))
    )
