"""Describes an error of the user's code for a reply."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from typing import Any

_FRAMES = 4


def describe(error: BaseException, copy: str) -> dict[str, str]:
    """Returns the error's text, and its last few stack frames in the repository's own files."""
    frames = [
        f"  {frame.filename}:{frame.lineno} in {frame.name}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(copy) and "site-packages" not in frame.filename
    ]
    trace = "\n".join(frames[-_FRAMES:])
    return {"error": f"{type(error).__name__}: {error}", "trace": trace, "causes": "\n".join(_causes(error))}


def _causes(error: Any, depth: int = 0) -> Iterator[str]:
    """Yields the error and those behind it, each with its HTTP status if it has one."""
    if isinstance(error, BaseException) and depth < 2 * _FRAMES:
        yield f"{type(error).__name__}: {str(error)[:1000]}"
        yield f"  status: {vars(error).get('status_code') or vars(error).get('status')}"
        for cause in (error.__cause__ or error.__context__, *getattr(error, "exceptions", ())):
            yield from _causes(cause, depth + 1)
