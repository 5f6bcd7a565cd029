"""Tells model calls from an application's other requests. node/calls/endpoints.cjs is its twin."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

_RULES = json.loads(Path(__file__).with_name("endpoints.json").read_bytes())
_MODEL_PATH, _SHARED_PATH, _FREE_PATH = (
    re.compile(f"({'|'.join(_RULES[name])})$") for name in ("model_paths", "shared_paths", "free_paths")
)
_PROVIDER_HOST = re.compile(f"({'|'.join(_RULES['provider_hosts'])})$")
GRPC_METHOD = re.compile(f"({'|'.join(_RULES['grpc_methods'])})$")
_STREAMING_PATH = re.compile(f"({'|'.join(_RULES['streaming_paths'])})$")
_DATABASE_PATH = re.compile("|".join(_RULES["database_paths"]))


class Endpoint(NamedTuple):
    """Where a request goes, without the parts of its URL that may hold a key."""

    origin: str
    path: str  # only the end that names the API, such as `/chat/completions`. Empty for an unknown API.
    # "model"; "provider", for a provider's other APIs; or "possible", for a conversation sent elsewhere.
    kind: str


def recognise(method: str, url: str, body: bytes, base_urls: Sequence[str] = ()) -> Endpoint | None:
    """Returns None for a request that has nothing to do with a model. `base_urls` are known to be providers'."""
    if method.upper() != "POST":
        return None
    parts = urlsplit(url)
    origin, path = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", parts.path.rstrip("/")
    origin = origin.removesuffix(":443" if parts.scheme == "https" else ":80")
    if found := _MODEL_PATH.search(path):
        return Endpoint(origin, found[0], "model")
    if found := _FREE_PATH.search(path):
        is_model_api = "model" in _json_object(body) or _is_provider(origin, path, base_urls)
        return Endpoint(origin, found[0], "provider") if is_model_api else None
    shared, request = _SHARED_PATH.search(path), _json_object(body)
    name = shared[0] if shared and "/threads/" not in path else ""  # the Assistants API has a `/messages` too
    if isinstance(request.get("model"), str) and any(key in request for key in _RULES["input_keys"]):
        return Endpoint(origin, name, "model")
    if _is_provider(origin, path, base_urls):
        return Endpoint(origin, name, "model" if name else "provider")
    if _is_conversation(request.get("messages") or request.get("contents")) or (name and "model" in request):
        return Endpoint(origin, name, "possible")
    return None


def leads_to_a_model(url: str, base_urls: Sequence[str]) -> bool:
    """Whether a request whose body cannot be seen, such as a WebSocket's, is to a model's API."""
    url = re.sub("^ws", "http", url)
    parts = urlsplit(url)
    if _STREAMING_PATH.search(parts.path.rstrip("/")) and ("model=" in parts.query or "/v1/" in parts.path):
        return True
    return recognise("POST", url, b"", base_urls) is not None


def is_for_a_database(url: str) -> bool:
    return bool(_DATABASE_PATH.search(urlsplit(url).path))


def _is_provider(origin: str, path: str, base_urls: Sequence[str]) -> bool:
    below = tuple(url.rstrip("/") + "/" for url in base_urls)
    return bool(_PROVIDER_HOST.match(origin.partition("://")[2])) or (origin + path).startswith(below)


def _is_conversation(turns: Any) -> bool:
    first = turns[0] if isinstance(turns, list) and turns else None
    return isinstance(first, dict) and ("role" in first or "parts" in first)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(body)) if body.lstrip()[:1] == b"{" else {}
    except (ValueError, RecursionError):
        return {}
