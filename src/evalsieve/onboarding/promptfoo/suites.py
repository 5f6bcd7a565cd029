"""promptfoo runs every prompt on every provider. Each such pair is a suite."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evalsieve.onboarding.promptfoo.adapters import PYTHON, language_of
from evalsieve.onboarding.promptfoo.checks.code import Step, step
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.onboarding.promptfoo.models import programs, services
from evalsieve.onboarding.promptfoo.models.providers import Models, spelled_out
from evalsieve.onboarding.promptfoo.names import slug, unused
from evalsieve.onboarding.promptfoo.prompts import Prompt, is_selected
from evalsieve.onboarding.promptfoo.sources import DOCUMENTS, Sources, entries, is_file
from evalsieve.onboarding.promptfoo.tests import Test


class Reading(Struct):
    """How promptfoo's assertions get a provider's answer. Suites with equal readings can share their cases."""

    steps: list[Step] = []
    functions: dict[str, Any] = {}  # the schema of each tool's arguments


class Suite(Struct):
    name: str
    prompt: Prompt
    target: dict[str, Any]  # its keys in the config, but for a template's path
    labels: list[str]  # what `providers:` filters may call its provider
    reading: Reading
    request: dict[str, Any]  # the `Test.request` of the tests that it runs
    for_anthropic: bool = False


def pair_up(
    providers: list[tuple[Any, Place]], prompts: list[Prompt], tests: list[Test], models: Models
) -> list[Suite]:
    """Tests that change the request get suites of their own."""
    suites: list[Suite] = []
    sources, findings = models.sources, models.findings
    for test in {repr(test.request): test for test in tests or [Test(Place(sources.folder))]}.values():
        own = (
            [(test.request["provider"], test.places["provider"])] if "provider" in test.request else providers
        )
        for listed, place in own:
            with findings.attempt(place):
                for written, at in _providers(listed, place, sources):
                    with findings.attempt(at):
                        suites += _of_provider(spelled_out(written, at), at, prompts, test, models)
    many_prompts = len({suite.prompt.name for suite in suites}) > 1
    many_providers = len({suite.name for suite in suites}) > 1
    names: set[str] = set()
    for suite in suites:
        parts = [suite.prompt.name] * (many_prompts or not many_providers) + [suite.name] * many_providers
        suite.name = unused("-on-".join(parts), names)
        names.add(suite.name)
    return suites


def _providers(listed: Any, place: Place, sources: Sources) -> Iterator[tuple[Any, Place]]:
    is_document = is_file(listed) and listed.endswith(DOCUMENTS)
    return entries(*sources.load(listed, place)) if is_document else iter([(listed, place)])


def _of_provider(
    provider: dict[str, Any], place: Place, prompts: list[Prompt], test: Test, models: Models
) -> Iterator[Suite]:
    chosen = [prompt for prompt in prompts if is_selected(prompt.labels, provider.get("prompts"))]
    if prompts and not chosen:
        raise Unconvertible("its `prompts` names no prompt that was converted. Check the labels.")
    identifier, label = provider["id"], str(provider.get("label") or "")
    for prompt in chosen:
        suite = Suite(slug(label), prompt, {}, [identifier, label], Reading(), test.request)
        if identifier == "echo" or programs.is_program(identifier):
            function = (
                f"{PYTHON}:echo" if identifier == "echo" else programs.function("provider", provider, models)
            )
            suite.name = suite.name or slug(identifier.rpartition("/")[2])
            suite.target = {language_of(function): function} | programs.used_files(identifier, models.sources)
        elif services.is_service(identifier):
            suite.name, suite.target = (
                suite.name or "service",
                {"http": services.service(provider, place, models)},
            )
            suite.reading.steps.append(services.response_step(provider, models))
        else:
            overrides = prompt.config | {
                key: value for key, value in test.request.items() if key != "provider"
            }
            _use_model(suite, models.entry(provider, place, overrides), label, models)
        if provider.get("transform"):
            suite.reading.steps.append(step(provider["transform"], models.sources, models.adapters))
        if prompt.template is None:
            settings = {"provider": {"id": identifier, "label": label or None}, "config": prompt.config}
            settings["returns"] = test.returned
            function = models.adapters.function("prompt", prompt.file, prompt.function | settings)
            suite.target["prompt" if "model" in suite.target else "input"] = function
        yield suite


def _use_model(suite: Suite, entry: dict[str, Any], label: str, models: Models) -> None:
    suite.name = suite.target["model"] = models.name(entry, label)
    suite.for_anthropic, params = (
        entry["provider"] == "anthropic",
        models.sources.unlinked(entry.get("params", {})),
    )
    form = params.get("response_format") or params.get("text", {}).get("format")
    shape: dict[str, Any] = (
        {"parsed": True} if isinstance(form, dict) and form.get("type") == "json_schema" else {}
    )
    if (
        tools := params.get("tools")
        or params.get("functions")
        or (entry["provider"] == "bedrock" and params.get("toolConfig"))
    ):
        suite.reading.functions = dict(_functions(tools))
        bedrock = "nova" if "nova" in entry["model"] else "anthropic"
        apis = {"anthropic": "anthropic", "gemini": "gemini", "bedrock": bedrock}
        shape["api"] = (
            apis.get(entry["provider"], entry.get("api", "chat"))
            if "functions" not in params
            else "functions"
        )
    if shape:
        suite.reading.steps.append({"function": f"{PYTHON}:reply", "args": shape})


def _functions(tools: Any) -> Iterator[tuple[str, Any]]:
    """Yields each function's name and schema, from OpenAI's or Gemini's tools. Gemini's types are in capitals."""
    for tool in (tool for tool in (tools if isinstance(tools, list) else [tools]) if isinstance(tool, dict)):
        if (
            inner := tool.get("function")
            or tool.get("functionDeclarations")
            or tool.get("function_declarations")
        ):
            yield from _functions(inner)
        elif "name" in tool and "input_schema" not in tool:
            schema = json.dumps(tool.get("parameters") or {"type": "object", "additionalProperties": False})
            yield (
                tool["name"],
                json.loads(re.sub(r'"type": "[A-Z]+"', lambda found: found[0].lower(), schema)),
            )
