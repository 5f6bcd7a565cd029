"""The value types from which the config, the case files and the checks declare their schemas."""

import re
from typing import Annotated, Any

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


class Strict(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of everything that users write. An unknown key is an error, so a typo is never ignored."""


def as_list(value: Any) -> list[Any]:
    """Returns a list unchanged, and wraps anything else in one."""
    return value if isinstance(value, list) else [value]


def split_function(reference: str) -> tuple[str, str]:
    """Splits `module:function` or `file.py:function` into its two parts."""
    module, _, function = reference.rpartition(":")  # the last colon, since a Windows drive has one too
    if not module or not re.fullmatch(r"\w+(\.\w+)*", function):
        raise InputError(
            f"{reference!r} does not name a function. Write `module:function` or `file.py:function`."
        )
    return module, function
