"""What a failed reply means, and so whether trying again can help."""

import re
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from evalsieve.providers.reply import Json

Kind = Literal[
    "temporary",  # retry
    "crowded",  # retry, with fewer calls at once
    "account",  # the key or its credit: nothing will work
    "unusable",  # the model or its parameters: no case will work
    "case",  # this request alone
    "refusal",  # a filter refused the prompt, which is the service's answer to it
]

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|credit balance is too low"
)
_BAD_KEY = re.compile(r"api[ _]key not valid|api_key_invalid|invalid_api_key|authentication_error")
_FILTERED = re.compile(r"(code|type)': '(content_filter|content_policy_violation|refusal)'|'flagged_input'")
_TOO_LONG = re.compile(r"context[ _](length|window|size)|too long|too many tokens|maximum number of tokens")
_UNSUPPORTED = re.compile(
    r"unsupported_(value|parameter)|unknown_parameter|unrecognized request argument|model_not_found|"
    r"not a valid model|(unknown|invalid) model|decommissioned|model\b.{0,80}(not found|does not exist|retired)"
)


class Failure(Struct, frozen=True):
    kind: Kind
    message: str
    wait: float | None = None  # seconds, if the service said


def classify(
    status: int, headers: Mapping[str, str], body: Any, params: Iterable[str] = ()
) -> Failure | None:
    """None for a success. `body` is the parsed JSON, or the text where it is not JSON."""
    error = _error_in(body)
    if 200 <= status < 300:
        if error is None:
            return None
        code = str(error.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
    error = error or {"message": body if isinstance(body, str) else repr(body)}
    message = " ".join(str(error.get("message") or error).split())[:500]
    kind = _kind(status, repr(error).lower(), params)
    availability = error.get("availability")
    availability = availability if isinstance(availability, dict) else {}
    retryable = {"true": True, "false": False}.get(
        headers.get("x-should-retry", ""), availability.get("retryable")
    )
    if retryable is True and kind not in ("crowded", "account"):
        kind = "temporary"
    wait = _wait(headers, availability.get("retry_after"))
    return Failure(kind, f"HTTP {status}: {message}", float("inf") if retryable is False else wait)


def _error_in(body: Any) -> Json | None:
    if isinstance(body, list) and body:  # Gemini wraps its error in a list
        body = body[0]
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    first = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    error = body.get("error") or first.get("error")
    return None if not error else error if isinstance(error, dict) else {"message": error}


def _kind(status: int, error: str, params: Iterable[str]) -> Kind:
    if "openrouter_in_flight_budget" in error:
        return "crowded"
    if _NO_MONEY.search(error) or _BAD_KEY.search(error):
        return "account"
    if status == 429:
        return "crowded"
    if status in (408, 409, 425) or status >= 500:
        return "case" if "context_length_exceeded" in error else "temporary"
    if status in (400, 403) and _FILTERED.search(error):
        return "refusal"
    if status in (401, 402, 403, 407):
        return "account"
    if status == 413 or _TOO_LONG.search(error):
        return "case"
    if status not in (400, 422) or _UNSUPPORTED.search(error):
        return "unusable"
    return (
        "unusable" if any(re.search(rf"\b{re.escape(name.lower())}\b", error) for name in params) else "case"
    )


def _wait(headers: Mapping[str, str], stated: Any) -> float | None:
    for value, scale in ((headers.get("retry-after-ms"), 1000), (headers.get("retry-after"), 1), (stated, 1)):
        if re.fullmatch(r"\d+(\.\d*)?", str(value)):
            return float(str(value)) / scale
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(headers["retry-after"]):
            return max(0.0, mktime_tz(date) - time.time())
    return None
