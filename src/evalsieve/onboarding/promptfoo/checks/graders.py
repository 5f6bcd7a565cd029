"""Chooses the models for `judge` and `similar` checks."""

from typing import Any

from evalsieve.onboarding.fallback_models import FALLBACK_MODELS
from evalsieve.onboarding.promptfoo.adapters import is_program
from evalsieve.onboarding.promptfoo.config_files import is_code
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import OR_PROVIDER, Models, provider_mapping
from evalsieve.onboarding.promptfoo.tests import Test
from evalsieve.providers.config import Model
from evalsieve.providers.names import moving_alias

_ROLES = {"text", "embedding", "classification", "moderation"}
_DEFAULT_MODELS = {
    "judge": f"openai:{FALLBACK_MODELS['openai']}",
    "embedding": "openai:embedding:text-embedding-3-large",
}


class Graders:
    def __init__(self, models: Models, judge: str | None) -> None:
        """`judge` is the value of `--judge`, which overrides any judge that the config names."""
        self.defaults: dict[str, str] = {}  # the first of each role; the config names it once
        self.models, self._judge = models, judge

    def program(self, assertion: dict[str, Any], place: Place, test: Test) -> str | None:
        """Returns a reference to the judge, if it is the user's own code."""
        written, at = self._named("judge", assertion, place, test)
        if not written or not is_program((provider := self._provider(written, at))["id"]):
            return None
        at.note("this judge is code, so its verdicts are not stored: every run pays for them.")
        return self.models.adapters.program("judge", provider)

    def choose(self, role: str, assertion: dict[str, Any], place: Place, test: Test) -> dict[str, str]:
        """Returns a check's `model` option, or {} if it uses the default. `role` is "judge" or "embedding"."""
        written, at = self._named(role, assertion, place, test)
        if not written:
            place.note(f"no {role} model is named, so it is {_DEFAULT_MODELS[role]}. Change it in `models`.")
        try:
            if is_program((provider := self._provider(written or _DEFAULT_MODELS[role], at))["id"]):
                raise Unconvertible(
                    "it is code, which cannot give embeddings or compare answers. Name a model instead."
                )
            entry = self.models.entry(provider, at, {}, embeds=role == "embedding")
            if role == "judge" and (advice := moving_alias(Model("openai", entry["model"]))):
                raise Unconvertible(f"a judge must be pinned, and {advice}")
        except Unconvertible as error:
            message = str(error).replace(OR_PROVIDER, "; or pass --judge" if role == "judge" else "")
            raise Unconvertible(f"the {role} model: {message}", at) from None
        name = self.models.name(entry)
        return {} if self.defaults.setdefault(role, name) == name else {"model": name}

    def _named(self, role: str, assertion: dict[str, Any], place: Place, test: Test) -> tuple[Any, Place]:
        """Returns the provider that the assertion, its test or `--judge` names for the role, and its place."""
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
        return provider_mapping(
            *((written, place) if is_script else self.models.sources.load(written, place))
        )
