"""Chooses each suite's model: by the options, else the prompt file's own, else the repository's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from evalsieve.errors import InputError
from evalsieve.onboarding.fallback_models import FALLBACK_MODELS, FALLBACK_OLLAMA_MODEL
from evalsieve.onboarding.promptfoo.models.vendors import VENDORS
from evalsieve.onboarding.stack import GATEWAY_KEY, OPENAI_COMPATIBLE, SERVICES, Stack
from evalsieve.project.prompt_file import PromptFile
from evalsieve.project.validation import convert
from evalsieve.providers.config import Model
from evalsieve.providers.registry import PROVIDERS

_OLLAMA_URL = "http://localhost:11434/v1"
_GATEWAY = {"base_url": "https://ai-gateway.vercel.sh/v1", "api_key_env": GATEWAY_KEY}
_SERVICE_BY_NAME = {  # as prompt files call them
    **{name: name for name in SERVICES},
    **dict.fromkeys(("azure_openai", "azure-openai", "foundry"), "azure"),
    **dict.fromkeys(("googleai", "google"), "gemini"),
    **dict.fromkeys(("aws-bedrock", "aws"), "bedrock"),
    "vertexai": "vertex",
}
_MAKERS = ("openai", "anthropic", "gemini")  # a model's name alone points to one of these


class ModelOptions(NamedTuple):
    provider: str | None
    model: str | None
    base_url: str | None


class ModelChooser:
    """Chooses each suite's model, and collects `notes` on what the user must still fill in."""

    def __init__(self, options: ModelOptions, stack: Stack, environ: Mapping[str, str]) -> None:
        self._options, self._stack = options, stack
        with_key = (name for name in FALLBACK_MODELS if environ.get(PROVIDERS[name].default_key_variable))
        self._usual = stack.service or next(with_key, None)
        self._router = self._usual if self._usual in ("gateway", *OPENAI_COMPATIBLE) else "openrouter"
        self.notes: dict[str, None] = {}

    def choose(self, file: PromptFile | None) -> Model:
        provider, model, base_url = self._options
        if base_url and not model:
            raise InputError("--base-url needs --model, the name that the server knows the model by.")
        its_service, its_model = self._of_file(file) if file else (None, None)
        if provider or base_url:
            service = "vertex" if (provider, self._usual) == ("gemini", "vertex") else provider or "openai"
            return self._model(service, model or (its_model if its_service == service else None))
        if model:
            return self._model(self._router if "/" in model else self._serving(model) or self._usual, model)
        by_name = next(filter(None, map(self._serving, self._stack.models)), None)
        return self._model(its_service or self._usual or by_name, its_model)

    def _of_file(self, file: PromptFile) -> tuple[str | None, str | None]:
        """Returns the service and model that a prompt file names. In `openai/NAME`, the prefix is only the maker."""
        if file.provider:
            service = _SERVICE_BY_NAME.get(file.provider.lower())
            return service, file.model if service else None
        if not file.model:
            return None, None
        name = file.model.rpartition("/")[2]
        if "/" in file.model and (self._usual == "openrouter" or not self._serving(name)):
            return "openrouter", file.model
        return self._serving(name), name

    def _serving(self, model: str) -> str | None:
        """Returns the usual service if it may have the model, or else the model's maker."""
        maker = next((name for name in _MAKERS if re.match(SERVICES[name].model, model)), None)
        if not self._usual or (self._usual == "azure" and maker not in (None, "openai")):
            return maker
        return self._usual if re.match(SERVICES[self._usual].model, model) else maker

    def _model(self, service: str | None, model: str | None) -> Model:
        service = service or "openrouter"
        if service in OPENAI_COMPATIBLE:
            return self._compatible(service, model or self._stack.model_on(service))
        provider = {"ollama": "openai", "gateway": "openai", "vertex": "gemini"}.get(service, service)
        if not (model := model or self._stack.model_on(service)):
            like = "openrouter" if service == "gateway" else provider  # both name the model's maker
            model = FALLBACK_OLLAMA_MODEL if service == "ollama" else FALLBACK_MODELS[like]
            self.notes[f"No model is named here, so {model} is a guess. Change it to production's."] = None
        base_url = self._options.base_url or (_OLLAMA_URL if service == "ollama" else None)
        keys = {"provider": provider, "model": model, "base_url": base_url}
        if service == "gateway" and not base_url:
            keys |= _GATEWAY
        if service == "anthropic" and not (base_url or self._options.model):  # gateways write claude-x-4.5
            keys["model"] = model.replace(".", "-")
        if service == "bedrock" and not base_url:
            keys["region"] = self._stack.aws_region or "us-east-1"
        if service == "vertex" and not base_url:
            keys["region"] = "global"
            self.notes["Add your Google Cloud `project` to the model, and check its `region`."] = None
        if service == "azure" and not base_url:
            self.notes["Add `base_url: https://RESOURCE.openai.azure.com` to the Azure model."] = None
        return convert(keys, Model, "The model")

    def _compatible(self, service: str, model: str | None) -> Model:
        if not model:
            self.notes["No model is named here. Replace `MODEL` with the one that production uses."] = None
        address = {"base_url": VENDORS[service].url, "api_key_env": VENDORS[service].key}
        return convert({"provider": "openai", "model": model or "MODEL", **address}, Model, "The model")
