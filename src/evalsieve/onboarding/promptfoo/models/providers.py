"""Converts one promptfoo provider to one entry of `models`."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evalsieve.onboarding.promptfoo.adapters import Adapters
from evalsieve.onboarding.promptfoo.findings import Findings, Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.params import (
    ALSO_READ_FOR_CHAT,
    Settings,
    for_responses,
    request_fields,
)
from evalsieve.onboarding.promptfoo.models.vendors import ALIASES, VENDORS, Vendor
from evalsieve.onboarding.promptfoo.names import slug, unused
from evalsieve.onboarding.promptfoo.sources import Sources, expect, is_file
from evalsieve.project.formats import nunjucks
from evalsieve.project.renderer import is_template, strings
from evalsieve.project.validation import convert
from evalsieve.providers.config import Model
from evalsieve.providers.provider import OpenAI

_KINDS = ("chat", "converse", "messages", "responses", "completion", "embedding", "embeddings")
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
_NOT_A_MODEL = {"ws", "wss", "webhook", "http", "https", "golang", "ruby", "package", "file"}
SECRET = re.compile(r"(key|token|secret|password|authorization|credentials?|^sig|^code)$", re.IGNORECASE)
FROM_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")


class UnsupportedProvider(Unconvertible):
    """evalsieve has no client for a family of providers."""

    def __init__(self, family: str) -> None:
        self.family = family
        super().__init__(self.advice("--provider"))

    def advice(self, option: str | None) -> str:
        """Returns the message. `option` is the command's option that can replace this provider, if any."""
        alternative = f"; or pass {option}" if option else ""
        return (
            f"evalsieve has no client for this `{self.family}` provider. "
            f"If it speaks OpenAI's API, write it as `openai:chat:MODEL` with `apiBaseUrl`{alternative}."
        )


def spelled_out(written: Any, place: Place) -> dict[str, Any]:
    """With an `id`, from any of the three ways of writing a provider."""
    provider = {"id": written} if isinstance(written, str) else expect(written, dict, place)
    if "id" not in provider and len(provider) == 1:
        ((name, options),) = provider.items()
        provider = expect(options, dict, place) | {"id": name}
    if not expect(provider.get("id"), str, place / "id"):
        raise Unconvertible("this provider has no `id`. Add one.")
    return provider


