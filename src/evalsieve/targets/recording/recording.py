"""The exchanges of one process and its children, and the variables that have them recorded."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping

from evalsieve.targets.code.event_log import EventLog
from evalsieve.targets.code.scripts.evalsieve_calls import ORIGINALS, SETTINGS
from evalsieve.targets.recording.exchange import LOGGED_HEADERS, UNRECORDED, Exchange, apply_events

_POLL_SECONDS = 0.005
_OUTBOUND_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


class Recording:
    """Collects one process's exchanges. It runs one sample at a time, so they belong to that sample."""

    def __init__(
        self, log: EventLog | None = None, upstreams: Mapping[str, str] = {}, stop_log: str | None = None
    ) -> None:
        """Without a `log`, nothing is recorded. `upstreams` maps base-URL variables to their real values.

        With a `stop_log`, no model call is sent: the process notes the first one there, and ends.
        """
        self.log, self.upstreams, self.stop_log = log, upstreams, stop_log
        self.proxied: dict[str, str] = {}  # the variables that point at the proxy
        self.kill: Callable[[], None] = lambda: None  # ends the process
        self.exchanges: dict[str, Exchange] = {}
        # A protocol by which it reaches a model unobserved. It stays set, since a connection outlasts a sample.
        self.unrecorded = ""

    def environ(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Returns a process's variables with ours. Python and Node undo the proxy's as they start."""
        given = {name: value for name, value in environ.items() if name not in (SETTINGS, ORIGINALS)}
        if not self.log:
            return given
        settings = {
            "log": self.log.path,
            "headers": LOGGED_HEADERS,
            "base_urls": list(self.upstreams.values()),
            "own_urls": list(self.proxied.values()),
            "stop_log": self.stop_log,
        }
        ours = {**self.upstreams, **self.proxied, SETTINGS: json.dumps(settings)}
        if self.proxied:
            exempt = _exempt_loopback(given)
            urls = {url: self.upstreams[name] for name, url in self.proxied.items()}
            others = {name: (value, given.get(name)) for name, value in exempt.items()}
            ours |= {**exempt, ORIGINALS: json.dumps([urls, others])}
        return given | ours

    async def take(self, timeout: float = 0.0) -> list[Exchange]:
        """Returns the exchanges since the last call, in order. Waits up to `timeout` for unanswered ones."""
        deadline = time.monotonic() + timeout
        while True:
            self._update()
            if time.monotonic() >= deadline or not any(map(_awaits_reply, self.exchanges.values())):
                break
            await asyncio.sleep(_POLL_SECONDS)
        taken, self.exchanges = self.exchanges, {}
        return sorted(taken.values(), key=lambda exchange: exchange.started)

    def take_finished(self) -> list[Exchange]:
        """Like `take`, but leaves those that are still under way."""
        self._update()
        return [self.exchanges.pop(name) for name, each in list(self.exchanges.items()) if not each.is_open]

    def _update(self) -> None:
        apply_events(self.log.take() if self.log else (), self.exchanges)
        if notice := self.exchanges.pop(UNRECORDED, None):
            self.unrecorded = notice.endpoint.kind


def _awaits_reply(exchange: Exchange) -> bool:
    return exchange.is_open and not exchange.status and not exchange.on_event_loop


def _exempt_loopback(environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that keep requests to our proxy from going to the user's outbound one."""
    if not any(name.lower() in _OUTBOUND_PROXIES for name in environ):
        return {}
    exempt = environ.get("no_proxy") or environ.get("NO_PROXY")
    exempt = exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1"]))
    return {"no_proxy": exempt, "NO_PROXY": exempt}
