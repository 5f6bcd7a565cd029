"""Looks a model up in its provider's model list. These requests are free."""

from collections.abc import Collection
from typing import Protocol

from evalsieve.errors import CaseError, Unusable
from evalsieve.providers.config import Model
from evalsieve.providers.endpoint import Endpoint
from evalsieve.providers.reply import Json


class Pins(Protocol):
    """Remembers, across runs, which upstream provider a gateway was told to use for each model."""

    def get(self, name: str, /) -> str | None: ...

    def __setitem__(self, name: str, value: str, /) -> None: ...


class Catalogue:
    """A plain `GET /models` list, which has only names. A provider that says more subclasses this.

    `features` are the request fields that a call uses besides the model's `params`, such as "tools".
    """

    def __init__(self, model: Model, endpoint: Endpoint, pins: Pins) -> None:
        self._model, self._endpoint, self._pins = model, endpoint, pins

    async def is_listed(self) -> bool | None:
        """Whether the provider lists the model. None if it keeps no list."""
        name = self._model.model
        try:
            names = await self._endpoint.get("/models", lambda body: {row["id"] for row in body["data"]})
        except (Unusable, CaseError):
            return None
        if names & {name, f"{name}:latest", f"models/{name}"}:
            return True
        try:  # aliases and later pages are not in the list
            return await self._endpoint.get(f"/models/{name}", lambda body: bool(body["id"]))
        except (Unusable, CaseError):
            return False

    async def validate(self, features: Collection[str]) -> None:
        """Raises `Unusable` if the list shows that the model cannot serve such requests."""

    async def may_support_schema(self) -> bool:
        """False if the list shows that the model has no structured output."""
        return True

    async def routing_fields(self, features: Collection[str], has_schema: bool) -> Json:
        """Returns the fields to add to a request so that a gateway sends it to the right upstream."""
        return {}
