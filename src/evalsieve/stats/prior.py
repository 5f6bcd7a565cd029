"""What suites and changes tend to look like. This steers sampling and sizing; the 1% bound needs none of it.

A case is a point (base rate, head rate) on a grid. A component says how a slice's cases spread over that grid:
a profile of base rates, a kind of change, and how base has moved since its samples were stored.
Each slice's samples decide which components fit it.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

RATES = np.array([0.002, 0.1, 0.3, 0.5, 0.7, 0.9, 0.998])
BASE, HEAD = (axis.ravel() for axis in np.meshgrid(RATES, RATES, indexing="ij"))
CHANGE = HEAD - BASE

_FLAKY = np.array([0, 0.08, 0.16, 0.22, 0.26, 0.28, 0])
_HARD = np.array([0, 0.16, 0.32, 0.3, 0.16, 0.06, 0])
_ALL_FLAKY = np.array([0, 0.01, 0.02, 0.14, 0.7, 0.12, 0.01])
_ALL_HARD = np.array([0.01, 0.1, 0.5, 0.35, 0.03, 0.01, 0])
_ANY_RATE = np.array([0.4, 0.04, 0.04, 0.04, 0.04, 0.04, 0.4])
_STAY = np.eye(len(RATES))
_NEVER, _ALWAYS = _STAY[0], _STAY[-1]
_ERRING = _STAY[[1, 1, 2, 3, 4, 5, 5]]  # a judge that is sometimes wrong: no case always passes or fails


def _profile(flaky: float, never: float, rates: Floats = _FLAKY) -> Floats:
    return np.asarray(flaky * rates + (1 - flaky) * (never * _NEVER + (1 - never) * _ALWAYS))


def _flips(broken: float, fixed: float) -> Floats:
    """Some cases stop working altogether, and some start."""
    return np.asarray((1 - broken - fixed) * _STAY + broken * _NEVER + fixed * _ALWAYS)


def _wobble(share: float) -> Floats:
    """Flaky cases take new rates, as they do when a prompt is reworded."""
    moves = share * (_FLAKY > 0)[:, None]
    return np.asarray((1 - moves) * _STAY + moves * _FLAKY)


def _sink(kept: float) -> Floats:
    """Every case keeps only part of its rate."""
    return np.stack([np.interp(kept * RATES, RATES, column) for column in _STAY], axis=1)


def _lift(kept: float) -> Floats:
    return _sink(kept)[::-1, ::-1]


def _redrawn(share: float, rates: Floats) -> Floats:
    """Some cases take one of these rates, whatever they had."""
    return np.asarray((1 - share) * _STAY + share * rates)


# Each entry starts with its prior weight. A profile ends with how faithfully its answers are graded.
_PROFILES = [
    (0.2, _profile(0.01, 0.08), _STAY),
    (0.1, _profile(0.01, 0.5), _STAY),
    (0.3, _profile(0.12, 0.08), _STAY),
    (0.2, _profile(0.35, 0.15), _STAY),
    (0.2, _profile(0.55, 0.55, _HARD), _STAY),
    (0.02, _profile(0.3, 0.15), _ERRING),
    (0.03, _profile(0.03, 0.05), _ERRING),
    (0.015, _ALL_FLAKY, _STAY),
    (0.005, _ALL_HARD, _STAY),
]
_CHANGES = [
    (0.55, _STAY),
    (0.07, _flips(0.01, 0.01)),
    (0.03, _flips(0.06, 0.003)),
    (0.02, _flips(0.3, 0.003)),
    (0.005, _flips(0.8, 0.003)),
    (0.04, _flips(0.003, 0.1)),
    (0.02, _flips(0.003, 0.6)),
    (0.016, _flips(0.15, 0.15)),
    (0.008, _flips(0.15, 0.6)),
    (0.01, _wobble(0.3) @ _flips(0.01, 0.01)),
    (0.015, _wobble(1.0) @ _flips(0.002, 0.002)),
    (0.005, _wobble(1.0) @ _flips(0.15, 0.03)),
    (0.005, _sink(0.9)),
    (0.01, _sink(0.78)),
    (0.09, _sink(0.62)),
    (0.04, _sink(0.3)),
    (0.01, _lift(0.8)),
    (0.01, _lift(0.4)),
]
# From a case's rate on base now to its rate when the old samples were stored.
_STALENESS = [
    (0.88, _redrawn(0.003, _ANY_RATE)),
    (0.09, _redrawn(0.25, _ANY_RATE)),
    (0.015, _redrawn(0.7, 0.5 * _ALWAYS + 0.5 * _STAY[-2])),  # the provider got worse all over
    (0.007, _sink(0.7)),  # or better
    (0.01, _redrawn(0.7, 0.7 * _NEVER + 0.3 * _HARD)),  # or far better
]
_ANYTHING = 1e-4  # no component rules out any point of the grid

PASTS = np.array([moves.T for _, moves in _STALENESS]).repeat(len(RATES), axis=2)  # (staleness, rate, grid)
COMPONENTS = np.array(
    [
        (1 - _ANYTHING) * (grader.T @ (rates[:, None] * moves) @ grader).ravel() + _ANYTHING / len(CHANGE)
        for _, rates, grader in _PROFILES
        for _, moves in _CHANGES
    ]
)
LOG_WEIGHTS = np.log([s * p * c for s, _ in _STALENESS for p, *_ in _PROFILES for c, _ in _CHANGES])
