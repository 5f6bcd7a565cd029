"""Content keys."""

import hashlib

import msgspec

_ENCODER = msgspec.json.Encoder()


def digest(*parts: object) -> bytes:
    """Returns a hash of the parts as JSON. The order of a mapping's keys counts, since a model sees it too."""
    return hashlib.sha256(_ENCODER.encode(parts)).digest()[:20]
