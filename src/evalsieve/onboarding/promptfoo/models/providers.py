"""Converts one promptfoo provider to one entry of `models`."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evalsieve.onboarding.names import slug, unused
from evalsieve.onboarding.promptfoo.adapters import Adapters
from evalsieve.onboarding.promptfoo.config_files import (
    FROM_ENVIRONMENT,
    SECRET,
    expect,
    is_file,
    refuse_secrets,
)
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.params import RESPONSES, Settings, without
from evalsieve.onboarding.promptfoo.models.vendors import ALIASES, VENDORS
from evalsieve.project.formats import nunjucks
from evalsieve.project.renderer import is_template, strings
from evalsieve.project.validation import convert
from evalsieve.providers.config import Model
from evalsieve.providers.provider import OpenAI
from evalsieve.schema import as_dict

_KINDS = ("chat", "converse", "messages", "responses", "completion", "embedding", "embeddings")
_NOT_A_MODEL = {"ws", "wss", "webhook", "http", "https", "golang", "ruby", "package", "file"}
_NOT_CHAT = re.compile(
    r"(image|video|audio|realtime|live|assistant|moderation|transcription|speech|tts|voice|agents?|codex"
    r"|agents-api|codex-[\w-]+|claude-(agent-sdk|code)|chatkit|foundry-agent|kb)(:|$)"
)
# The models for which a bare `openai:MODEL` means Responses: GPT-5.6 and later, and those that have no other API.
_RESPONSES_BY_DEFAULT = re.compile(
    r"gpt-(5\.([6-9]|\d\d)|[6-9]|daybreak)|(gpt-5|o\d|codex).*-(pro|codex|deep-research)\b|codex-mini"
)
_CONNECTION = {"apiKey", "apiKeyEnvar", "apiKeyRequired", "apiBaseUrl", "apiHost", "apiVersion", "baseUrl"}
_CONNECTION |= {"workspaceUrl", "region", "projectId", "deploymentName"}
_NO_EFFECT = {"showThinking", "maxRetries", "stream", "anthropic_version", "basePath", "isPayPerToken"}
_NO_EFFECT |= {"cost", "inputCost", "outputCost", "usage_tier", "timeout", "timeoutMs"}
# All else that promptfoo reads for `openai:chat`. It ignores any other setting.
_ALSO_READ = {"audio", "modalities", "functionToolCallbacks", "mcp", "reasoning", "tool_resources", "headers"}
_ALSO_READ |= {"prompt_cache_options", "prompt_cache_retention", "safety_identifier", "useDefaultApiKey"}
_ALSO_READ |= {"organization"}
_OTHER_API = (
    "promptfoo calls this vendor's own API, and evalsieve its OpenAI-compatible one. Defaults may differ."
)
OR_PROVIDER = "; or pass --provider"  # ends the advice on a provider that has no client here


def provider_mapping(written: Any, place: Place) -> dict[str, Any]:
    """Returns a provider as a mapping with an `id`, from any of the three ways to write one."""
    provider = {"id": written} if isinstance(written, str) else expect(written, dict, place)
    if "id" not in provider and len(provider) == 1:
        ((name, options),) = provider.items()
        provider = expect(options, dict, place) | {"id": name}
    if not expect(provider.get("id"), str, place / "id"):
        raise Unconvertible("this provider has no `id`. Add one.")
    return provider


class Models:
    def __init__(self, env: Settings, environ: Mapping[str, str], adapters: Adapters) -> None:
        """`env` is the config's own. Of `environ`, only the values that name a model or its address are read."""
        self.entries: dict[str, Settings] = {}
        self._env, self._environ, self.sources, self.adapters = env, environ, adapters.sources, adapters

    def name(self, entry: Settings, label: str = "") -> str:
        """Adds a model unless an equal one exists, and returns its name."""
        for name, other in self.entries.items():
            if other == entry and name.startswith(slug(label)):
                return name
        name = unused(slug(label) or slug(entry["model"].rpartition("/")[2]) or "model", self.entries)
        self.entries[name] = entry
        return name

    def entry(self, provider: Settings, place: Place, overrides: Settings, embeds: bool = False) -> Settings:
        prefix, kind, model = _parse(self._with_environment(provider["id"], place))
        if kind.startswith("embedding") != embeds:
            raise Unconvertible(
                f"{provider['id']} is {'not ' * embeds}an embedding model. Name another here."
            )
        settings = expect(provider.get("config"), dict, place / "config") | overrides
        env = self._env | expect(provider.get("env"), dict, place / "env")
        url = self._url(prefix, settings, env, place)
        entry = {"provider": VENDORS[prefix].provider, "model": model, "base_url": url}
        entry |= _address(prefix, kind, url, settings, env)
        entry["api_key_env"] = _key_variable(prefix, url, settings, env, place)
        entry["params"] = not embeds and self._params(prefix, kind, model, settings, place)
        entry = {key: value for key, value in entry.items() if value}
        convert(entry, Model, "as an evalsieve model")
        for key in sorted(provider.keys() - {"id", "label", "config", "env", "prompts", "transform"}):
            (place / key).note(f"`{key}` was left out.")
        if prefix == "vertex" and "project" not in entry:
            place.note("it names no `projectId`, so export GOOGLE_CLOUD_PROJECT.")
        if prefix in ("cohere", "ollama"):
            place.note(_OTHER_API)
        return entry

    def _url(self, prefix: str, settings: Settings, env: Settings, place: Place) -> Any:
        vendor = VENDORS[prefix]
        url = settings.get("apiBaseUrl") or next(filter(None, map(env.get, vendor.urls)), None)
        if host := settings.get("apiHost"):
            has_version = vendor.provider in ("openai", "anthropic", "openrouter")
            url = f"https://{str(host).removeprefix('https://')}{'/v1' * has_version}"
        if prefix == "databricks":
            url = settings.get("workspaceUrl") or url
        if prefix == "helicone":
            url = settings.get("baseUrl") and f"{settings['baseUrl']}/ai"
        for name in filter(self._environ.get, () if url else vendor.urls):
            place.note(f"{name} is set here, but evalsieve does not read it. Set `base_url`.")
        url = checked_url(self._with_environment(str(url), place)) if url else vendor.url
        if prefix == "azure" and not url:
            place.note("it names no `apiHost`, so export AZURE_OPENAI_ENDPOINT.")
        elif vendor.path and not url:
            raise Unconvertible(f"it names no address. Set {vendor.urls[0]} in the config's `env`.")
        if prefix == "xai" and url == vendor.url and settings.get("region"):
            return f"https://{settings['region']}.api.x.ai/v1"
        return str(url).rstrip("/").removesuffix(vendor.path) + vendor.path if vendor.path else url

    def _with_environment(self, text: str, place: Place) -> str:
        """Fills in `env` in a model's name or address, but never from a variable that holds a key."""
        if not is_template(text) or nunjucks.variables_of(text) != {"env"}:
            return text
        known = {k: v for k, v in {**self._environ, **self._env}.items() if not SECRET.search(k)}
        for name in FROM_ENVIRONMENT.findall(text):
            if not known.get(name):
                raise Unconvertible(f"its model or address is in {name}. Export that, and import again.")
        place.note(f"{text} was filled in now, and no longer follows the environment.")
        return str(nunjucks.render(text, {"env": known}))

    def _params(self, prefix: str, kind: str, model: str, settings: Settings, place: Place) -> Any:
        if prefix == "bedrock" and kind != "converse":
            place.note("promptfoo calls InvokeModel, and evalsieve Converse. Defaults may differ.")
        settings = {k: v for k, v in without(settings, *_CONNECTION, *_NO_EFFECT).items() if v is not None}
        unsent = ["headers"] if settings.pop("headers", None) else []
        fields, left = (RESPONSES if kind == "responses" else VENDORS[prefix].dialect).fields(model, settings)
        written = fields.get("response_format") if kind == "responses" else None
        if strict := _made_strict(as_dict(self.sources.load(written, place)[0])):
            fields = without(fields, "response_format") | {"text": {"format": strict}}
            if is_file(written):
                place.loss(
                    f"{written} was copied, so edits to it reach no eval. Give it `json_schema`, with `strict`."
                )
        refuse_secrets(loaded := self.sources.load_nested(fields, place))
        if any(map(is_template, strings(loaded))):
            raise Unconvertible("its settings hold a template, but `params` are sent as written. Fill it in.")
        for name in unsent + left:
            if (prefix, kind) == ("openai", "chat") and name not in _ALSO_READ:
                (place / "config" / name).note(f"`{name}` was left out. promptfoo ignores it too.")
            else:
                (place / "config" / name).loss(
                    f"the setting `{name}` has no known equivalent, and the model runs without it. If the "
                    "endpoint takes it in the request's body, add it to the model's `params`."
                )
        return self.sources.to_file_keys(fields, place)


