"""Converts an HTTP provider to an `http` target."""

import json
import re
from typing import Any

from evalsieve.onboarding.promptfoo.adapters import PYTHON
from evalsieve.onboarding.promptfoo.checks.code import Step, step
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import (
    FROM_ENVIRONMENT,
    Models,
    checked_url,
    refuse_secrets,
)
from evalsieve.onboarding.promptfoo.sources import expect

_READ = {"url", "method", "headers", "body", "transformResponse", "responseParser", "maxRetries"}


def is_service(identifier: str) -> bool:
    return bool(re.match(r"https?(:|$)|\{\{\s*env\.\w*(URL|ENDPOINT)", identifier))


def service(provider: dict[str, Any], place: Place, models: Models) -> dict[str, Any]:
    config = expect(provider.get("config"), dict, place / "config")
    for name in sorted(config.keys() - _READ):
        raise Unconvertible(
            f"an `http` target has nothing like `{name}`. Call the service from a code target."
        )
    body = models.sources.load(config.get("body"), place / "config" / "body")[0]
    try:
        body = json.loads(body) if isinstance(body, str) else body
    except ValueError:
        body = None
    headers = expect(config.get("headers"), dict, place / "config" / "headers")
    is_json = all("json" in str(value) for name, value in headers.items() if name.lower() == "content-type")
    if str(config.get("method")).upper() != "POST" or not is_json or not isinstance(body, dict | list):
        raise Unconvertible(
            "an `http` target can only POST a JSON `body`. Call the service from a code target."
        )
    refuse_secrets(body)
    named = {
        name: _variable(name, str(value), place, models)
        for name, value in headers.items()
        if name.lower() != "content-type"
    }
    models.findings.note(
        place, "`evalsieve check` needs the address of base's service too. Add it as `http.base`."
    )
    url = checked_url(FROM_ENVIRONMENT.sub(r"${\1}", str(config.get("url") or provider["id"])))
    return {"head": url, "body": body, "output": ".", **({"headers": named} if named else {})}


def response_step(provider: dict[str, Any], models: Models) -> Step:
    config = provider["config"]
    if written := config.get("transformResponse") or config.get("responseParser"):
        return step(written, models.sources, models.adapters, "response")
    return {"function": f"{PYTHON}:reply", "args": {"parsed": True}}


def _variable(header: str, value: str, place: Place, models: Models) -> str:
    """A header's value comes from the environment, since it may be a key."""
    if named := FROM_ENVIRONMENT.fullmatch(value):
        return named[1]
    if "{{" in FROM_ENVIRONMENT.sub("", value):
        raise Unconvertible(f"the header `{header}` differs by test. Call the service from a code target.")
    name = re.sub(r"\W", "_", header).upper() + "_HEADER"
    models.findings.note(place, f"the value of the header `{header}` was not copied. Export it as {name}.")
    return name
