"""One promptfoo assertion, and the values that it has for one case."""

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo.adapters import Adapters, Step
from evalsieve.onboarding.promptfoo.checks.graders import Graders
from evalsieve.onboarding.promptfoo.config_files import ConfigFiles, is_file, number
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.suites import OutputFormat
from evalsieve.onboarding.promptfoo.tests import Test
from evalsieve.project.formats import nunjucks
from evalsieve.project.renderer import Renderer, is_template, map_strings


class Scope(Struct):
    """The context needed to convert one case's assertions."""

    adapters: Adapters
    graders: Graders
    renderer: Renderer
    test: Test
    vars: dict[str, Any]  # as promptfoo's assertions see them
    own_vars: dict[str, Any]  # as evalsieve's templates see them
    computed: set[str]  # the variables that have no value until their code runs
    output_format: OutputFormat

    @property
    def sources(self) -> ConfigFiles:
        return self.adapters.sources

    @property
    def test_steps(self) -> list[Step]:
        written = self.test.settings.get("options.transform") or self.test.settings.get("options.postprocess")
        return [self.adapters.step(written)] if written else []


class Assertion(Struct):
    kind: str  # without `not-`
    is_negated: bool
    written: dict[str, Any]
    place: Place
    scope: Scope
    is_scored: bool = False  # the verdict depends on its score

    @property
    def value(self) -> Any:
        """The `value`, with files loaded and templates rendered for this case."""
        written = self.written.get("value")
        return list(map(self._filled, written)) if isinstance(written, list) else self._filled(written)

    @property
    def text(self) -> str:
        value = self.value
        if isinstance(value, list | dict) or not (text := nunjucks.printed(value)):
            raise Unconvertible(f"`{self.kind}` needs text as its `value`, and this has none. Give it some.")
        return text

    @property
    def metric(self) -> str:
        return str(nunjucks.render(str(self.written.get("metric") or ""), self.scope.vars))

    @property
    def file(self) -> str | None:
        """The path from the new config to the file that holds the value, if one does."""
        written, sources = self.written.get("value"), self.scope.sources
        return sources.reference(sources.files(str(written))[0]) if is_file(written) else None

    @property
    def context_transform(self) -> Any:
        return self.kind.startswith("context-") and self.written.get("contextTransform")

    @property
    def result_rules(self) -> dict[str, Any]:
        """The adapter's settings for reading a result. It applies `not-` itself, so that a crash still fails."""
        rules: dict[str, Any] = {"threshold": self.threshold()} if "threshold" in self.written else {}
        flags = {"negated": self.is_negated, "scored": self.is_scored}
        return rules | {name: True for name, is_set in flags.items() if is_set}

    def threshold(self, default: float | None = None) -> float:
        return number(self.written.get("threshold", default), "threshold")

    def template_for(self, value: Any) -> Any:
        """Returns a template that renders to `value`, preferring the user's own template or file."""
        template = self.written.get("value")
        if self.file:
            template = f"{{% filter trim %}}{{% include {self.file!r} %}}{{% endfilter %}}"
        elif isinstance(value, list) and value and isinstance(value[0], list):
            template = [template]
        fill, variables = self.scope.renderer.fill, {"input": "", **self.scope.own_vars}
        with suppress(InputError):
            if is_template(repr(template)) and fill(template, "template", variables) == value:
                return template
        if self.file:
            self.place.note("the value in this file was copied into the check.")
        return map_strings(value, _literal)

    def _filled(self, value: Any) -> Any:
        if isinstance(value, str) and value.startswith("package:"):
            raise Unconvertible("its `value` comes from a package. Call that from a file of your own.")
        if is_file(value):
            return self.scope.sources.load(value, self.place)[0]
        if not isinstance(value, str) or not is_template(value):
            return value
        for name in sorted(nunjucks.variables_of(value) & self.scope.computed):
            raise Unconvertible(f"its `value` names `{name}`, which code computes. Use a code assertion.")
        return nunjucks.render(value, self.scope.vars)


def _literal(text: str) -> str:
    return re.sub(r"\{[{%#]+", lambda found: f"{{{{ '{found[0]}' }}}}", text)
