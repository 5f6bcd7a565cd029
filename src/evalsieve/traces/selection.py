"""Picks the requests that become cases: the urgent ones first, and each as unlike those before as can be."""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from evalsieve.answer import as_text
from evalsieve.traces.request import Request
from evalsieve.traces.similarity import NearDuplicates, request_key, words
from evalsieve.traces.spool import Spool

_POOL = 5000  # requests that are compared with each other, at least
_DIMENSIONS = 1024
_READ_CHARS = 4000  # of a text, to tell its topic


class Selection(NamedTuple):
    requests: list[Request]
    distinct: int  # how many there were to choose from


def offer(request: Request, spool: Spool) -> None:
    """Of equal requests the most urgent is kept, and then the one with the most to replay."""
    rank = bytes([_urgency(request), not request.correction, 255 - min(len(request.tools), 255)])
    spool.add_request(request, request_key(request), rank + request.trace_id.encode())


def select(spool: Spool, count: int) -> Selection:
    pool, near = spool.first_keys(max(_POOL, 2 * count)), NearDuplicates()
    vectors = np.zeros((len(pool), _DIMENSIONS), np.float32)
    keys: list[bytes] = []
    urgencies = []
    for key in pool:
        if near.is_new(request := spool.request(key)):
            vectors[len(keys), [crc32(each.encode()) % _DIMENSIONS for each in _features(request)]] = 1
            keys.append(key)
            urgencies.append(_urgency(request))
    chosen = _most_varied(vectors[: len(keys)], np.array(urgencies), count)
    return Selection(
        [spool.request(keys[at]) for at in chosen], spool.request_count() - len(pool) + len(keys)
    )


def _urgency(request: Request) -> int:
    return 0 if request.failed or request.disliked else 1


def _features(request: Request) -> Iterator[str]:
    yield "turns" if request.history else "first turn"
    yield from (f"tool {use.name}" for use in request.tools)
    for value in (request.question, *request.earlier_questions, *request.variables.values()):
        yield from words(as_text(value)[:_READ_CHARS])


def _most_varied(vectors: NDArray[np.float32], urgencies: NDArray[np.int_], count: int) -> Iterator[int]:
    """Farthest-point sampling by cosine similarity. Rare words count for more, but one that occurs once says
    nothing about a topic, and would favour noise."""
    occurrences = vectors.sum(axis=0)
    vectors *= np.log((1 + len(vectors)) / (0.5 + occurrences)) * np.where(occurrences > 1, 1, 0.25)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    nearest = np.zeros(len(vectors))
    for _ in range(min(count, len(vectors))):
        at = int(np.argmin(2 * urgencies + nearest.round(3)))  # rounded, so that every machine picks alike
        yield at
        used = np.flatnonzero(vectors[at])
        nearest = np.maximum(nearest, (vectors[:, used] * vectors[at, used]).sum(axis=1))
        nearest[at] = np.inf
