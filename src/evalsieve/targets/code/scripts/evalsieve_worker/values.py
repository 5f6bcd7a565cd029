"""Turns what the user's code returns into JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from .protocol import LOST_FIELDS, RESULT_KEYS, too_large


def encode(reply: dict[str, Any]) -> bytes:
    try:
        text = json.dumps(reply, default=_to_json, allow_nan=False, ensure_ascii=False)
    except ValueError as error:
        if "Out of range float" not in str(error):
            raise
        raise ValueError("it returned NaN or infinity. Return a finite number, such as 0.") from None
    return text.encode(errors="replace")


def as_result(reply: Any, field_bytes: int = 0) -> Any:
    """Returns a reply as it is sent. A field that cannot be sent must not cost the case its answer."""
    if not isinstance(reply, dict):
        return reply
    result, lost = {key: reply[key] for key in RESULT_KEYS if key in reply}, {}
    for name, value in reply.items() if field_bytes else ():
        if name not in RESULT_KEYS:
            try:
                text = json.dumps(value, default=_field_to_json, ensure_ascii=False)
            except Exception as error:  # the user's objects can raise anything
                lost[str(name)] = f"it is not JSON ({error}). Return text, numbers, lists and mappings."
                continue
            if len(text) > field_bytes:
                lost[str(name)] = too_large(field_bytes)
            else:
                result[str(name)] = json.loads(text, parse_constant=lambda _: None)  # NaN becomes null
    return {**result, LOST_FIELDS: lost}


def _field_to_json(value: Any) -> Any:
    """Also converts what retrievers return: sets, dates, UUIDs, paths, and plain objects with an `id`."""
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, os.PathLike) or type(value).__name__ == "UUID":
        return str(value)
    try:
        return _to_json(value)
    except TypeError:
        if not hasattr(value, "id"):
            raise TypeError(f"it holds a value of type {type(value).__name__}") from None
    public = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return {"id": value.id, **public}


def _to_json(value: Any) -> Any:
    """Converts a numpy value, an SDK object or the like to something that JSON can hold."""
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"the result holds a value of type {type(value).__name__}, which is not JSON.")
