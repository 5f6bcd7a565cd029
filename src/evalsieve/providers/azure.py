"""Azure OpenAI, through the v1 API or through deployments with an `api-version`."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote

from evalsieve.errors import InputError
from evalsieve.providers.config import Model
from evalsieve.providers.credentials import Credentials, Grant
from evalsieve.providers.endpoint import Connection
from evalsieve.providers.formats.responses import Responses
from evalsieve.providers.provider import Provider, Unlisted, first_set

if TYPE_CHECKING:
    from azure.identity import DefaultAzureCredential

_ENDPOINT = "AZURE_OPENAI_ENDPOINT"
_TOKEN = "AZURE_OPENAI_AD_TOKEN"
_SCOPE = "https://cognitiveservices.azure.com/.default"
_API_PATH = re.compile(r"(?<!/)(/openai(?P<rest>/v1|/deployments/[^/]+)?)?\Z")


class EntraCredentials(Credentials):
    cloud, extra, package = "Azure", "azure", "azure"
    advice = "Run `az login`, or in CI the `azure/login` action."
    action = "azure/login"

    @cached_property
    def _chain(self) -> "DefaultAzureCredential":
        from azure.identity import DefaultAzureCredential

        return DefaultAzureCredential()

    def _fetch(self) -> Grant:
        token = self._chain.get_token(_SCOPE).token
        return Grant({"Authorization": f"Bearer {token}"}, {_TOKEN: token})


class Azure(Provider):
    """`model` is a deployment's name. `base_url` is always the user's own resource, so it gets the usual key."""

    title = "Azure OpenAI"
    default_url = ""
    default_key_variable = "AZURE_OPENAI_API_KEY"
    key_header = "api-key"
    catalogue = Unlisted  # its list has the models on offer, and not the deployments
    may_be_self_hosted = False

    def connection(self, model: Model, environ: Mapping[str, str]) -> Connection:
        connection = super().connection(model, environ)
        if connection.key_variable == _TOKEN:
            return connection._replace(key_header=model.api_key_header)
        return connection

    def key_variable(self, model: Model, environ: Mapping[str, str]) -> str:
        return model.api_key_env or first_set(environ, _TOKEN) or self.default_key_variable

    def credentials(self, model: Model, environ: Mapping[str, str]) -> Credentials | None:
        if model.api_key_env or first_set(environ, _TOKEN, self.default_key_variable):
            return None
        return EntraCredentials(environ, f" Or set {self.default_key_variable}.")

    def api_url(self, model: Model, environ: Mapping[str, str]) -> str:
        written = model.base_url or environ.get(_ENDPOINT, "").strip()
        if not written.startswith(("http://", "https://")):
            raise InputError(
                f"The Azure deployment `{model.model}` has no address. "
                f"Add `base_url: https://RESOURCE.openai.azure.com` to the model, or set {_ENDPOINT}."
            )
        url, _, query = written.partition("?")
        if model.api_version:
            others = [pair for pair in query.split("&") if pair and not pair.startswith("api-version=")]
            query = "&".join([*others, f"api-version={quote(model.api_version)}"])
        url = self.normalize_url(url)
        found = _API_PATH.search(url)
        rest = (found and found["rest"]) or ""
        if not re.search(r"api-version=\d", query):  # the v1 API takes none, or `preview`
            rest = "/v1"
        elif self.wire_format(model).path == Responses.path:
            rest = rest if rest == "/v1" else ""  # its deployment is named only in the body
        elif rest != "/v1":
            rest = rest or f"/deployments/{quote(model.model, safe='')}"
        resource = url[: found.start()] if found else url
        return f"{resource}/openai{rest}" + (f"?{query}" if query else "")
