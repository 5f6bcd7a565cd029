"""Converts all of a test's assertions, with their sets, weights, thresholds and scoring functions."""

from collections.abc import Iterator
from typing import Any

from evalsieve.answer import REFUSALS
from evalsieve.onboarding.promptfoo.adapters import Check, code_keys, with_transforms
from evalsieve.onboarding.promptfoo.checks.assertion import Assertion, Scope
from evalsieve.onboarding.promptfoo.checks.kinds import convert
from evalsieve.onboarding.promptfoo.config_files import entries, expect, number
from evalsieve.onboarding.promptfoo.findings import Unconvertible
from evalsieve.onboarding.promptfoo.tests import Assertions

_SET_KEYS = {"type", "assert", "weight", "metric", "threshold", "config"}
_KEYS = (_SET_KEYS - {"assert"}) | {"value", "provider", "rubricPrompt", "transform", "contextTransform"}
_KEYS |= {"normalizeUnicode"}
_NO_ASSERTION = (
    "this test has no assertion that can fail, so it became a `pairwise` check: in `evalsieve check`, the judge "
    "compares its answer with base's. `evalsieve run` has no base, and cannot grade it."
)


def checks_of(scope: Scope, lost: list[str]) -> tuple[list[Check], list[Check]]:
    """Returns the checks from `defaultTest`, and the test's own. What does not convert is added to `lost`."""
    test, losses = scope.test, len(lost)
    every = test.defaults + test.assertions
    if every and (function := test.settings.get("assertScoringFunction")):
        return [], [_scored_by(str(function), every, scope)]
    if every and "threshold" in test.settings:
        return [], [_mean(every, test.settings["threshold"], scope)]
    shared, own = _each(test.defaults, scope, lost), _each(test.assertions, scope, lost)
    if shared or own or len(lost) > losses:
        return shared, own
    judge = scope.graders.choose("judge", {}, test.place, test)
    test.place.note(_NO_ASSERTION)
    return [], [with_transforms({"pairwise": True, **judge}, scope.output_format.steps + scope.test_steps)]


def _each(assertions: Assertions, scope: Scope, lost: list[str]) -> list[Check]:
    """Converts assertions that must all pass."""
    checks = []
    for written, place in assertions:
        with place.attempt(lost):
            for assertion in _weighted([(written, place)], scope, each_must_pass=True):
                if not (members := _members(assertion)):
                    found = [convert(assertion)]
                elif assertion.kind == "assert-set" and "threshold" not in written:
                    found = _each(members, scope, lost)
                else:
                    found = [_mean(members, assertion.threshold(0.7), scope)]
                checks += [_with_metric(check, assertion) for check in found]
    return checks


def _mean(assertions: Assertions, threshold: Any, scope: Scope) -> Check:
    """Converts assertions whose weighted mean score must reach `threshold` into one check."""
    if not (parts := list(_parts(assertions, scope))) or not 0 < number(threshold, "threshold") <= 1:
        raise Unconvertible(
            "with this `threshold`, the answer makes no difference. Keep it above 0 and up to 1."
        )
    return {"mean_score": threshold, "of": parts}


def _scored_by(written: str, assertions: Assertions, scope: Scope) -> Check:
    """Converts assertions whose scores go to an `assertScoringFunction`."""
    counted = list(_weighted(assertions, scope))
    if len(counted) < len(assertions) or any(map(_members, counted)):
        raise Unconvertible("a scoring function gets no score for an `assert-set` or `weight: 0`. Remove it.")
    file, args = scope.sources.script(written)
    args |= {"metrics": [assertion.metric for assertion in counted]}
    args |= {key: value for key, value in scope.test.settings.items() if key == "threshold"}
    return code_keys(scope.adapters.function("scoring", file), args=args, of=list(_parts(assertions, scope)))


def _parts(assertions: Assertions, scope: Scope) -> Iterator[Check]:
    """Yields the weighted checks. A set's members share its weight, and its own threshold does not count."""
    for assertion in _weighted(assertions, scope):
        weight, assertion.is_scored = assertion.written.get("weight", 1), True
        try:
            if members := _members(assertion):
                inner = list(_parts(members, scope))
                total = sum(part["weight"] for part in inner)
                yield from (part | {"weight": weight * part["weight"] / total} for part in inner)
            else:
                yield _with_metric(convert(assertion), assertion) | {"weight": weight}
        except Unconvertible as error:
            raise Unconvertible(str(error), error.place or assertion.place) from None


def _weighted(assertions: Assertions, scope: Scope, each_must_pass: bool = False) -> Iterator[Assertion]:
    """Yields the assertions, without those of weight 0. An `assert-set` can still fail at that weight."""
    for written, place in assertions:
        if not isinstance(kind := expect(written or None, dict, place).get("type"), str):
            raise Unconvertible("this assertion has no `type`. Add one, or correct its `$ref`.", place)
        for key in sorted(written.keys() - (_SET_KEYS if kind.endswith("assert-set") else _KEYS), key=str):
            (place / key).note(f"`{key}` is not a key of this kind of assertion, and was left out.")
        if number(written.get("weight", 1), "weight") == 0 and not (each_must_pass and kind == "assert-set"):
            place.note("an assertion with `weight: 0` can never fail, and was left out.")
        else:
            yield Assertion(kind.removeprefix("not-"), kind.startswith("not-"), written, place, scope)


def _with_metric(check: Check, assertion: Assertion) -> Check:
    if not (name := assertion.metric) or "metric" in check:
        return check
    return check | {"metric": name + "-check" * (name in (REFUSALS, "cost", "latency"))}


def _members(assertion: Assertion) -> Assertions:
    """Returns the members of an `assert-set`, or the criteria of a `g-eval` that has several."""
    written, place, kind = assertion.written, assertion.place, assertion.kind
    if kind != "assert-set" and not (kind == "g-eval" and isinstance(written.get("value"), list)):
        return []
    if assertion.is_negated or not written.get("value" if kind == "g-eval" else "assert"):
        raise Unconvertible(f"this `{kind}` needs members, and has no `not-` form. Correct it.")
    if kind == "g-eval":
        return [(written | {"value": value, "metric": None}, place) for value in written["value"]]
    return list(entries(written["assert"], place / "assert"))
