"""Opens the right forge for an address."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from evalsieve.errors import InputError
from evalsieve.forges.address import TOKEN_VARIABLES, Address, token_variable
from evalsieve.forges.api import Refused
from evalsieve.forges.forge import Forge
from evalsieve.forges.gitea import Gitea
from evalsieve.forges.github import GitHub
from evalsieve.forges.gitlab import GitLab
from evalsieve.providers.http import Http

_FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitea": Gitea, "gitlab": GitLab}


@asynccontextmanager
async def connect(address: Address, environ: Mapping[str, str]) -> AsyncIterator[Forge]:
    """Yields a client for the forge. A missing token raises `Refused(403)`, like one without permission."""
    if not (variable := token_variable(address.forge, environ)):
        raise Refused(403, f"{TOKEN_VARIABLES[address.forge][0]} is not set.")
    if not environ[variable].strip().isprintable():
        raise InputError(f"{variable} holds a line break or another stray character. Copy the token again.")
    http = Http(environ)
    try:
        yield _FORGES[address.forge](address, http, environ, variable)
    finally:
        await http.close()
