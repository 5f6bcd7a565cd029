"""Gemini models, on Google's Gemini API or on Vertex AI."""

import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from evalsieve.errors import CaseError, InputError, Unusable
from evalsieve.providers.catalogue import Catalogue
from evalsieve.providers.config import Model
from evalsieve.providers.credentials import Credentials, Grant
from evalsieve.providers.formats.base import WireFormat
from evalsieve.providers.formats.gemini import Gemini
from evalsieve.providers.provider import Provider, Sdk, first_set

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_VERTEX_URL = re.compile(r"aiplatform\.|/projects/")
_VERSION = re.compile(r"[^/]/v\d\w*(/|$)")
_PROJECT = "GOOGLE_CLOUD_PROJECT"


class GoogleCredentials(Credentials):
    cloud, extra, package = "Google Cloud", "vertex", "google"
    advice = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
    action = "google-github-actions/auth"

    @cached_property
    def _found(self) -> Any:
        import google.auth

        with warnings.catch_warnings(action="ignore"):  # advice on quota projects and on untrusted files
            if file := self._environ.get("GOOGLE_APPLICATION_CREDENTIALS"):  # perhaps only in an env file
                return google.auth.load_credentials_from_file(file, _SCOPES)[0]
            return google.auth.default(_SCOPES)[0]

    def _fetch(self) -> Grant:
        from google.auth.transport.requests import Request

        if not self._found.valid:
            self._found.refresh(Request())
        headers = {"Authorization": f"Bearer {self._found.token}"}
        if self._found.quota_project_id:
            headers["x-goog-user-project"] = self._found.quota_project_id
        return Grant(headers, {"GOOGLE_ACCESS_TOKEN": self._found.token})


class GeminiCatalogue(Catalogue):
    async def is_listed(self) -> bool | None:
        if _is_vertex(self._model):
            return None
        try:
            return await self._endpoint.get(_resource(self._model), lambda body: bool(body["name"]))
        except (Unusable, CaseError):
            return None if self._model.base_url else False


class Google(Provider):
    """A model with a `project` or a `region` is on Vertex AI."""

    title = "Gemini"
    default_url = "https://generativelanguage.googleapis.com"
    default_key_variable = "GEMINI_API_KEY"
    key_header = "x-goog-api-key"
    embeddings = None
    catalogue = GeminiCatalogue
    sdk = Sdk((), missing_key_error="No API key was provided")
    price_list = "google"
    may_be_self_hosted = False

    def wire_format(self, model: Model) -> WireFormat:
        return Gemini()

    def key_variable(self, model: Model, environ: Mapping[str, str]) -> str | None:
        if model.api_key_env or _is_vertex(model):
            return model.api_key_env
        usual = super().key_variable(model, environ)
        return usual and (first_set(environ, "GOOGLE_API_KEY") or usual)  # in the SDK's order

    def credentials(self, model: Model, environ: Mapping[str, str]) -> Credentials | None:
        if model.api_key_env or not _is_vertex(model):
            return None
        return GoogleCredentials(environ, " Or name an API key's variable in `api_key_env`.")

    def api_url(self, model: Model, environ: Mapping[str, str]) -> str:
        vertex = _is_vertex(model)
        region = model.region or environ.get("GOOGLE_CLOUD_LOCATION") or "global"
        written = model.base_url or (_vertex_host(region) if vertex else self.default_url)
        url, mark, query = written.partition("?")
        url = re.sub(r"(/publishers/google)?(/models(/[^/]+:\w+)?)?$", "", url.rstrip("/"))
        if not _VERSION.search(url):
            url += f"/{model.api_version or _default_version(model)}"
        if vertex and "/projects/" not in url:
            project = model.project or (None if model.api_key_env else environ.get(_PROJECT))
            if not project and not model.api_key_env:  # a key belongs to a project
                raise InputError(
                    f"{model.model} on Vertex AI needs a project. Add `project:`, or set {_PROJECT}."
                )
            url += f"/projects/{project}/locations/{region}" if project else ""
        return url + mark + query

    def request_path(self, model: Model, api_path: str) -> str:
        return _resource(model) + api_path


def _is_vertex(model: Model) -> bool:
    return bool(model.project or model.region or _VERTEX_URL.search(model.base_url or ""))


def _vertex_host(region: str) -> str:
    if region in ("us", "eu"):
        return f"https://aiplatform.{region}.rep.googleapis.com"
    if region == "global":
        return "https://aiplatform.googleapis.com"
    return f"https://{region}-aiplatform.googleapis.com"


def _default_version(model: Model) -> str:
    """Returns the SDK's default. The `-latest` aliases are only in the beta."""
    if _is_vertex(model):
        return "v1beta1"
    return "v1beta" if model.model.endswith("-latest") else "v1"


def _resource(model: Model) -> str:
    """Returns the model's path below the API's URL. A tuned model is `tunedModels/NAME` or `endpoints/ID`."""
    name = re.sub(r"^projects/[^/]+/locations/[^/]+/", "", model.model).removeprefix("models/")
    if name.startswith(("tunedModels/", "endpoints/", "publishers/")):
        return f"/{name}"
    if not _is_vertex(model):
        return f"/models/{name}"
    publisher, _, name = name.rpartition("/")
    return f"/publishers/{publisher or 'google'}/models/{name}"
