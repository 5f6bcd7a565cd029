"""The keys of `evalsieve.yaml`."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

Text = Annotated[str, Meta(min_length=1)]
Rate = Annotated[float, Meta(ge=0, le=1)]
Floor = Annotated[float, Meta(gt=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Paths = Text | list[Text]
Phrase = Text | int
Phrases = Phrase | list[Phrase | Annotated[list[Phrase], Meta(min_length=1)]]

REFUSALS = "refusals"  # the built-in metric
DEFAULT_FLOOR = 0.9


class Strict(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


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


class Judge(Strict, frozen=True):
    """The default judge, and the labels that measure it."""

    model: Text
    labels: Text = "evals/judge-labels.jsonl"
    min_agreement: Rate = 0.8


class ToolExpectation(Strict, frozen=True):
    """A call by name, with at least these arguments, exactly `count` times if that is set."""

    name: Text
    arguments: dict[str, Any] | None = None
    count: Count | None = None


Tool = Text | ToolExpectation
Tools = Annotated[list[Tool], Meta(min_length=1)]


class CheckSpec(Strict, frozen=True):
    """One kind of check, with its options."""

    equals: Any = UNSET
    contains: Phrases | UnsetType = UNSET
    regex: Text | UnsetType = UNSET
    json_schema: Text | dict[str, Any] | UnsetType = UNSET
    max_chars: Count | UnsetType = UNSET
    max_words: Count | UnsetType = UNSET
    refusal: bool | UnsetType = UNSET
    max_cost: Amount | UnsetType = UNSET
    max_latency_ms: Positive | UnsetType = UNSET
    python: Text | UnsetType = UNSET
    tool_called: Tool | Tools | UnsetType = UNSET
    tool_not_called: Tool | Tools | UnsetType = UNSET
    tool_order: Tools | UnsetType = UNSET
    max_steps: Count | UnsetType = UNSET
    completes: bool | UnsetType = UNSET
    judge: Text | UnsetType = UNSET
    similar: Text | Annotated[list[Text], Meta(min_length=1)] | UnsetType = UNSET
    not_: "CheckSpec | UnsetType" = field(default=UNSET, name="not")

    metric: Text | UnsetType = UNSET
    ignore_case: bool | UnsetType = UNSET
    trim: bool | UnsetType = UNSET
    min_score: Rate | UnsetType = UNSET
    model: Text | UnsetType = UNSET
    context: Text | UnsetType = UNSET


class MetricGate(Strict, frozen=True):
    """How far a metric may fall. `refusals` takes `max_increase` instead."""

    max_drop: Rate | UnsetType = UNSET
    max_increase: Rate | UnsetType = UNSET


class ThresholdsConfig(Strict, frozen=True, kw_only=True):
    """What is not set is inherited: a slice from its suite, a suite from `gate`."""

    max_drop: Rate | UnsetType = UNSET
    max_cost_increase: Amount | UnsetType | None = UNSET
    max_latency_increase: Amount | UnsetType | None = UNSET
    min_pass_rate: Floor | UnsetType | None = UNSET
    metrics: dict[str, MetricGate] = {}


class GateConfig(ThresholdsConfig, frozen=True, kw_only=True):
    """The default thresholds, and the caps on one run: USD and seconds."""

    max_spend: Positive | None = None
    max_time: Positive | None = None
    review: Literal["optional", "required"] = "optional"


class Service(Strict, frozen=True):
    """An `http` target. `headers` maps a header to the environment variable that holds its value."""

    head: Text
    base: Text | None = None
    headers: dict[str, Text] = {}
    output: Text | None = None


class SuiteConfig(ThresholdsConfig, frozen=True, kw_only=True):
    """One target (`prompt`, `python`, `command` or `http`) and its cases."""

    prompt: Text | None = None
    model: Text | None = None
    template: bool = True
    tools: Paths = []
    tool_results: Text | dict[str, Any] | None = None
    max_steps: Annotated[int, Meta(ge=1)] = 8

    python: Text | None = None
    command: Text | Annotated[list[Text], Meta(min_length=1)] | None = None
    http: Text | Service | None = None
    setup: Text | None = None
    interpreter: Text | None = None
    env: dict[str, str] = {}
    timeout: Positive = 300.0
    record: bool | dict[str, Text] = True
    uses: Paths = []

    cases: Paths
    holdout: Paths = []
    checks: list[CheckSpec] = []
    slices: dict[str, ThresholdsConfig] = {}
    gate: ThresholdsConfig = ThresholdsConfig()

    def __post_init__(self) -> None:
        kinds = [kind for kind in ("prompt", "python", "command", "http") if getattr(self, kind)]
        if len(kinds) != 1:
            found = f"this has {' and '.join(kinds)}" if kinds else "this has none"
            raise ValueError(
                f"a suite needs exactly one of `prompt`, `python`, `command` and `http`; {found}."
            )
        if not self.prompt and (self.model or self.tools or self.tool_results):
            raise ValueError(
                f"`model`, `tools` and `tool_results` belong to `prompt` suites, not `{kinds[0]}`."
            )


class Accept(Strict, frozen=True):
    """Lets a known regression through. It counts only in the change that adds it."""

    suite: Text
    reason: Text
    slice: Phrase | None = None
    case: Phrase | None = None
    metric: Text | None = None
    unchecked: bool = False


class Config(Strict, frozen=True):
    """evalsieve.yaml. Paths are relative to this file."""

    suites: Annotated[dict[str, SuiteConfig], Meta(min_length=1)]
    models: dict[str, Model] = {}
    judge: Text | Judge | None = None
    embedding: Text | None = None
    gate: GateConfig = GateConfig()
    accept: list[Accept] = []


class CaseSpec(Strict, frozen=True):
    """One case, as a case file spells it."""

    id: Phrase
    input: str | int | list[dict[str, Any]] = ""
    turns: list[Text] = []
    vars: dict[str, Any] = {}
    tags: Phrase | list[Phrase] = []
    critical: bool = False
    expected: Any = None
    description: str = ""
    must_mention: Phrases = field(default=[], name="mustMention")
    must_not_mention: Phrases = field(default=[], name="mustNotMention")
    checks: list[CheckSpec] = []
    tool_results: dict[str, Any] = {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
