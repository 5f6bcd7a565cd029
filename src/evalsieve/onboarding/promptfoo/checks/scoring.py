"""A test's assertions together: sets, weights, thresholds and metrics."""

from typing import Any

from evalsieve.answer import REFUSALS
from evalsieve.onboarding.promptfoo import nunjucks, tests
from evalsieve.onboarding.promptfoo.checks.assertions import Assertion, Scope, convert
from evalsieve.onboarding.promptfoo.checks.module import Check
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.sources import entries, expect, number
from evalsieve.onboarding.promptfoo.variables import renders_to
from evalsieve.project.config import CheckSpec
from evalsieve.project.renderer import Renderer, is_template
from evalsieve.project.validation import convert as validate

_RENDERED = ("equals", "contains", "regex", "judge", "similar")  # evalsieve reads these as templates


class Scoring:
    def __init__(self, scope: Scope, variables: dict[str, Any], renderer: Renderer, lost: list[str]) -> None:
        """`variables` are those of the written case. What cannot be converted is added to `lost`."""
        self._scope, self._variables, self._renderer, self._lost = scope, variables, renderer, lost

    def each(self, assertions: list[tests.Assertion]) -> list[Check]:
        """Converts assertions that must all pass."""
        checks = []
        for written, place in assertions:
            with self._scope.findings.attempt(place, self._lost):
                if assertion := self._counted(written, place):
                    if assertion.kind == "assert-set" and "threshold" not in written:
                        found = self.each(_members(assertion))
                    else:
                        found = [self._templated(check, written) for check in self._checks(assertion)]
                    checks += [self._named(check, written.get("metric")) for check in found]
        return checks

    def weighted(self, assertions: list[tests.Assertion], threshold: Any) -> Check:
        """Converts assertions whose weighted mean score must reach `threshold` into one check."""
        module = self._scope.module
        parts = []
        for written, place in assertions:
            if assertion := self._counted(written, place):
                try:
                    parts.append(f"({written.get('weight', 1)!r}, {self._score(assertion)})")
                except Unconvertible as error:
                    raise Unconvertible(str(error), error.place or place) from None
                if written.get("metric"):
                    assertion.note(
                        "under a `threshold` the assertions became one check, without their metrics."
                    )
        if not parts or number(threshold, "threshold") <= 0:
            raise Unconvertible("with this `threshold`, the answer makes no difference. Raise or remove it.")
        lines = "".join(f"        {part},\n" for part in parts)
        return module.check("weighted", f"_weighted({threshold!r}, [\n{lines}    ])")

    def _counted(self, written: Any, place: Place) -> Assertion | None:
        kind = expect(written, dict, place).get("type") if written else None
        if not isinstance(kind, str):
            raise Unconvertible("this assertion has no `type`. Add one, or correct its `$ref`.", place)
        assertion = Assertion(kind.removeprefix("not-"), kind.startswith("not-"), written, place, self._scope)
        if number(written.get("weight", 1), "weight") == 0:
            assertion.note("an assertion with `weight: 0` can never fail, and was left out.")
            return None
        return assertion

    def _checks(self, assertion: Assertion) -> list[Check]:
        if assertion.kind == "assert-set":
            return [self.weighted(_members(assertion), assertion.written.get("threshold"))]
        checks = convert(assertion)
        for check in checks:
            validate(check, CheckSpec, "as an evalsieve check")
        return checks

    def _score(self, assertion: Assertion) -> str:
        if assertion.kind == "assert-set":  # its score is its mean, whatever its own threshold
            return self._scope.module.score(self.weighted(_members(assertion), 1))
        return " and ".join(f"({self._scope.module.score(check)})" for check in self._checks(assertion))

    def _templated(self, check: Check, written: dict[str, Any]) -> Check:
        """Keeps the user's template where it gives the same text, so that it follows the variables."""
        if "not" in check:
            return {"not": self._templated(check["not"], written)}
        kind, value = next(iter(check.items()))
        if kind not in _RENDERED:
            return check
        template = written.get("value")
        template = (
            [template] if isinstance(value, list) and value and isinstance(value[0], list) else template
        )
        keeps = is_template(repr(template)) and renders_to(value, template, self._variables, self._renderer)
        return check | {kind: template if keeps else nunjucks.literal(value)}

    def _named(self, check: Check, metric: Any) -> Check:
        if not metric or not (name := nunjucks.render(nunjucks.to_jinja(str(metric)), self._scope.vars)):
            return check
        return {
            **check,
            "metric": check.get("metric") or name + "-check" * (name in (REFUSALS, "cost", "latency")),
        }


def _members(assertion: Assertion) -> list[tests.Assertion]:
    if assertion.is_negated or not assertion.written.get("assert"):
        raise Unconvertible("an `assert-set` needs assertions, and has no `not-` form. Correct it.")
    return list(entries(assertion.written["assert"], assertion.place / "assert"))