def _parse(identifier: str) -> tuple[str, str, str]:
    """Splits a provider's id into the vendor, the kind of API, which may be empty, and the model."""
    prefix, _, rest = identifier.partition(":")
    prefix, first = ALIASES.get(prefix, prefix), rest.partition(":")[0]
    if prefix in _NOT_A_MODEL:  # the rest is not shown, since a URL may hold a key
        raise Unconvertible(
            f"this `{prefix}` provider cannot be called here. Write a suite with a code target."
        )
    kind, _, model = rest.partition(":") if first in _KINDS else ("", "", rest)
    if prefix == "voyage" or (prefix == "google" and kind.startswith("embedding")):
        return "google:embedding" if prefix == "google" else prefix, "embedding", model
    if (
        prefix not in VENDORS
        or _NOT_CHAT.match(rest)
        or (prefix == "huggingface" and kind != "chat")
        or (kind == "completion" and prefix not in ("ollama", "anthropic"))
        or (prefix in ("google", "vertex") and not re.match(r"gem(ini|ma)", model))
        or (prefix in ("google", "vertex", "bedrock") and ("embed" in rest or kind == "responses"))
    ):
        raise Unconvertible(
            f"evalsieve has no client for this `{f'{prefix}:{first}' if prefix in VENDORS else prefix}` provider. "
            f"If it speaks OpenAI's API, write it as `openai:chat:MODEL` with `apiBaseUrl`{OR_PROVIDER}."
        )
    if not model or is_template(model):
        raise Unconvertible(f"{identifier} does not name a model. Write the name in the `id`.")
    if not kind and model.startswith("text-embedding"):
        kind = "embedding"
    elif not kind and prefix == "openai":
        kind = "responses" if _RESPONSES_BY_DEFAULT.match(model) else "chat"
    return prefix, kind, model


