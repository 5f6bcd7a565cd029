"""A tool's results for several calls, as in `tool_results: {weather: {$calls: [{arguments, result}]}}`."""

import re
from typing import Any

from evalsieve.answer import as_text
from evalsieve.errors import InputError

CALLS_KEY = "$calls"


def recorded_calls(written: Any) -> list[dict[str, Any]] | None:
    """Returns the calls of a tool's entry in `tool_results`, or None if it is one fixed result."""
    if not isinstance(written, dict) or CALLS_KEY not in written:
        return None
    calls = written[CALLS_KEY]
    is_list = len(written) == 1 and isinstance(calls, list) and calls
    if not is_list or not all(isinstance(c, dict) and c.keys() == {"arguments", "result"} for c in calls):
        raise InputError(f"`{CALLS_KEY}` stands alone, and takes a list of `{{arguments, result}}`.")
    return list(calls)


def result_for(written: Any, arguments: dict[str, Any], earlier: int) -> Any:
    """Returns the fixed result, or that of the recorded call with the nearest arguments.

    Calls that fit equally are taken in turn. `earlier` counts the sample's calls with these arguments so far.
    """
    if not (calls := recorded_calls(written)):
        return written
    asked = _words(arguments)
    distances = [(call["arguments"] != arguments, len(asked ^ _words(call["arguments"]))) for call in calls]
    nearest = [call for call, distance in zip(calls, distances, strict=True) if distance == min(distances)]
    return nearest[min(earlier, len(nearest) - 1)]["result"]


def _words(arguments: Any) -> set[str]:
    return set(re.findall(r"\w+", as_text(arguments).casefold()))
