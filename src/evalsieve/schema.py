"""The value types of the config, the case files and the checks, and helpers for such data."""

import re
from typing import Annotated, Any, get_args, get_origin

from msgspec import Meta, Struct

from evalsieve.errors import InputError

Text = Annotated[str, Meta(min_length=1)]
Rate = Annotated[float, Meta(ge=0, le=1)]
Floor = Annotated[float, Meta(gt=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Paths = Text | list[Text]
Phrase = Text | int
Phrases = Phrase | list[Phrase | Annotated[list[Phrase], Meta(min_length=1)]]
PLACEHOLDER_PATTERN = r"^\s*\{\{.*\}\}\s*$"
Placeholder = Annotated[str, Meta(pattern=PLACEHOLDER_PATTERN)]  # a `{{ variable }}` in place of other data


class Strict(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of everything that users write. An unknown key is an error, so a typo is never ignored."""


def is_scalar(kind: Any) -> bool:
    """Returns whether a type is that of a number or a boolean."""
    return (get_args(kind)[0] if get_origin(kind) is Annotated else kind) in (int, float, bool)


def or_placeholder(kind: Any) -> Any:
    """Returns a type that also takes a `{{ variable }}`, if `kind` is that of a number or a boolean."""
    return kind | Placeholder if is_scalar(kind) else kind


def as_list(value: Any) -> list[Any]:
    """Returns a list unchanged, and wraps anything else in one."""
    return value if isinstance(value, list) else [value]


def as_dict(value: object) -> dict[str, Any]:
    """Returns the value if it is a dict, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def merged(under: Any, over: Any) -> Any:
    """Merges mappings at every depth. Any other value of `over` replaces the one under it."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}


def is_javascript(path: str) -> bool:
    """Returns whether a file is JavaScript or TypeScript, by its name."""
    return path.endswith((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"))


def split_function(reference: str) -> tuple[str, str]:
    """Splits `module:function` or `file:function` into its two parts. `file.ts` alone is its default export."""
    if is_javascript(reference) and ":" not in reference[2:]:
        return reference, "default"
    module, _, function = reference.rpartition(":")  # the last colon, since a Windows drive has one too
    if not module or not re.fullmatch(r"\w+(\.\w+)*", function):
        raise InputError(
            f"{reference!r} does not name a function. "
            "Write `module:function`, `file.py:function` or `file.ts:function`."
        )
    return module, function


def require_javascript(reference: str) -> None:
    """Raises InputError unless the reference is to an export of a JavaScript or TypeScript file."""
    if not is_javascript(reference) and not is_javascript(reference.rpartition(":")[0]):
        raise InputError(
            f"`javascript: {reference:.60}` names no JavaScript or TypeScript file. "
            "Write the file and its export, as in `javascript: src/app.ts:answer`."
        )
    split_function(reference)
