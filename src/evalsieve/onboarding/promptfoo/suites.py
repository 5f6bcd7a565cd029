"""promptfoo runs every prompt on every provider. Each such pair is a suite."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from evalsieve.onboarding.promptfoo.findings import Findings, Place, Unconvertible
from evalsieve.onboarding.promptfoo.models.providers import Models, spelled_out
from evalsieve.onboarding.promptfoo.names import unused
from evalsieve.onboarding.promptfoo.prompts import Prompt, is_selected
from evalsieve.onboarding.promptfoo.sources import DOCUMENTS, Sources, entries, is_file


class Suite(Struct):
    name: str
    prompt: Prompt
    model: str
    labels: list[str]  # what `providers:` filters may call its provider
    is_structured: bool


def pair_up(
    providers: Iterable[tuple[Any, Place]],
    prompts: list[Prompt],
    models: Models,
    sources: Sources,
    findings: Findings,
) -> list[Suite]:
    suites: list[Suite] = []
    for listed, place in providers:
        with findings.attempt(place):
            is_document = is_file(listed) and listed.endswith(DOCUMENTS)
            for written, at in entries(*sources.load(listed, place)) if is_document else [(listed, place)]:
                with findings.attempt(at):
                    suites += _of_provider(spelled_out(written, at), at, prompts, models, findings)
    many_prompts = len({suite.prompt.name for suite in suites}) > 1
    many_models = len({suite.model for suite in suites}) > 1
    names: set[str] = set()
    for suite in suites:
        parts = [suite.prompt.name] * (many_prompts or not many_models) + [suite.model] * many_models
        suite.name = unused("-on-".join(parts), names)
        names.add(suite.name)
    return suites


def _of_provider(
    provider: dict[str, Any], place: Place, prompts: list[Prompt], models: Models, findings: Findings
) -> list[Suite]:
    if not prompts:
        models.entry(provider, place)  # so that its own faults are listed too
    chosen = [prompt for prompt in prompts if is_selected(prompt.labels, provider.get("prompts"))]
    if prompts and not chosen:
        raise Unconvertible("its `prompts` names no prompt that was converted. Check the labels.")
    label = str(provider.get("label") or "")
    suites = []
    for prompt in chosen:
        entry = models.entry(provider, place, prompt.config)
        if entry["provider"] == "anthropic" and not prompt.is_chat:
            _review_for_anthropic(prompt, findings)
        shape = entry.get("params", {}).get("response_format")
        is_structured = isinstance(shape, dict) and shape.get("type") == "json_schema"
        suites.append(Suite("", prompt, models.name(entry, label), [provider["id"], label], is_structured))
    return suites


def _review_for_anthropic(prompt: Prompt, findings: Findings) -> None:
    """promptfoo reworks a text prompt for this provider alone."""
    if re.search(r"(?m)^\s*(system|user|assistant|thinking):", prompt.messages[0]["content"]):
        raise Unconvertible(
            "for Anthropic, promptfoo splits this prompt into messages at lines such as `system:`. "
            "Write it as a list of messages.",
            prompt.place,
        )
    findings.note(
        prompt.place, "for Anthropic, promptfoo drops a text prompt's blank lines and indents. They now stay."
    )
