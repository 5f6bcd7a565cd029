"""Code that asks a running server. What that server answers is the same, whichever side runs the code."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from string import Template
from urllib.parse import urlsplit

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.inert import is_inert
from evalsieve.project.project import Suite
from evalsieve.schema import as_list
from evalsieve.secret_values import is_secret_name
from evalsieve.targets.code.digests import SERVER
from evalsieve.targets.code.scripts.evalsieve_calls.endpoints import is_for_a_database, recognise

_THIS_MACHINE = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|::1?")
_FIRST_EPHEMERAL_PORT = 32768
_FETCHES = re.compile(
    r"\b(?:curl|wget)\b(?:\\\n|.)*?((?:https?://[\w.-]+|localhost|127\.0\.0\.1)(?::\d+)?(?:/[\w./-]*)?)"
)
_URL = re.compile(r"""(?:https?|wss?|grpcs?|postgres(?:ql)?|mysql|mongodb)(?:\+\w+)?://[^\s"'`,;)]+""")
_COMMENT = re.compile(r"\s*(#|//|/?\*)")
_NOT_THE_APPLICATIONS = re.compile(  # in the line or the variable that holds a URL
    r"/v1/?(?![\w/])|:11434|openai|anthropic|ollama|llm|model|proxy|origin|cors"
    r"|otel|otlp|traces|tracing|langfuse|langsmith|langchain|phoenix|sentry|posthog",
    re.IGNORECASE,
)


def address(url: str) -> str:
    """Returns the scheme, host and port, with one spelling for this machine. It is empty if the URL is not valid."""
    try:
        urlsplit(url)  # as others will, with its login
        parts = urlsplit(re.sub(r"(?<=://).*@", "", url.partition("?")[0]))
        port = f":{parts.port}" if parts.port not in (None, 80, 443) else ""
    except ValueError:
        return ""
    host = "localhost" if _THIS_MACHINE.fullmatch(parts.hostname or "") else parts.hostname
    return f"{parts.scheme}://{host}{port}" if host else ""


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
            is_own = method == "POST" and bool(origin) and str(parts.hostname) in text
        found.update([origin] * is_own)
    return found


def named_servers(source: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Returns the addresses that some code names, apart from models' and telemetry's, each as `shared` would list it.

    In the source, only a port of this machine counts: any other host is a third party's, or production.
    """
    lines = (line for line in source.splitlines() if "://" in line and not _COMMENT.match(line))
    places = [("", line) for line in lines]
    places += [(name, value) for name, value in sorted(variables.items()) if not is_secret_name(name)]
    found, others = {}, set()
    for name, text in places:
        for url in filter(address, _URL.findall(text)):
            if _NOT_THE_APPLICATIONS.search(f"{name} {text}") or recognise("POST", url, b""):
                others.add(address(url))
            elif name or is_local(address(url)):
                found[address(url)] = f"${name}" if name else address(url)
    return {server: label for server, label in found.items() if server not in others}


def is_local(server: str) -> bool:
    return "://localhost:" in server


def requests_in_script(text: str, variables: Mapping[str, str]) -> list[str]:
    """Returns those of curl and wget, which no hook sees. A script that also calls a model has none."""
    found = _FETCHES.findall(Template(text).safe_substitute(variables))
    urls = [url if "://" in url else f"http://{url}" for url in found]
    urls = [url for url in urls if not is_for_a_database(url)]
    return [] if any(recognise("POST", url, b"") for url in urls) else [f"POST {url}" for url in urls]


def is_server(entry: str) -> bool:
    """Whether an entry of `shared` is a server's, and not a glob."""
    return "://" in entry or entry.startswith("$")


def declared(suite: Suite, variables: Mapping[str, str]) -> set[str]:
    """Returns the addresses in the suite's `shared`, which gives each as a URL or as `$NAME`."""
    entries = (Template(each).safe_substitute(variables) for each in as_list(suite.config.shared))
    return {address(url) for entry in entries for url in _URL.findall(entry)}


class SharedServers:
    """Refuses to compare two sides that ask one server, if the change may be to that server's code."""

    def __init__(self, head: Suite, changed: Collection[str], used: Callable[[], set[str]]) -> None:
        """`used` returns the files that the suite is known to use itself."""
        self._head, self._changed, self._used = head, changed, used
        self._first_asker: dict[str, object] = {}

    def problem(self, side: object, reads: Collection[str], variables: Mapping[str, str]) -> str | None:
        """Returns the error for a side whose answers have these dependencies, if there is one."""
        config = self._head.config
        for server in (name.removeprefix(SERVER) for name in reads if name.startswith(SERVER)):
            is_shared = self._first_asker.setdefault(server, side) is not side or not config.base_env
            if is_shared and self._edited and server not in declared(self._head, variables):
                return (
                    f"{self._head.where}: its answers depend on {server}, which base and head would both ask, so a "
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
