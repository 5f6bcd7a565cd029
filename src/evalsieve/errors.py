"""The errors that stop a case, a suite or a run. None of them ever counts as a pass."""

from typing import Any, Self


class EvalsieveError(Exception):
    """The run could not finish or could not decide (exit 2). The message names the cause and the fix."""

    def __copy__(self) -> Self:
        """The default calls `__init__` with the message alone, and some kinds need more."""
        twin = type(self).__new__(type(self), *self.args)
        twin.__dict__.update(self.__dict__)
        return twin


class InputError(EvalsieveError):
    """The user's config, cases, prompts or arguments are not valid."""


class MissingKey(InputError):
    """The user's code needs an API key that is not set."""

    def __init__(self, message: str, variable: str = "") -> None:
        super().__init__(message)
        self.variable = variable


class GitError(EvalsieveError):
    """Git is missing, or a git command failed. It says nothing about whether the user's files are valid."""

    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr  # what git itself printed, if it ran


class Outage(EvalsieveError):
    """A temporary failure: a service or target did not answer, and a rerun may succeed."""


class Unusable(EvalsieveError):
    """A model or target can answer no case as configured, such as a retired model or a refused parameter."""


class ModelRetired(Unusable):
    """The provider does not have the model."""


class BaseUnusable(Unusable):
    """The model or target that can answer no case is base's. Its `__cause__` is the original error."""


class CaseError(EvalsieveError):
    """A permanent failure of one case, such as a crash or a context overflow. Other cases can still run."""

    rejection = ""  # the provider's error, if the cause is a request that it would not take
    requests: tuple[Any, ...] = ()  # this and `sent` are as in `Answer`
    sent = ""


class Rejected(CaseError):
    """The provider would not take this request, as when it overflows the context."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.rejection = message


class Truncated(CaseError):
    """The model reached its token limit before it wrote any answer."""


class MalformedOutput(CaseError, ValueError):
    """The provider could not parse what its model wrote. A prompt can cause that, so a retry must not hide it."""


class Ungradable(EvalsieveError):
    """A permanent failure of a check: its code crashed, or it needs a figure that is unknown."""


class FieldsUnknown(Ungradable):
    """A check reads the target's fields, and the answer was stored before those were kept."""


class JudgeUnusable(Ungradable):
    """The judge model rejected this request, for example because the answer overflows its context."""


class JudgeRetired(JudgeUnusable):
    """The judge model rejects every request: it is retired, misspelt or misconfigured."""


class OutOfBudget(EvalsieveError):
    """The user's cap on spend or time was reached."""


class SearchLimit(OutOfBudget):
    """Blame has used the calls or the time that it is allowed."""
