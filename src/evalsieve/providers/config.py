"""An entry of the config's `models`."""

import re
from typing import Any, Literal

from evalsieve.schema import Amount, Count, Positive, Strict, Text

_ONLY_FOR = {  # the providers that take each key
    "route": ("openrouter",),
    "api": ("openai", "azure", "openrouter"),
    "api_version": ("azure", "gemini"),
    "region": ("bedrock", "gemini"),
    "project": ("gemini",),
}


class Price(Strict, frozen=True):
    """USD per million tokens. Cached input costs the same as other input unless it is set."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None


class Model(Strict, frozen=True):
    """A model and where it is served. `params` are sent under the names that its API has for them."""

    provider: Literal["openrouter", "openai", "anthropic", "azure", "gemini", "bedrock"]
    model: Text
    base_url: Text | None = None
    api_key_env: Text | None = None
    api_key_header: Text | None = None
    route: list[Text] = []
    params: dict[str, Any] = {}
    price: Price | None = None
    timeout: Positive = 120.0
    retries: Count = 4
    api: Literal["chat", "responses"] | None = None
    api_version: Text | None = None
    region: Text | None = None
    project: Text | None = None

    def __post_init__(self) -> None:
        for key, providers in _ONLY_FOR.items():
            if getattr(self, key) and self.provider not in providers:
                needed = " or ".join(f"`provider: {name}`" for name in providers)
                raise ValueError(f"`{key}` needs {needed}. Remove it, or change the provider.")
        # These two become part of a URL.
        if not re.fullmatch(r"[a-z0-9-]*", self.region or ""):
            raise ValueError("`region` takes an id, such as `us-east-1`.")
        if not re.fullmatch(r"[\w.:-]*", self.project or ""):
            raise ValueError("`project` takes an id, such as `my-project`.")
        if self.base_url and not self.base_url.startswith(("http://", "https://")):
            raise ValueError("`base_url` must start with http:// or https://.")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("`api_key_env` takes the name of an environment variable, not the key itself.")
        routing = self.params.get("provider", {}) if self.provider == "openrouter" else {}
        if not isinstance(routing, dict) or not all(
            isinstance(routing.get(key, []), list) for key in ("order", "only", "ignore")
        ):
            raise ValueError("`params.provider` is a mapping, whose `order`, `only` and `ignore` are lists.")
        if taken := {"model", "messages", "input", "contents", "stream", "n"} & self.params.keys():
            raise ValueError(f"evalsieve sets `{min(taken)}` itself. Remove it from `params`.")
