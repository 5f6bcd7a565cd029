"""The base classes of checks.

A kind of check extends one of three classes, according to what it needs in order to score an answer:

- `LocalCheck` needs only the answer.
- `CodeCheck` runs the user's own code.
- `ModelCheck` calls a model, and so costs money.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from msgspec import Struct

from evalsieve.answer import Answer
from evalsieve.providers.config import Model
from evalsieve.schema import Rate, Text

if TYPE_CHECKING:  # commands that only read the config should not load the HTTP client
    from evalsieve.providers.client import ChatClient

# Calls the user's `module:function` with keyword arguments, and returns its result.
CallFunction = Callable[[str, dict[str, Any]], Awaitable[object]]
# Makes one model call, and counts its cost against the run's budget.
Pay = Callable[[Callable[[], Awaitable[Answer]]], Awaitable[Answer]]


class Score(NamedTuple):
    """How well an answer meets a check, before `not` is applied."""

    value: float  # from 0 to 1; a yes-or-no check gives True or False
    reason: str = ""  # what the check saw, such as "has 212"; reports show it when the check fails


class Verdict(Struct, frozen=True):
    """The score that a model gave an answer. It is stored, so that it is paid for only once."""

    score: float
    reason: str
    model: str  # as the provider's reply names it


class NearMiss(NamedTuple):
    """What a failing answer said in place of the expected wording."""

    wording: str
    same_meaning: bool  # it differs only in form, as "fourteen days" does from "14 days"


class CaseData(Protocol):
    """What checks may read of a case. `evalsieve.project.cases.Case` provides it."""

    @property
    def id(self) -> str: ...
    @property
    def input(self) -> str | list[dict[str, Any]]: ...
    @property
    def turns(self) -> list[str]: ...
    @property
    def vars(self) -> dict[str, Any]: ...
    @property
    def expected(self) -> str | None: ...
    @property
    def checks(self) -> Sequence["Check"]: ...
    @property
    def place(self) -> str: ...


class BuildContext(NamedTuple):
    """What `Check.build` may ask of the project."""

    render: Callable[[Any], Any]  # fills in the `{{ variables }}` of a string, list or mapping
    read_document: Callable[[str], Any]  # parses a JSON or YAML file, given its path from the config
    find_model: Callable[[str | None, str], Model]  # by its name, or else the one that a config key names


class Check(Struct, frozen=True, omit_defaults=True, tag_field="kind"):
    """One check of one case, with its variables filled in. Equal checks score an answer equally.

    A subclass gives the key that users write as its `tag`, as in
    `class Regex(LocalCheck, frozen=True, tag="regex")`.

    Snapshots and history store a digest of a check's JSON. So never rename or reorder a field, or
    change its default. A new field with a default is safe, since defaults are left out.
    """

    value: Any
    negated: bool = False
    metric: str | None = None
    min_score: float | None = None  # the lowest score that passes; None asks for a full score
    model: Model | None = None  # set for every check that costs money
    context: str | None = None  # the source text that a judge is shown
    file: str | None = None  # the file that `value` was read from, relative to the config

    value_type: ClassVar[Any]  # the type of what users write after the key
    options: ClassVar[
        Mapping[str, Any]
    ] = {}  # the further keys that apply, with their types; each is a field
    is_judge: ClassVar[bool] = False  # an LLM judge, which `--tier fast` skips

    @classmethod
    def kind_name(cls) -> str:
        """Returns the key that users write for this kind."""
        return str(cls.__struct_config__.tag)

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        """Returns the checks for one entry of `checks:`. By default that is one, with its value rendered.

        `options` holds `negated`, and each option that the user set.
        """
        return [cls(context.render(value), **options)]

    def validate(self, case: CaseData, tools: Sequence[str] | None = None) -> None:
        """Raises InputError if the check could never work on this case. It runs before any paid call.

        `tools` names the target's tools, where those are known.
        """

    def requirement(self) -> str:
        """Returns the words that follow "must" in reports, such as `mention "14 days"`."""
        raise NotImplementedError

    def describe(self) -> str:
        """Returns the check's name in reports, such as `must not mention "14 days"`."""
        return ("must not " if self.negated else "must ") + self.requirement()

    def passes(self, score: float) -> bool:
        """Returns whether a score passes, after `min_score` and `not` are applied."""
        return (score >= (1 if self.min_score is None else self.min_score)) != self.negated

    @property
    def code(self) -> str | None:
        """The user's `module:function` that this check runs, if it runs any."""
        return None

    def near_miss(self, failing: str, passing: Sequence[str]) -> NearMiss | None:
        """Returns what a failing answer said instead, if this kind can fail on wording alone.

        `passing` are answers to the same case that passed. `calibrate` uses this to find brittle checks.
        """
        return None


class LocalCheck(Check, frozen=True):
    """A check that needs only the answer. It is free, and always gives the same score."""

    def score(self, answer: Answer) -> Score:
        """Scores the answer, ignoring `negated`. Raises Ungradable if it cannot be scored."""
        raise NotImplementedError


class CodeCheck(Check, frozen=True):
    """A check whose `value` names a function in the user's code."""

    @property
    def code(self) -> str:
        return str(self.value)

    async def run(self, case: CaseData, answer: Answer, call: CallFunction) -> Score:
        """Scores the answer by calling the function. Raises Ungradable if its result is not a score."""
        raise NotImplementedError


class ModelCheck(Check, frozen=True):
    """A check that calls a model. It runs only if the case's free checks have passed."""

    options: ClassVar[Mapping[str, Any]] = {"min_score": Rate, "model": Text}
    default_min_score: ClassVar[float]
    default_model_key: ClassVar[str]  # the config's key that names the model, for a check that names none
    deterministic: ClassVar[bool] = False  # asking again gives the same score, so it is never asked twice

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        model = context.find_model(options.get("model"), cls.default_model_key)
        return super().build(value, {"min_score": cls.default_min_score, **options, "model": model}, context)

    def request(self, case: CaseData, answer: Answer) -> object:
        """Returns everything that the model is shown. Stored verdicts are keyed by its digest."""
        raise NotImplementedError

    async def ask(self, client: "ChatClient", case: CaseData, answer: Answer, pay: Pay) -> Verdict:
        """Scores the answer with the model, making each call through `pay`."""
        raise NotImplementedError
