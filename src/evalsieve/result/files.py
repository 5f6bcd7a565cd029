"""A result to and from the bytes of its file."""

import msgspec

from evalsieve.errors import InputError
from evalsieve.result.model import FORMAT, Result


class _Versioned(msgspec.Struct):
    format: int


def encode_result(result: Result) -> bytes:
    return msgspec.json.encode(result) + b"\n"


def decode_result(data: bytes, name: str) -> Result:
    try:
        version = msgspec.json.decode(data, type=_Versioned).format
        if version > FORMAT:
            raise InputError(f"{name} has format {version}, from a newer evalsieve. Upgrade to read it.")
        return msgspec.json.decode(data, type=Result)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not a result written by `--json`: {error}.") from None
