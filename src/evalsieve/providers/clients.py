"""The model clients of one run."""

from collections.abc import Callable, Mapping

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.providers.catalogue import Pins
from evalsieve.providers.client import ChatClient
from evalsieve.providers.config import Model
from evalsieve.providers.http import Http
from evalsieve.providers.prices import Prices
from evalsieve.providers.throttle import Throttle
from evalsieve.redaction import Redactor


class Clients:
    """Returns the client for a model, as `clients[model]`. Clients of one model and host share a throttle."""

    def __init__(
        self,
        environ: Mapping[str, str],
        redact: Redactor,
        pins: Pins,
        on_waste: Callable[[Answer], None],
        on_strain: Callable[[], None] | None = None,
    ) -> None:
        self.http, self.prices = Http(environ, on_strain), Prices()
        self._environ, self._redact, self._pins, self.on_waste = environ, redact, pins, on_waste
        self._clients: dict[bytes, ChatClient] = {}
        self._throttles: dict[str, Throttle] = {}

    def __getitem__(self, model: Model) -> ChatClient:
        if (key := digest(model)) not in self._clients:
            client = ChatClient(
                model, self.http, self.prices, self._environ, self._redact, self._pins, self.on_waste
            )
            endpoint = client.endpoint
            endpoint.throttle = self._throttles.setdefault(endpoint.name, endpoint.throttle)
            self._clients[key] = client
        return self._clients[key]
