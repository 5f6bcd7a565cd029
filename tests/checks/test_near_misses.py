"""What a failing answer said in place of the expected wording."""

import pytest

from evalsieve.checks.base import NearMiss
from evalsieve.checks.kinds.text import Contains, Equals, Regex

PASSING = ["You have 14 days to return it."]


@pytest.mark.parametrize(
    ("check", "failing", "passing", "expected"),
    [
        (Contains(["14 days"]), "Within fourteen days.", [], NearMiss("fourteen days", True)),
        (Contains(["14 days"]), "Within 14 calendar days.", [], NearMiss("14 calendar days", True)),
        (Contains(["14 days"]), "Within 15 days.", [], None),
        (Contains(["14 days"]), "You have two weeks to return it.", PASSING, NearMiss("two weeks", False)),
        (Contains(["no"], negated=True), "I know.", [], NearMiss("know", True)),
        (Contains(["no"], negated=True), "No, I know.", [], None),
        (Equals("yes"), "Yes.", [], NearMiss("Yes.", True)),
        (Equals("yes"), "Sure", ["yes"], NearMiss("Sure", False)),
        (Equals("yes"), "Sure", [], None),
        (Equals({"ok": True}), "{}", ['{"ok": true}'], None),
        (Regex("14 days"), "Within fourteen days.", PASSING, None),
    ],
)
def test_near_miss(check, failing, passing, expected):
    assert check.near_miss(failing, passing) == expected
