"""A test's assertions together: sets, weights, thresholds, scoring functions and metrics."""

from collections.abc import Iterator
from typing import Any

from evalsieve.answer import REFUSALS
from evalsieve.onboarding.promptfoo import tests
from evalsieve.onboarding.promptfoo.adapters import language_of
from evalsieve.onboarding.promptfoo.checks.assertion import Assertion, Scope
from evalsieve.onboarding.promptfoo.checks.code import Check
from evalsieve.onboarding.promptfoo.checks.kinds import convert
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.sources import entries, expect, number
from evalsieve.project.config import CheckSpec
from evalsieve.project.validation import convert as validate


def each(assertions: list[tests.Assertion], scope: Scope, lost: list[str]) -> list[Check]:
    """Converts assertions that must all pass. What cannot be converted is added to `lost`."""
    checks = []
    for written, place in assertions:
        with scope.findings.attempt(place, lost):
            for assertion in _counted([(written, place)], scope):
                if assertion.kind not in ("assert-set", "g-eval") or not (members := _members(assertion)):
                    found = [_check(assertion)]
                elif assertion.kind == "assert-set" and "threshold" not in written:
                    found = each(members, scope, lost)
                else:
                    found = [mean(members, assertion.threshold(0.7), scope)]
                checks += [_named(check, assertion) for check in found]
    return checks


def mean(assertions: list[tests.Assertion], threshold: Any, scope: Scope) -> Check:
    """Converts assertions whose weighted mean score must reach `threshold` into one check."""
    parts = list(_parts(assertions, scope))
    if not parts or not 0 < number(threshold, "threshold") <= 1:
        raise Unconvertible(
            "with this `threshold`, the answer makes no difference. Keep it above 0 and up to 1."
        )
    return {"mean_score": threshold, "of": parts}


def scored_by(written: str, assertions: list[tests.Assertion], scope: Scope) -> Check:
    """Converts assertions whose scores go to an `assertScoringFunction`."""
    counted = list(_counted(assertions, scope))
    if len(counted) < len(assertions) or any(
        a.kind in ("assert-set", "g-eval") and _members(a) for a in counted
    ):
        raise Unconvertible(
            "a scoring function gets no score here for an `assert-set` or for `weight: 0`. Remove those."
        )
    file, args = scope.sources.script(written)
    function = scope.models.adapters.function("scoring", file)
    args |= {"metrics": [assertion.metric for assertion in counted]}
    args |= {key: value for key, value in scope.test.settings.items() if key == "threshold"}
    return {language_of(function): function, "args": args, "of": list(_parts(assertions, scope))}


def _parts(assertions: list[tests.Assertion], scope: Scope) -> Iterator[Check]:
    """A set scores its own mean, whatever its threshold, so its members share its weight."""
    for assertion in _counted(assertions, scope):
        weight, assertion.is_scored = assertion.written.get("weight", 1), True
        try:
            if assertion.kind in ("assert-set", "g-eval") and (members := _members(assertion)):
                inner = list(_parts(members, scope))
                total = sum(part["weight"] for part in inner)
                yield from (part | {"weight": weight * part["weight"] / total} for part in inner)
            else:
                yield _named(_check(assertion), assertion) | {"weight": weight}
        except Unconvertible as error:
            raise Unconvertible(str(error), error.place or assertion.place) from None


def _counted(assertions: list[tests.Assertion], scope: Scope) -> Iterator[Assertion]:
    for written, place in assertions:
        kind = expect(written, dict, place).get("type") if written else None
        if not isinstance(kind, str):
            raise Unconvertible("this assertion has no `type`. Add one, or correct its `$ref`.", place)
        if number(written.get("weight", 1), "weight") == 0:
            scope.findings.note(place, "an assertion with `weight: 0` can never fail, and was left out.")
        else:
            yield Assertion(kind.removeprefix("not-"), kind.startswith("not-"), written, place, scope)


def _check(assertion: Assertion) -> Check:
    check = convert(assertion)
    validate(check, CheckSpec, "as an evalsieve check")
    return check


def _named(check: Check, assertion: Assertion) -> Check:
    if not (name := assertion.metric) or "metric" in check:
        return check
    return check | {"metric": name + "-check" * (name in (REFUSALS, "cost", "latency"))}


def _members(assertion: Assertion) -> list[tests.Assertion]:
    """Of a set, or of a `g-eval` with several criteria, which is their mean."""
    written, place = assertion.written, assertion.place
    if assertion.kind == "g-eval" and not isinstance(written.get("value"), list):
        return []
    if assertion.is_negated or not written.get("assert", written.get("value")):
        raise Unconvertible(f"this `{assertion.kind}` needs members, and has no `not-` form. Correct it.")
    if assertion.kind == "g-eval":
        return [(written | {"value": value, "metric": None}, place) for value in written["value"]]
    return list(entries(written["assert"], place / "assert"))
