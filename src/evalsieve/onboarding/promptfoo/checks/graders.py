"""Chooses the models for `judge` and `similar` checks."""

from typing import Any

from evalsieve.onboarding.fallback_models import FALLBACK_MODELS
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models import programs
from evalsieve.onboarding.promptfoo.models.providers import Models, UnsupportedProvider, spelled_out
from evalsieve.onboarding.promptfoo.sources import is_code
from evalsieve.onboarding.promptfoo.tests import Test
from evalsieve.providers.config import Model
from evalsieve.providers.names import moving_alias

_ROLES = {"text", "embedding", "classification", "moderation"}
_USUAL = {
    "judge": f"openai:{FALLBACK_MODELS['openai']}",
    "embedding": "openai:embedding:text-embedding-3-large",
}


class Graders:
    def __init__(self, models: Models, judge: str | None) -> None:
        """`judge` is the value of `--judge`, which overrides any judge that the config names."""
        self.defaults: dict[str, str] = {}  # the first of each role; the config names it once
        self._models, self._sources, self._findings = models, models.sources, models.findings
        self._judge = judge

    def program(self, assertion: dict[str, Any], place: Place, test: Test) -> str | None:
        """Returns a reference to the judge, if it is the user's own code."""
        written, at = self._named("judge", assertion, place, test)
        if not written or not programs.is_program((provider := self._provider(written, at))["id"]):
            return None
        self._findings.note(
            at, "this judge is code, so its verdicts are not stored: every run pays for them."
        )
        return programs.function("judge", provider, self._models)

    def choose(self, role: str, assertion: dict[str, Any], place: Place, test: Test) -> dict[str, str]:
        """Returns a check's `model` option, or {} if it uses the default. `role` is "judge" or "embedding"."""
        written, at = self._named(role, assertion, place, test)
        if not written:
            written = _USUAL[role]
            self._findings.note(
                place, f"no {role} model is named, so it is {written}. Change it in `models`."
            )
        try:
            name = self._models.name(self._entry(role, written, at))
        except UnsupportedProvider as error:
            advice = error.advice("--judge" if role == "judge" else None)
            raise Unconvertible(f"the {role} model: {advice}", at) from None
        except Unconvertible as error:
            raise Unconvertible(f"the {role} model: {error}", at) from None
        return {} if self.defaults.setdefault(role, name) == name else {"model": name}

    def _named(self, role: str, assertion: dict[str, Any], place: Place, test: Test) -> tuple[Any, Place]:
        written, at = assertion.get("provider"), place / "provider"
        if not written:
            written, at = test.settings.get("options.provider"), test.places.get("options.provider", place)
            if role == "embedding" and "embed" not in str(written):
                written = None  # a chat model, meant for rubrics
        if isinstance(written, dict) and written.keys() & _ROLES:
            written = written.get("text" if role == "judge" else "embedding")
        return (role == "judge" and self._judge) or written, at

    def _provider(self, written: Any, place: Place) -> dict[str, Any]:
        is_script = isinstance(written, str) and is_code(written)
        return spelled_out(written, place) if is_script else spelled_out(*self._sources.load(written, place))

    def _entry(self, role: str, written: Any, place: Place) -> dict[str, Any]:
        if programs.is_program((provider := self._provider(written, place))["id"]):
            raise Unconvertible("it is code, which cannot give embeddings here. Name a model instead.")
        entry = self._models.entry(provider, place, embeds=role == "embedding")
        if role == "judge" and (advice := moving_alias(Model("openai", entry["model"]))):
            raise Unconvertible(f"a judge must be pinned, and {advice}")
        return entry
