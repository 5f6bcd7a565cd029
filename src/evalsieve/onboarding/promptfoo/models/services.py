"""Converts an HTTP provider to an `http` target."""

import json
import re
from contextlib import suppress
from typing import Any

from evalsieve.onboarding.promptfoo.adapters import PYTHON, Adapters, Step
from evalsieve.onboarding.promptfoo.config_files import FROM_ENVIRONMENT, expect, refuse_secrets
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import checked_url

_READ = {"url", "method", "headers", "body", "transformResponse", "responseParser", "maxRetries"}
_INSTEAD = "Call the service from a code target."


def is_service(identifier: str) -> bool:
    return bool(re.match(r"https?(:|$)|\{\{\s*env\.\w*(URL|ENDPOINT)", identifier))


def service(provider: dict[str, Any], place: Place, adapters: Adapters) -> tuple[dict[str, Any], list[Step]]:
    """Returns the target, and the transform that reads its replies."""
    config = expect(provider.get("config"), dict, place / "config")
    for name in sorted(config.keys() - _READ):
        raise Unconvertible(f"an `http` target has nothing like `{name}`. {_INSTEAD}")
    body = adapters.sources.load(config.get("body"), place / "config" / "body")[0]
    with suppress(ValueError, TypeError):
        body = json.loads(body)
    headers = expect(config.get("headers"), dict, place / "config" / "headers")
    types = [name for name in headers if name.lower() == "content-type"]
    is_json = isinstance(body, dict | list) and all("json" in str(headers[name]) for name in types)
    if str(config.get("method")).upper() != "POST" or not is_json:
        raise Unconvertible(f"an `http` target can only POST a JSON `body`. {_INSTEAD}")
    refuse_secrets(body)
    named = {name: _variable(name, str(value), place) for name, value in headers.items() if name not in types}
    place.note("`evalsieve check` needs the address of base's service too. Add it as `http.base`.")
    url = checked_url(FROM_ENVIRONMENT.sub(r"${\1}", str(config.get("url") or provider["id"])))
    target = {"head": url, "body": body, "output": ".", **({"headers": named} if named else {})}
    if written := config.get("transformResponse") or config.get("responseParser"):
        return target, [adapters.step(written, "response")]
    return target, [{"function": f"{PYTHON}:reply", "args": {"parsed": True}}]


def _variable(header: str, value: str, place: Place) -> str:
    """Returns the environment variable for a header's value, which is never copied since it may be a key."""
    if named := FROM_ENVIRONMENT.fullmatch(value):
        return named[1]
    if "{{" in FROM_ENVIRONMENT.sub("", value):
        raise Unconvertible(f"the header `{header}` differs by test. {_INSTEAD}")
    name = re.sub(r"\W", "_", header).upper() + "_HEADER"
    place.note(f"the value of the header `{header}` was not copied. Export it as {name}.")
    return name
