"""Code that calls no model, but asks a running server. Its answers are that server's, whichever side runs it."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from urllib.parse import urlsplit

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.inert import is_inert
from evalsieve.project.project import Suite
from evalsieve.schema import as_list
from evalsieve.targets.code.digests import SERVER
from evalsieve.targets.code.scripts.evalsieve_calls.endpoints import is_for_a_database, recognise

_THIS_MACHINE = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|::1?")
_FIRST_EPHEMERAL_PORT = 32768
_FETCHES = re.compile(r"\b(?:curl|wget)\b(?:\\\n|.)*?(https?://[\w.-]+(?::\d+)?(?:/[\w./-]*)?)")


def address(url: str) -> str:
    """Returns the host and port, with one spelling for this machine."""
    parts = urlsplit(url)
    host = "localhost" if _THIS_MACHINE.fullmatch(parts.hostname or "") else parts.hostname
    return f"{parts.scheme}://{host}" + (f":{parts.port}" if parts.port not in (None, 80, 443) else "")


def own_servers(requests: Iterable[str], text: str) -> set[str]:
    """Returns the addresses that may be the application's. `text` is the code's source, with its variables.

    A remote host that it does not name is a library's. A high port that it does not name is one that it opened itself.
    """
    found = set()
    for method, _, url in (request.partition(" ") for request in requests):
        parts = urlsplit(origin := address(url))
        if parts.hostname == "localhost":
            is_own = (parts.port or 0) < _FIRST_EPHEMERAL_PORT or str(parts.port) in text
        else:
            is_own = method == "POST" and str(parts.hostname) in text
        found.update([origin] * is_own)
    return found


def requests_in_script(text: str) -> list[str]:
    """Returns those of curl and wget, which no hook sees. A script that also calls a model has none."""
    urls = [url for url in _FETCHES.findall(text) if not is_for_a_database(url)]
    return [] if any(recognise("POST", url, b"") for url in urls) else [f"POST {url}" for url in urls]


class SharedServers:
    """Refuses to compare two sides that ask one server, if the change may be to that server's code."""

    def __init__(self, head: Suite, changed: Collection[str], used: Callable[[], set[str]]) -> None:
        """`used` returns the files that the suite is known to use itself."""
        self._head, self._changed, self._used = head, changed, used
        self._first_asker: dict[str, object] = {}

    def problem(self, side: object, reads: Collection[str]) -> str | None:
        """Returns the error for a side whose answers have these dependencies, if there is one."""
        config = self._head.config
        for server in (name.removeprefix(SERVER) for name in reads if name.startswith(SERVER)):
            is_shared = self._first_asker.setdefault(server, side) is not side or not config.base_env
            if is_shared and self._edited and server not in declared(self._head):
                return (
                    f"{self._head.where}: its answers come from {server}, which base and head would both ask, so a "
                    f"change to {self._edited} would pass untested. Start base's revision at another address, and "
                    "give base the variable from which the code reads it, like "
                    "`base_env: {APP_URL: http://localhost:3001}`. Or call the application's code, and not its "
                    f"server. If the server does not depend on the repository, add `shared: [{server}]`."
                )
        return None

    @cached_property
    def _edited(self) -> str | None:
        paths = {path for path in self._changed if is_manifest(path) or not is_inert(path)}
        return min(paths - self._used().difference(self._head.used_files), default=None)


def declared(suite: Suite) -> set[str]:
    """Returns the servers in the suite's `shared`."""
    return {address(each) for each in as_list(suite.config.shared) if "://" in each}
