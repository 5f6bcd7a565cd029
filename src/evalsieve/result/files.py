"""A result to and from the bytes of its file."""

from typing import TypeVar

import msgspec

from evalsieve.errors import InputError
from evalsieve.result.model import FORMAT, Result
from evalsieve.result.shared_texts import with_shared_texts, with_whole_texts

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class _WithSuites(msgspec.Struct):
    suites: msgspec.Raw


def encode_result(result: Result) -> bytes:
    return msgspec.json.encode(with_shared_texts(result)) + b"\n"


def decode_result(data: bytes, name: str) -> Result:
    what = "a result of `check` or `run`, written by `--json`"
    result = decode_versioned(data, Result, FORMAT, name, what)
    if result.verdict == "pass" and not result.suites:  # `judge calibrate` writes a verdict too
        decode_versioned(data, _WithSuites, FORMAT, name, what)
    try:
        return with_whole_texts(result)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{name} is not {what}: {error}.") from None


def decode_versioned(data: bytes, kind: type[T], newest: int, name: str, what: str) -> T:
    """Any of evalsieve's own files: JSON with a `format` number."""
    try:
        version = msgspec.json.decode(data, type=_Versioned).format
        if version > newest:
            raise InputError(f"{name} has format {version}, from a newer evalsieve. Upgrade to read it.")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not {what}: {error}.") from None
