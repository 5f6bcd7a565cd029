"""Builds a suite for each pair of prompt and provider."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evalsieve.onboarding.names import slug, unused
from evalsieve.onboarding.promptfoo.adapters import PYTHON, Step, code_keys, is_program
from evalsieve.onboarding.promptfoo.config_files import DOCUMENTS, entries, is_file
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import Models, provider_mapping
from evalsieve.onboarding.promptfoo.models.services import is_service, service
from evalsieve.onboarding.promptfoo.prompts import Prompt, is_selected
from evalsieve.onboarding.promptfoo.tests import Test
from evalsieve.schema import as_dict, as_list


class OutputFormat(Struct):
    """How promptfoo presents a provider's answer to assertions. Suites with the same one share their cases."""

    steps: list[Step] = []
    functions: dict[str, Any] = {}  # the schema of each tool's arguments


class Suite(Struct):
    name: str
    prompt: Prompt
    labels: list[str]  # what `providers:` filters may call its provider
    output_format: OutputFormat
    request: dict[str, Any]  # the `Test.request` of the tests that it runs
    target: dict[str, Any] = {}  # its keys in the config, but for the prompt
    function: str = ""  # that computes the prompt
    for_anthropic: bool = False


def build_suites(
    providers: list[tuple[Any, Place]], prompts: list[Prompt], tests: list[Test], models: Models
) -> list[Suite]:
    """Returns the suites. Tests that override the provider or its settings get suites of their own."""
    suites: list[Suite] = []
    for test in {repr(test.request): test for test in tests}.values():
        own = test.settings.get("provider")
        for listed, place in [(own, test.places["provider"])] if own is not None else providers:
            with place.attempt():
                is_document = is_file(listed) and listed.endswith(DOCUMENTS)
                for written, at in (
                    entries(*models.sources.load(listed, place)) if is_document else [(listed, place)]
                ):
                    with at.attempt():
                        suites += _of_provider(provider_mapping(written, at), at, prompts, test, models)
    many_prompts = len({suite.prompt.name for suite in suites}) > 1
    many_providers, names = len({suite.name for suite in suites}) > 1, set[str]()
    for suite in suites:
        parts = [suite.prompt.name] * (many_prompts or not many_providers) + [suite.name] * many_providers
        suite.name = unused("-on-".join(parts), names)
        names.add(suite.name)
    return suites


def _of_provider(
    provider: dict[str, Any], place: Place, prompts: list[Prompt], test: Test, models: Models
) -> Iterator[Suite]:
    chosen = [prompt for prompt in prompts if is_selected(prompt.labels, provider.get("prompts"))]
    if prompts and not chosen:
        raise Unconvertible("its `prompts` names no prompt that was converted. Check the labels.")
    identifier, label, adapters = provider["id"], str(provider.get("label") or ""), models.adapters
    for prompt in chosen:
        suite = Suite(slug(label), prompt, [identifier, label], OutputFormat(), test.request)
        if identifier == "echo" or is_program(identifier):
            suite.name = suite.name or slug(identifier.rpartition("/")[2])
            function = f"{PYTHON}:echo" if identifier == "echo" else adapters.program("provider", provider)
            suite.target = code_keys(function)
            if identifier.startswith("exec:"):  # not every language is traced, so any file may matter
                suite.target["uses"] = [
                    f"{models.sources.reference(models.sources.root)}/**".removeprefix("./")
                ]
        elif is_service(identifier):
            suite.name = suite.name or "service"
            suite.target["http"], suite.output_format.steps = service(provider, place, adapters)
        else:
            overrides = prompt.config | {key: v for key, v in test.request.items() if key != "provider"}
            entry = models.entry(provider, place, overrides)
            suite.name = suite.target["model"] = models.name(entry, label)
            suite.for_anthropic = entry["provider"] == "anthropic"
            suite.output_format = _output_format(
                entry, models.sources.read_file_keys(entry.get("params", {}))
            )
        if provider.get("transform"):
            suite.output_format.steps.append(adapters.step(provider["transform"]))
        if prompt.template is None:
            settings = {"provider": {"id": identifier, "label": label or None}, "config": prompt.config}
            settings["returns"] = test.returned
            suite.function = adapters.function("prompt", prompt.file, prompt.function | settings)
        yield suite


def _output_format(model: dict[str, Any], params: dict[str, Any]) -> OutputFormat:
    form = as_dict(params.get("response_format") or params.get("text", {}).get("format"))
    shape: dict[str, Any] = {"parsed": True} if form.get("type") == "json_schema" else {}
    tools = params.get("tools") or params.get("functions")
    if tools or (model["provider"] == "bedrock" and params.get("toolConfig")):
        bedrock = "nova" if "nova" in model["model"] else "anthropic"
        apis = {"anthropic": "anthropic", "gemini": "gemini", "bedrock": bedrock}
        api = apis.get(model["provider"], model.get("api", "chat"))
        shape["api"] = "functions" if "functions" in params else api
    return OutputFormat(
        [{"function": f"{PYTHON}:reply", "args": shape}] if shape else [], dict(_functions(tools))
    )


def _functions(tools: Any) -> Iterator[tuple[str, Any]]:
    """Yields each function's name and schema, from OpenAI's or Gemini's tools. Gemini's types are in capitals."""
    for tool in map(as_dict, as_list(tools)):
        for key in ("function", "functionDeclarations", "function_declarations"):
            yield from _functions(tool[key]) if key in tool else ()
        if "name" in tool and "input_schema" not in tool:
            schema = json.dumps(tool.get("parameters") or {"type": "object", "additionalProperties": False})
            yield tool["name"], json.loads(re.sub(r'"type": "[A-Z]+"', lambda m: m[0].lower(), schema))
