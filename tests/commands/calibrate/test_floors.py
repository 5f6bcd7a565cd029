"""The floors' promise, on simulated suites."""

import numpy as np
import pytest

from evalsieve.commands.calibrate.rates import Rates


@pytest.mark.parametrize("size", [10, 50, 400])
@pytest.mark.parametrize("profile", [[1, 1, 1, 1, 0.9, 0.6, 0], [0, 0.1, 0.3, 0.5, 0.8, 1], [0.9]])
def test_a_floor_holds_and_is_not_needlessly_low(size, profile):
    rng, missed, slack = np.random.default_rng(size), [], []
    for _ in range(100):
        rates = rng.choice(profile, size)
        floor = Rates(rng.binomial(6, rates), 6).floor(np.arange(size), 3, 0.01)
        later = (rng.binomial(3, rates, (40, size)) >= 2).mean(1)
        missed.append((later < floor - 1e-9).mean())
        slack.append(later.mean() - floor)
    assert np.mean(missed) < 0.02
    assert np.mean(slack) < 1.2 / size**0.5
