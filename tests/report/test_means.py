"""Which row of the table carries the mark when a mean score is in doubt."""

import pytest

from evalsieve.report.means import with_mean_rows
from evalsieve.report.slices import rows
from evalsieve.result.model import Movement
from tests.report.results import part, result, suite


@pytest.mark.parametrize(("only_means", "states"), [(True, ["pass", "close"]), (False, ["close", "close"])])
def test_a_mean_that_is_too_close_marks_its_own_row(only_means, states):
    tone = Movement(0.9, 0.85, -0.05, 0.05, mean=True, too_close=True)
    overall = part("", too_close=True, only_means_close=only_means, metrics={"tone": tone})
    table = with_mean_rows(row for row in rows(result(suite(overall=overall))) if row.kind == "suite")
    assert [row.state for row in table] == states
