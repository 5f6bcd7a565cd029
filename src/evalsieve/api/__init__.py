"""Evals in code, with the checks, the store and the outcomes of the command line."""

from evalsieve.answer import Answer, ToolCall, Usage
from evalsieve.api.evals import Evals, Target
from evalsieve.api.samples import EvalFailed, Samples
from evalsieve.errors import EvalsieveError
from evalsieve.providers.config import Model, Price

__all__ = [
    "Answer",
    "EvalFailed",
    "Evals",
    "EvalsieveError",
    "Model",
    "Price",
    "Samples",
    "Target",
    "ToolCall",
    "Usage",
]
