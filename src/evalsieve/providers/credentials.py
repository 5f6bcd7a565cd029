"""Short-lived credentials from a cloud vendor's library, for a model that has no API key."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from evalsieve.errors import InputError, Outage
from evalsieve.redaction import Redactor

_RECHECK_SECONDS = 60.0  # each library renews its credentials several minutes before they expire
_NETWORK_ERRORS = {"TransportError", "ConnectionError", "HTTPClientError", "ServiceRequestError"}


class Grant(NamedTuple):
    headers: Mapping[str, str]  # for every request
    secrets: Mapping[str, str]  # by the name that redaction shows


class Credentials(ABC):
    """The library reads files, runs programs and makes requests, so it is only ever called in a thread."""

    cloud: ClassVar[str]
    extra: ClassVar[str]  # the one that installs the library
    package: ClassVar[str]  # the library's logger has this name
    advice: ClassVar[str]  # how to sign in
    action: ClassVar[str]  # the vendor's GitHub action for that

    def __init__(self, environ: Mapping[str, str], alternative: str) -> None:
        """`alternative` tells how to use an API key instead."""
        self._environ, self.alternative = environ, alternative
        self._grant, self._checked = Grant({}, {}), -_RECHECK_SECONDS
        self._lock = asyncio.Lock()

    async def refresh(self, redact: Redactor) -> None:
        """Raises `InputError` if the library or the credentials are missing, and `Outage` if sign-in is down."""
        if self._is_fresh():
            return
        async with self._lock:
            if not self._is_fresh():
                self._grant, self._checked = await self._fetch_in_thread(redact), time.time()
                redact.learn(self._grant.secrets, self._grant.secrets)

    def headers(self, method: str, url: str, body: bytes | None) -> Mapping[str, str]:
        """Returns the headers that authenticate one request. Call `refresh` first."""
        return self._grant.headers

    @abstractmethod
    def _fetch(self) -> Grant:
        """Returns the library's current credentials. It may block, and raise any of the library's errors."""

    def _is_fresh(self) -> bool:
        return time.time() - self._checked < _RECHECK_SECONDS

    async def _fetch_in_thread(self, redact: Redactor) -> Grant:
        logging.getLogger(self.package).addHandler(logging.NullHandler())  # or it prints unredacted errors
        try:
            return await asyncio.to_thread(self._fetch)
        except ImportError:
            raise InputError(
                f"Signing in to {self.cloud} needs a library that is not installed. "
                f"Run `pip install 'evalsieve[{self.extra}]'`, or give the GitHub action "
                f"`extras: {self.extra}`.{self.alternative}"
            ) from None
        except InputError:
            raise
        except Exception as error:
            said = " ".join(redact.error(str(error)).split())[:400].rstrip(".")
            message = f"Could not sign in to {self.cloud}: {said}."
            if any(kind.__name__ in _NETWORK_ERRORS for kind in type(error).__mro__):
                raise Outage(message) from None
            raise InputError(f"{message} {self.advice}{self.alternative}") from None
