"""The base classes of the checks that call a model, and so cost money."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from msgspec import Struct

from evalsieve.answer import Answer, is_blank
from evalsieve.checks.base import BuildContext, CaseData, Check
from evalsieve.checks.fields import FIELD_OPTIONS
from evalsieve.checks.scale import read_scale
from evalsieve.schema import Text

if TYPE_CHECKING:  # commands that only read the config should not load the HTTP client
    from evalsieve.providers.client import ChatClient

# Makes one model call, and counts its cost against the run's budget.
Pay = Callable[[Callable[[], Awaitable[Answer]]], Awaitable[Answer]]


class Verdict(Struct, frozen=True):
    """The score that a model gave an answer. It is stored, so that it is paid for only once."""

    score: float
    reason: str
    model: str  # as the provider's reply names it


class Contest(NamedTuple):
    """Two answers to one case, in the order in which a judge sees them."""

    first: Answer
    second: Answer
    task: object = None  # the prompt that says what they are for
    draw: object = None  # which of a case's repeated pairs it is


class ModelCheck(Check, frozen=True):
    """A check that calls a model. It runs only if the case's free checks have passed."""

    options: ClassVar[Mapping[str, Any]] = {"min_score": float, "model": Text, **FIELD_OPTIONS}
    always_graded = True
    default_min_score: ClassVar[float]
    default_model_key: ClassVar[str]  # the config's key that names the model, for a check that names none
    deterministic: ClassVar[bool] = False  # asking again gives the same score, so it is never asked twice

    @classmethod
    def build(cls, value: Any, options: dict[str, Any], context: BuildContext) -> list[Self]:
        model = context.find_model(options.get("model"), cls.default_model_key)
        options = {"min_score": cls.default_min_score, **read_scale(options), "model": model}
        return super().build(value, options, context)

    def expects(self, reply: Answer) -> bool:
        return not self.negated and bool(self.field or reply.tool_calls or not is_blank(reply.text))

    def request(self, case: CaseData, answer: Answer) -> object:
        """Returns everything that the model is shown. Stored verdicts are keyed by its digest."""
        raise NotImplementedError

    async def ask(self, client: "ChatClient", case: CaseData, answer: Answer, pay: Pay) -> Verdict:
        """Scores the answer with the model, making each call through `pay`."""
        raise NotImplementedError


class ComparingCheck(Check, frozen=True):
    """A check that has a judge choose between two answers. It fails only a reply that is no answer."""

    options: ClassVar[Mapping[str, Any]] = {"model": Text, **FIELD_OPTIONS}
    always_graded = is_judge = compares = True

    def expects(self, reply: Answer) -> bool:
        return bool(self.field or reply.tool_calls or not is_blank(reply.text))

    @property
    def needs_task(self) -> bool:
        """Whether the judge cannot tell what is wanted without seeing the prompt."""
        return False

    def request(self, case: CaseData, contest: Contest) -> list[dict[str, Any]]:
        """Returns the messages for the judge. Stored verdicts are keyed by their digest."""
        raise NotImplementedError

    async def ask(self, client: "ChatClient", case: CaseData, contest: Contest, pay: Pay) -> Verdict:
        """Scores the first answer against the second, making each call through `pay`."""
        raise NotImplementedError
