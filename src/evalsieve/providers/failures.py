"""Classifies a failed HTTP response. This is the only place that interprets a provider's error text."""

import re
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from evalsieve.errors import ModelRetired, Unusable
from evalsieve.providers.rate_limits import cannot_be_waited_out, seconds_to_reset
from evalsieve.providers.reply import Json
from evalsieve.schema import as_dict

FailureKind = Literal[
    "temporary",  # a retry may succeed
    "rate_limited",  # a retry may succeed, with fewer calls at once
    "account",  # a bad key, or no credit: no request will succeed
    "unusable",  # an unknown model or a refused parameter: no case will succeed
    "schema_refused",  # the request may succeed without structured output
    "bad_request",  # this request alone is refused, as when it overflows the context
    "content_filter",  # a filter refused the prompt, which counts as the model's answer
]

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|credit balance is too low"
    r"|reached your specified (\w+ )?api usage limits|billing_(hard_limit_reached|not_active)|billing_error"
)
_BAD_KEY = re.compile(r"api[ _]key not valid|api_key_invalid|invalid_api_key|authentication_error")
_FILTERED = re.compile(
    r"(code|type)': '(content_filter|content_policy_violation|refusal|invalid_prompt)'|'flagged_input'"
    r"|prompt was flagged"  # a gateway may pass on only the message
)
_TOO_LONG = re.compile(r"context[ _](length|window|size)|too long|too many tokens|maximum number of tokens")
_UNSUPPORTED = re.compile(
    r"unsupported_(value|parameter)|unknown_parameter|unrecognized request argument|model_not_found|"
    r"not a valid model|(unknown|invalid) model|decommissioned|model\b.{0,80}(not found|does not exist|retired)"
    r"|model identifier is invalid|on-demand throughput"  # Bedrock's
    r"|unknown name .{0,80}(generation_config|safety_settings|tool_config|function_declarations)"  # Gemini's
)
_NO_MODEL = re.compile(
    r"^http (404|410):|not a valid model|(unknown|invalid) model|decommissioned|"
    r"model\b.{0,80}(not found|does not exist|retired|deprecated|identifier is invalid)"
)
_ABOUT_SCHEMA = re.compile(
    r"response_format|output_?config|text\.format|schema|structured|json mode|response_?mime", re.IGNORECASE
)


class Failure(Struct, frozen=True):
    """One failed attempt at an HTTP call."""

    kind: FailureKind
    message: str
    retry_after: float | None = None  # seconds, if the server asked for a wait
    final: bool = False  # it must not be retried, whatever its kind
    resets_in: float | None = None  # seconds until a rate limit lifts, if the provider says

    def unusable(self, message: str) -> Unusable:
        """Returns the error for an "unusable" failure, which tells a retired model from a refused parameter."""
        return (ModelRetired if _NO_MODEL.search(self.message.lower()) else Unusable)(message)


def classify(
    status: int, headers: Mapping[str, str], body: Any, params: Iterable[str] = (), has_schema: bool = False
) -> Failure | None:
    """Returns how a response failed, or None for a success.

    `body` is the parsed JSON, or the text where it is not JSON. `params` names the request's configured
    parameters, and `has_schema` says that it asked for structured output.
    """
    error = _error_in(body)
    if 200 <= status < 300:
        if error is None:
            return None
        code = str(error.get("code"))  # gateways send the upstream's error inside a 200
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
    error = error or _bare_error(body)
    message = " ".join(str(error.get("message") or error).split())[:500]
    text = repr(error).lower()
    kind = _kind(status, text, params)
    if has_schema and kind in ("unusable", "bad_request") and _ABOUT_SCHEMA.search(message):
        kind = "schema_refused"
    availability = as_dict(error.get("availability"))
    should_retry = {"true": True, "false": False}.get(
        headers.get("x-should-retry", ""), availability.get("retryable")
    )
    if should_retry is True and kind not in ("rate_limited", "account"):
        kind = "temporary"
    wait = retry_after(headers, availability.get("retry_after"))
    message = f"HTTP {status}: {message}"
    final = should_retry is False
    if kind == "rate_limited":
        return Failure(
            kind, message, wait, final or cannot_be_waited_out(text), seconds_to_reset(headers, text)
        )
    return Failure(kind, message, wait, final)


def _error_in(body: Any) -> Json | None:
    """Returns the error object in a body, wherever the provider puts it."""
    if isinstance(body, list) and body:  # Gemini wraps its error in a list
        body = body[0]
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    first = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    if not (error := body.get("error") or first.get("error")):
        return None
    return error if isinstance(error, dict) else {"message": error}


def _bare_error(body: Any) -> Json:
    """Returns the error for a body that has no `error` object. AWS's has only a `message` or a `Message`."""
    if isinstance(body, dict) and (message := body.get("message") or body.get("Message")):
        return body | {"message": message}
    return {"message": body if isinstance(body, str) else repr(body)}


def _kind(status: int, error: str, params: Iterable[str]) -> FailureKind:
    if "openrouter_in_flight_budget" in error:
        return "rate_limited"
    if _NO_CREDIT.search(error) or _BAD_KEY.search(error):
        return "account"
    if status == 429:
        return "rate_limited"
    if status in (408, 409, 424, 425) or status >= 500:  # Bedrock says 424 when the model fails
        return "bad_request" if "context_length_exceeded" in error else "temporary"
    if status in (400, 403) and _FILTERED.search(error):
        return "content_filter"
    if status in (401, 402, 403, 407):
        return "account"
    if status == 413 or _TOO_LONG.search(error):
        return "bad_request"
    if status not in (400, 422) or _UNSUPPORTED.search(error):
        return "unusable"
    names_a_parameter = any(re.search(rf"\b{re.escape(name.lower())}\b", error) for name in params)
    return "unusable" if names_a_parameter else "bad_request"


def retry_after(headers: Mapping[str, str], in_body: object = None) -> float | None:
    """Returns the seconds that a response asks the client to wait, or None if it does not say."""
    stated = (headers.get("retry-after-ms"), 1000), (headers.get("retry-after"), 1), (in_body, 1)
    for value, scale in stated:
        if re.fullmatch(r"\d+(\.\d*)?", str(value)):
            return float(str(value)) / scale
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(headers["retry-after"]):
            return max(0.0, mktime_tz(date) - time.time())
    return None
