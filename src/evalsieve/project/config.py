"""The schema of `evalsieve.yaml` and of case files. `evalsieve schema` prints it, docstrings included."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, defstruct, field

from evalsieve.checks.registry import KINDS, OPTIONS
from evalsieve.providers.config import Model
from evalsieve.schema import (
    Amount,
    Floor,
    Paths,
    Phrase,
    Phrases,
    Positive,
    Rate,
    Strict,
    Text,
    or_placeholder,
)

TARGET_KINDS = ("prompt", "python", "javascript", "command", "http")
DEFAULT_FLOOR = 0.9
DEFAULT_MEAN_DROP = 0.05


class Judge(Strict, frozen=True):
    """The default judge, and the labels that measure it."""

    model: Text
    labels: Text = "evals/judge-labels.jsonl"
    min_agreement: Rate = 0.8


# A check's keys come from the registry: one for each kind, then `not`, then every kind's options.
_CheckKeys: Any = defstruct(
    "_CheckKeys",
    [
        *((name, or_placeholder(kind.value_type) | UnsetType, UNSET) for name, kind in KINDS.items()),
        ("not_", "CheckSpec | UnsetType", field(default=UNSET, name="not")),
        *((name, or_placeholder(value_type) | UnsetType, UNSET) for name, value_type in OPTIONS.items()),
    ],
    bases=(Strict,),
    module=__name__,
)


class CheckSpec(_CheckKeys):  # type: ignore[misc]
    """One kind of check, with its options."""


class MetricGate(Strict, frozen=True):
    """How far a metric may fall, and its floor; null turns either off. `refusals` takes `max_increase` instead."""

    max_drop: Rate | UnsetType | None = UNSET
    min_mean: Floor | UnsetType | None = UNSET
    max_increase: Rate | UnsetType = UNSET
    resolution: Floor | UnsetType = UNSET


class ThresholdsConfig(Strict, frozen=True, kw_only=True):
    """What is not set is inherited: a slice from its suite, a suite from `gate`."""

    max_drop: Rate | UnsetType = UNSET
    resolution: Floor | UnsetType | None = UNSET
    max_cost_increase: Amount | UnsetType | None = UNSET
    max_latency_increase: Amount | UnsetType | None = UNSET
    min_pass_rate: Floor | UnsetType | None = UNSET
    metrics: dict[str, MetricGate] = {}


class GateConfig(ThresholdsConfig, frozen=True, kw_only=True):
    """The default thresholds, and the caps on one run: USD and seconds."""

    max_spend: Positive | None = None
    max_time: Positive | None = None
    review: Literal["optional", "required"] = "optional"
    blame: bool = True


class Service(Strict, frozen=True):
    """An `http` target. `headers` maps a header to the environment variable that holds its value.

    `version` is the response header in which the service names its deployment.
    """

    head: Text
    base: Text | None = None
    headers: dict[str, Text] = {}
    output: Text | None = None
    version: Text | None = None
    body: dict[str, Any] | list[Any] | None = None

    def __post_init__(self) -> None:
        if self.version and not self.version.replace("-", "_").isidentifier():
            raise ValueError("`version` is the name of a response header, as in `version: X-Release`.")


Column = Text | UnsetType | None


class Fields(Strict, frozen=True):
    """The column that holds each key of a case, such as `question` or `inputs.question`. With null, none does."""

    id: Column = UNSET
    input: Column | Annotated[list[Text], Meta(min_length=1)] = UNSET
    expected: Column = UNSET
    vars: dict[str, Text] = {}
    tags: Column | list[Text] = UNSET
    critical: Column = UNSET
    files: Column = UNSET
    turns: Column = UNSET
    description: Column = UNSET
    must_mention: Column = field(default=UNSET, name="mustMention")
    must_not_mention: Column = field(default=UNSET, name="mustNotMention")
    checks: Column = UNSET
    tool_results: Column = UNSET


class CaseFile(Strict, frozen=True):
    """A dataset, by its path or a glob. `sheet` chooses one of a workbook's."""

    file: Text
    sheet: Phrase | None = None
    fields: Fields = Fields()


CaseFiles = Text | CaseFile | list[Text | CaseFile]


class SuiteConfig(ThresholdsConfig, frozen=True, kw_only=True):
    """One target (`prompt`, `python`, `javascript`, `command` or `http`) and its cases."""

    prompt: Text | None = None
    model: Text | None = None
    template: bool | Literal["jinja", "format", "promptfoo"] = True
    tools: Paths = []
    tool_results: Text | dict[str, Any] | None = None
    max_steps: Annotated[int, Meta(ge=1)] = 8

    python: Text | None = None
    javascript: Text | None = None
    command: Text | Annotated[list[Text], Meta(min_length=1)] | None = None
    http: Text | Service | None = None
    input: Text | None = None
    setup: Text | None = None
    interpreter: Text | None = None
    env: dict[str, str] = {}
    base_env: dict[str, str] = {}
    timeout: Positive = 300.0
    record: bool | dict[str, Text] = True
    uses: Paths = []
    shared: Paths = []

    cases: CaseFiles = []
    holdout: CaseFiles = []
    checks: list[CheckSpec] = []
    slices: dict[str, ThresholdsConfig] = {}
    gate: ThresholdsConfig = ThresholdsConfig()

    def __post_init__(self) -> None:
        kinds = [kind for kind in TARGET_KINDS if getattr(self, kind)]
        if len(kinds) != 1:
            found = f"this has {' and '.join(kinds)}" if kinds else "this has none"
            raise ValueError(
                f"a suite needs exactly one of `prompt`, `python`, `javascript`, `command` and `http`; {found}."
            )
        if self.prompt and self.input:
            raise ValueError(
                "`input` is the prompt of a code target, and this suite has `prompt`. Remove one."
            )
        if not self.prompt and (self.model or self.tools or self.tool_results):
            raise ValueError(
                f"`model`, `tools` and `tool_results` belong to `prompt` suites, not `{kinds[0]}`."
            )

    @property
    def function(self) -> str | None:
        """The reference to the target, if it is a function in either language."""
        return self.python or self.javascript


class Accept(Strict, frozen=True):
    """Lets a known regression through. It counts only in the change that adds it."""

    suite: Text
    reason: Text
    slice: Phrase | None = None
    case: Phrase | None = None
    metric: Text | None = None
    unchecked: bool = False
    uncompared: bool = False


class Config(Strict, frozen=True):
    """evalsieve.yaml. Paths are relative to this file."""

    suites: Annotated[dict[str, SuiteConfig], Meta(min_length=1)]
    models: dict[str, Model] = {}
    judge: Text | Judge | None = None
    embedding: Text | None = None
    gate: GateConfig = GateConfig()
    accept: list[Accept] = []


class CaseSpec(Strict, frozen=True):
    """One case, as a case file spells it. Without an `id`, it gets one from its input."""

    id: Phrase | None = None
    input: str | int | list[dict[str, Any]] = ""
    files: Paths = []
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