def _address(prefix: str, kind: str, url: str | None, settings: Settings, env: Settings) -> Settings:
    """Returns the API, its version and the region, with promptfoo's defaults."""
    if prefix == "bedrock":
        return {"region": settings.get("region") or env.get("AWS_BEDROCK_REGION") or "us-east-1"}
    if prefix == "vertex":
        region = settings.get("region") or env.get("VERTEX_REGION") or "us-central1"
        return {"region": region, "project": settings.get("projectId") or env.get("VERTEX_PROJECT_ID")}
    if kind == "responses" or (
        (prefix, kind) == ("openai", "chat") and (not url or OpenAI().is_own_host(url))
    ):
        return {"api": kind}  # on OpenAI's host, evalsieve's default is Responses
    return (
        {"api_version": str(settings.get("apiVersion") or "2024-12-01-preview")} if prefix == "azure" else {}
    )


def _key_variable(prefix: str, url: str | None, settings: Settings, env: Settings, place: Place) -> Any:
    """Returns the model's `api_key_env`, or None if the default applies or it needs no key."""
    vendor, inline, host = VENDORS[prefix], str(settings.get("apiKey") or ""), urlsplit(url or "").hostname
    needs_none = (
        host in ("localhost", "127.0.0.1", "0.0.0.0", "::1") or settings.get("apiKeyRequired") is False
    )
    name = settings.get("apiKeyEnvar") or (None if needs_none else vendor.key)
    if named := FROM_ENVIRONMENT.fullmatch(inline):
        name = named[1]
    elif inline or env.get(str(name)):
        if inline and not settings.get("apiKeyEnvar") and (url != vendor.url or not name):
            # The vendor's variable may hold another key, which this host must not get.
            name = "KEY_FOR_" + re.sub(r"\W", "_", host or "").upper()
        place.note(f"the key written in the config was not copied. Export it as {name}.")
    return None if not url and name == vendor.key else name


def _made_strict(form: Settings) -> Settings | None:
    """Returns the strict format that promptfoo sends to Responses, or None if it sends `form` unchanged."""
    inner = form.get("json_schema") or form
    if form.get("type") != "json_schema" or (inner is not form and inner.get("strict") and "name" in inner):
        return None
    name, schema = inner.get("name") or "response_schema", form.get("schema") or inner.get("schema")
    return {"type": "json_schema", "name": name, "schema": schema, "strict": True}


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise Unconvertible("its address is not a valid URL. Correct it.") from None
    if is_template(url):
        raise Unconvertible("its address is a template, but `base_url` is used as written. Fill it in.")
    if "@" in parts.netloc or any(SECRET.search(name) for name, _ in parse_qsl(parts.query)):
        raise Unconvertible("its address holds a key, which an import never copies. Use `apiKeyEnvar`.")
    return url
