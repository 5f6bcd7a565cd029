"""The ways in which a run can fail to reach an answer. None of them is ever a pass."""


class EvalsieveError(Exception):
    """Could not run or could not decide: exit 2. The message names the cause and the fix."""


class InputError(EvalsieveError):
    """The user's config, cases, prompts or arguments are not valid."""


class GitError(EvalsieveError):
    """Git is missing, or a git command failed. It says nothing about whether the user's files are valid."""


class Outage(EvalsieveError):
    """A service or target did not answer, and might later."""


class Unusable(EvalsieveError):
    """A model can never answer as configured: it is retired, or it refuses a parameter."""


class CaseError(EvalsieveError):
    """One case cannot be answered, and waiting will not help: a crash, a context overflow."""


class Truncated(CaseError):
    """The model reached its token limit before it wrote any answer."""


class Ungradable(EvalsieveError):
    """A check cannot be applied, and waiting will not help: its code crashes, or a figure is unknown."""


class JudgeUnusable(Ungradable):
    """The judge cannot take this request."""


class JudgeRetired(JudgeUnusable):
    """The judge cannot take any request."""


class OutOfBudget(EvalsieveError):
    """The user's cap on spend or time was reached."""