class Models:
    def __init__(
        self,
        env: Settings,
        environ: Mapping[str, str],
        sources: Sources,
        findings: Findings,
        adapters: Adapters,
    ) -> None:
        """`env` is the config's own. Of `environ`, only the values that name a model or its address are read."""
        self.entries: dict[str, dict[str, Any]] = {}
        self._env, self._environ = env, environ
        self.sources, self.findings, self.adapters = sources, findings, adapters

    def name(self, entry: dict[str, Any], label: str = "") -> str:
        """Adds the entry, unless an equal one is there."""
        for name, other in self.entries.items():
            if other == entry and name.startswith(slug(label)):
                return name
        name = unused(slug(label) or slug(entry["model"].rpartition("/")[2]) or "model", self.entries)
        self.entries[name] = entry
        return name

    def entry(
        self, provider: dict[str, Any], place: Place, overrides: Settings | None = None, embeds: bool = False
    ) -> dict[str, Any]:
        prefix, kind, model = _parse(self._with_environment(provider["id"], place))
        vendor = VENDORS[prefix]
        if kind.startswith("embedding") != embeds:
            raise Unconvertible(
                f"{provider['id']} is {'not ' * embeds}an embedding model. Name another here."
            )
        settings = expect(provider.get("config"), dict, place / "config") | (overrides or {})
        env = self._env | expect(provider.get("env"), dict, place / "env")
        url = self._url(prefix, model, settings, env, place)
        entry = {"provider": vendor.provider, "model": model, "base_url": url}
        entry |= _address(prefix, kind, url, settings, env)
        entry |= self._key(prefix, url, settings, env, place)
        if not embeds:
            entry["params"] = self._params(prefix, kind, model, settings, place)
        entry = {key: value for key, value in entry.items() if value}
        convert(entry, Model, "as an evalsieve model")
        for key in sorted(provider.keys() - {"id", "label", "config", "env", "prompts", "transform"}):
            self.findings.note(place / key, f"`{key}` was left out.")
        if prefix == "vertex" and "project" not in entry:
            self.findings.note(place, "it names no `projectId`, so export GOOGLE_CLOUD_PROJECT.")
        if vendor.caveat:
            self.findings.note(place, vendor.caveat)
        return entry

    def _url(self, prefix: str, model: str, settings: Settings, env: Settings, place: Place) -> Any:
        vendor = VENDORS[prefix]
        host = settings.get("apiHost")
        url = host and f"https://{str(host).removeprefix('https://')}" + (
            "/v1" if vendor.provider in ("openai", "anthropic", "openrouter") else ""
        )
        url = (
            url or settings.get("apiBaseUrl") or next(filter(None, map(env.get, vendor.url_variables)), None)
        )
        if prefix == "databricks":
            url = settings.get("workspaceUrl") or url
        if prefix == "helicone":
            url = f"{settings['baseUrl']}/ai" if settings.get("baseUrl") else None
        for name in vendor.url_variables if not url else ():
            if self._environ.get(name):
                self.findings.note(
                    place, f"{name} is set here, but evalsieve does not read it. Set `base_url`."
                )
        url = checked_url(self._with_environment(str(url), place)) if url else vendor.url
        if prefix == "azure" and not url:
            self.findings.note(place, "it names no `apiHost`, so export AZURE_OPENAI_ENDPOINT.")
        elif vendor.path and not url:
            raise Unconvertible(f"it names no address. Set {vendor.url_variables[0]} in the config's `env`.")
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
        self.findings.note(place, f"{text} was filled in now, and no longer follows the environment.")
        return str(nunjucks.render(text, {"env": known}))

    def _key(self, prefix: str, url: str | None, settings: Settings, env: Settings, place: Place) -> Settings:
        vendor = VENDORS[prefix]
        inline = str(settings.get("apiKey") or "")
        name = settings.get("apiKeyEnvar") or _usual_key(vendor, url, settings)
        if named := FROM_ENVIRONMENT.fullmatch(inline):
            name = named[1]
        elif inline or env.get(str(name)):
            if inline and not settings.get("apiKeyEnvar") and (url != vendor.url or not name):
                # The vendor's variable may hold another key, which this host must not get.
                name = "KEY_FOR_" + re.sub(r"\W", "_", urlsplit(url or "").hostname or "").upper()
            self.findings.note(place, f"the key written in the config was not copied. Export it as {name}.")
        if not url and name == vendor.key:
            return {}
        return {"api_key_env": name}

    def _params(self, prefix: str, kind: str, model: str, settings: Settings, place: Place) -> Settings:
        settings = {
            k: v for k, v in settings.items() if k not in (*_CONNECTION, *_NO_EFFECT) and v is not None
        }
        if prefix == "bedrock" and kind != "converse":
            self.findings.note(
                place, "promptfoo calls InvokeModel, and evalsieve Converse. Defaults may differ."
            )
        unsent = [name for name in ("headers",) if settings.pop(name, None)]
        if kind == "responses":
            shape = settings.get("response_format")
            fields, left = for_responses(model, settings, self.sources.load(shape, place)[0])
            if is_file(shape) and "text" in fields:
                self.findings.gap(
                    place,
                    f"{shape} was copied, so edits to it reach no eval. Give it `json_schema`, with `strict`.",
                )
        else:
            fields, left = request_fields(prefix, VENDORS[prefix].dialect, model, settings)
        refuse_secrets(self.sources.inline(fields, place))
        if any(map(is_template, strings(self.sources.inline(fields, place)))):
            raise Unconvertible("its settings hold a template, but `params` are sent as written. Fill it in.")
        for name in unsent + left:
            if (prefix, kind) == ("openai", "chat") and name not in ALSO_READ_FOR_CHAT:
                self.findings.note(
                    place / "config" / name, f"`{name}` was left out. promptfoo ignores it too."
                )
                continue
            self.findings.gap(
                place / "config" / name,
                f"the setting `{name}` has no known equivalent, and the model runs without it. If the endpoint "
                "takes it in the request's body, add it to the model's `params`.",
            )
        return dict(self.sources.linked(fields, place))


def _parse(identifier: str) -> tuple[str, str, str]:
    """The vendor, the kind of API if it is named, and the model."""
    prefix, _, rest = identifier.partition(":")
    prefix = ALIASES.get(prefix, prefix)
    if prefix in _NOT_A_MODEL:  # the rest is not shown, since a URL may hold a key
        raise Unconvertible(
            f"this `{prefix}` provider cannot be called here. Write a suite with a code target."
        )
    kind, _, model = rest.partition(":") if rest.partition(":")[0] in _KINDS else ("", "", rest)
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
        raise UnsupportedProvider(f"{prefix}:{rest.partition(':')[0]}" if prefix in VENDORS else prefix)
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
    if kind == "responses":
        return {"api": "responses"}
    if prefix == "openai" and kind == "chat" and (not url or OpenAI().is_own_host(url)):
        return {"api": "chat"}  # there, evalsieve's default is Responses
    if prefix == "azure":
        return {"api_version": str(settings.get("apiVersion") or "2024-12-01-preview")}
    return {}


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


def _usual_key(vendor: Vendor, url: str | None, settings: Settings) -> str | None:
    is_local = urlsplit(url or "").hostname in ("localhost", "127.0.0.1", "0.0.0.0", "::1")
    return None if is_local or settings.get("apiKeyRequired") is False else vendor.key


def refuse_secrets(value: Any) -> None:
    """A reference to the environment holds none."""
    for name, item in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        is_plain = isinstance(item, str) and not FROM_ENVIRONMENT.search(item)
        if is_plain and name != "prompt_cache_key" and SECRET.search(str(name)):
            raise Unconvertible("its settings seem to hold a key, which an import never copies. Remove it.")
        refuse_secrets(item)
