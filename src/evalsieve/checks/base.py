"""What a check is, and the base classes of the free ones.

A kind of check extends the class that has what it needs in order to score an answer:

- `LocalCheck` needs only the answer. `GradedCheck` is one that gives a score, and not a yes or no.
- `CodeCheck` runs the user's own code.
- `CombinedCheck` needs the scores of other checks.
- `ModelCheck` and `ComparingCheck`, in `paid.py`, call a model.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from msgspec import Struct

from evalsieve.answer import Answer, is_blank
from evalsieve.attachment import Attachment
from evalsieve.checks.fields import FIELD_OPTIONS
from evalsieve.checks.scale import UNIT, Scale
from evalsieve.errors import InputError
from evalsieve.providers.config import Model
from evalsieve.schema import Strict, Text

# Calls the user's `module:function` with keyword arguments, and returns its result.
CallFunction = Callable[[str, dict[str, Any]], Awaitable[object]]


_ROUNDING = 1e-12  # 0.7 + 0.1 reaches a `min_score` of 0.8


class Score(NamedTuple):
    """How well an answer meets a check, before `not` is applied."""

    value: float  # from 0 to 1; a yes-or-no check gives True or False
    reason: str = ""  # what the check saw, such as "has 212"; reports show it for a failure or a low score
    passed: bool | None = None  # the check's own verdict, if it gives one beside a number


class NearMiss(NamedTuple):
    """What a failing answer said in place of the expected wording."""

    wording: str
    same_meaning: bool  # it differs only in form, as "fourteen days" does from "14 days"


class Transform(Strict, frozen=True):
    """A function that changes the answer before a check reads it, and the `args` that it gets."""

    function: Text
    args: dict[str, Any] | None = None


class CaseData(Protocol):
    """What checks may read of a case. `evalsieve.project.cases.Case` provides it."""

    @property
    def id(self) -> str: ...
    @property
    def input(self) -> str | list[dict[str, Any]]: ...
    @property
    def files(self) -> Sequence[Attachment]: ...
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
    @property
    def for_code(self) -> "CaseData": ...


class BuildContext(NamedTuple):
    """What `Check.build` may ask of the project."""

    render: Callable[[Any], Any]  # fills in the `{{ variables }}` of a string, list or mapping
    render_data: Callable[[Any], Any]  # likewise, but a lone `{{ variable }}` keeps its type, such as a list
    render_json: Callable[[Any], Any]  # likewise, for `same_json`: a CSV cell matches as text or as a number
    render_as: Callable[[Any, Any], Any]  # turns a `{{ variable }}` into a value of the given type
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
    min_score: float | None = None  # the lowest score that passes, from 0 to 1; None: a number fails nothing
    model: Model | None = None  # set for every check that costs money
    context: str | None = None  # the source text that a judge is shown
    file: str | None = None  # the file that `value` was read from, relative to the config
    scale: Scale = UNIT  # on which the function or the judge gives its score
    field: str | None = None  # the target's field that is checked in place of the answer's text
    args: dict[str, Any] | None = None  # for the user's function
    transform: tuple[Transform, ...] = ()
    # For each entry of its `of`: how many checks it built, and its weight. Those checks come just before this one.
    parts: tuple[tuple[int, float], ...] = ()
    is_part: bool = False  # it stands under another check's `of`, and so fails no sample itself

    value_type: ClassVar[Any]  # the type of what users write after the key
    options: ClassVar[Mapping[str, Any]] = {}  # the type of each further key; each is also a field
    is_judge: ClassVar[bool] = False  # an LLM judge, which `--tier fast` skips
    compares: ClassVar[bool] = False  # it scores head's answer against base's, and none alone
    always_graded: ClassVar[bool] = False  # it gives a score, and not just a yes or no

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
        subject = f"`{self.field}` " if self.field else ""
        return subject + ("must not " if self.negated else "must ") + self.requirement()

    def at_least(self) -> str:
        """Returns the words for `min_score` in a requirement, if it is set."""
        if self.min_score is None:
            return ""
        return f" with a score of at least {self.scale.from_unit(self.min_score):g}"

    def passes(self, score: float, verdict: bool | None = None) -> bool:
        """Returns whether a score passes, after `min_score` and `not` are applied. `verdict` is the check's own."""
        if isinstance(score, bool):
            return score != self.negated
        if self.min_score is None:
            return verdict is None or verdict != self.negated
        return (score >= self.min_score - _ROUNDING and verdict is not False) != self.negated

    def expects(self, reply: Answer) -> bool:
        """Returns whether it can tell if a reply that is no answer, such as a refusal, is the right one.

        A check that only forbids or limits cannot. Such a reply fails a case in which no check can.
        """
        return False

    @property
    def reads_text(self) -> bool:
        """Whether it is known to read the answer's own text, and not a field, tool calls or a figure."""
        return "field" in self.options and not (self.field or self.transform)

    @property
    def reads_reasoning(self) -> bool:
        """Whether it also reads reasoning in tags that a prompt may ask for, such as `<thinking>`."""
        return False

    @property
    def is_graded(self) -> bool:
        """Whether it is known to give scores. Other checks of the user's code may turn out to."""
        return self.always_graded or self.min_score is not None or self.scale != UNIT

    @property
    def is_score_only(self) -> bool:
        """Whether it is known to pass every answer, whatever the score."""
        return self.always_graded and self.min_score is None

    @property
    def may_be_graded(self) -> bool:
        return self.always_graded or self.code is not None

    @property
    def metric_name(self) -> str | None:
        """The metric that it may count towards. That of a graded check defaults to its kind."""
        return self.metric or (self.kind_name() if self.may_be_graded else None)

    @property
    def field_read(self) -> str | None:
        """The target's field that it reads if that is there."""
        return self.field

    def field_needed(self, case: CaseData) -> str | None:
        """Returns the target's field that it cannot do without."""
        return self.field

    def validate_without_fields(self, case: CaseData) -> None:
        """Raises InputError if it needs a field. It is called for a target that has none."""
        if name := self.field_needed(case):
            raise InputError(
                f"`{self.kind_name()}` reads the field `{name}`, and a prompt has no fields. "
                "Use a `python`, `javascript`, `command` or `http` target that returns it beside `output`."
            )

    @property
    def code(self) -> str | None:
        """The user's `module:function` that this check runs, if it runs any."""
        return None

    @property
    def functions(self) -> list[str]:
        """All of the user's functions that it runs: its transforms, and its own code."""
        return [step.function for step in self.transform] + ([self.code] if self.code else [])

    @property
    def member_count(self) -> int:
        """How many of the checks before it are its `of`."""
        return sum(count for count, _ in self.parts)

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


class GradedCheck(LocalCheck, frozen=True):
    """A free check that scores from 0 to 1. It fails no sample unless it has `min_score`."""

    options: ClassVar[Mapping[str, Any]] = {"min_score": float, **FIELD_OPTIONS}
    always_graded = True

    def expects(self, reply: Answer) -> bool:
        return not self.negated


class CodeCheck(Check, frozen=True):
    """A check whose `value` names a function in the user's code."""

    @property
    def code(self) -> str:
        return str(self.value)

    @property
    def reads_reasoning(self) -> bool:
        return True

    def expects(self, reply: Answer) -> bool:
        return not self.negated and bool(reply.tool_calls or reply.fields or not is_blank(reply.text))

    async def run(self, case: CaseData, answer: Answer, call: CallFunction) -> Score:
        """Scores the answer by calling the function. Raises Ungradable if its result is not a score."""
        raise NotImplementedError


class CombinedCheck(Check, frozen=True):
    """A free check that reads the scores of the checks under its `of`, and not the answer."""

    def score(self, scores: Sequence[dict[str, Any]]) -> Score:
        raise NotImplementedError
