"""Content keys."""

import hashlib

import msgspec

_ENCODER = msgspec.json.Encoder()


def digest(*parts: object) -> bytes:
    """The order of a mapping's keys counts, as it does to a model that reads a schema."""
    return hashlib.sha256(_ENCODER.encode(parts)).digest()[:20]
