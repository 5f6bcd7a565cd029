"""An entry of the config's `models`."""

from typing import Any, Literal

from evalsieve.schema import Amount, Count, Positive, Strict, Text


class Price(Strict, frozen=True):
    """USD per million tokens. Cached input costs the same as other input unless it is set."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None


class Model(Strict, frozen=True):
    """A model and where it is served. `params` are sent as written."""

    provider: Literal["openrouter", "openai", "anthropic"]
    model: Text
    base_url: Text | None = None
    api_key_env: Text | None = None
    api_key_header: Text | None = None
    route: list[Text] = []
    params: dict[str, Any] = {}
    price: Price | None = None
    timeout: Positive = 120.0
    retries: Count = 4

    def __post_init__(self) -> None:
        if self.route and self.provider != "openrouter":
            raise ValueError("`route` needs `provider: openrouter`. Remove it, or change the provider.")
        if self.base_url and not self.base_url.startswith(("http://", "https://")):
            raise ValueError("`base_url` must start with http:// or https://.")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("`api_key_env` takes the name of an environment variable, not the key itself.")
        routing = self.params.get("provider", {}) if self.provider == "openrouter" else {}
        if not isinstance(routing, dict) or not all(
            isinstance(routing.get(key, []), list) for key in ("order", "only", "ignore")
        ):
            raise ValueError("`params.provider` is a mapping, whose `order`, `only` and `ignore` are lists.")
        if taken := {"model", "messages", "stream", "n"} & self.params.keys():
            raise ValueError(f"evalsieve sets `{min(taken)}` itself. Remove it from `params`.")
