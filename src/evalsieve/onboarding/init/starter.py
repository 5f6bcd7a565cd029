"""Generates a first config, with a suite and a case file for each prompt that is found."""

import posixpath
import re
from collections.abc import Mapping

from evalsieve.onboarding.init.models import ModelChooser, ModelOptions
from evalsieve.onboarding.init.prompts import FoundPrompt, find_prompts
from evalsieve.onboarding.render import render
from evalsieve.onboarding.stack import find_stack
from evalsieve.project.revision import Revision, join
from evalsieve.providers.config import Model

STARTER_TAG = "starter"
_MAX_SUITES = 20
_MAX_REFUSALS = 5
_SAYS_NOTHING = ("prompt", "prompts", "system", "build", "get", "make")
_FIRST_PROMPT = "prompts/assistant.md"


def starter_files(
    revision: Revision, config: str, options: ModelOptions, environ: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Returns each file's text by its path, and notes for the user."""
    folder, files, notes = posixpath.dirname(config), {}, []
    prompts, refused = find_prompts(revision, folder)
    notes += [f"{path} got no suite. {why}" for path, why in list(refused.items())[:_MAX_REFUSALS]]
    if others := list(refused)[_MAX_REFUSALS : _MAX_REFUSALS + _MAX_SUITES]:
        notes.append(f"Nor did {', '.join(others)}. Point a suite at one and run it to see why.")
    if not prompts:
        files[join(folder, _FIRST_PROMPT)] = (
            "You are a helpful assistant. Answer in at most three sentences.\n"
        )
        prompts = [FoundPrompt(_FIRST_PROMPT, {}, True)]
        notes.append(
            f"No prompt was found to send, so {_FIRST_PROMPT} is a stand-in. Point `prompt:` at "
            "yours, or test a prompt that lives in code with `python:` or `command:`."
        )
    if left_out := prompts[_MAX_SUITES:]:
        notes.append(
            f"{len(left_out)} more prompts, from {left_out[0].path} on, got no suite. Add any you need."
        )
    suites = {}
    for prompt in prompts[:_MAX_SUITES]:
        stem = name = _suite_name(prompt.path)
        number = 1
        while name in suites or revision.exists(join(folder, f"evals/{name}.yaml")):
            number += 1
            name = f"{stem}-{number}"
        suites[name] = prompt
        files[join(folder, f"evals/{name}.yaml")] = render("cases.yaml", prompt=prompt, tag=STARTER_TAG)
    chooser = ModelChooser(options, find_stack(revision, folder), environ)
    models, model_of = _named({name: chooser.choose(prompt.file) for name, prompt in suites.items()})
    files[config] = render("evalsieve.yaml", models=models, model_of=model_of, suites=suites)
    notes += chooser.notes
    notes.append(
        f"Replace the starter cases in {join(folder, 'evals')}/ with real ones: they catch only refusals."
    )
    return files, notes


def _named(by_suite: dict[str, Model]) -> tuple[dict[str, Model], dict[str, str]]:
    """Returns each distinct model by a name, and that name for each suite."""
    distinct = list({repr(model): model for model in by_suite.values()}.values())
    names = ["chat", *(f"chat-{number}" for number in range(2, len(distinct) + 1))]
    model_of = {suite: names[distinct.index(model)] for suite, model in by_suite.items()}
    return dict(zip(names, distinct, strict=True)), model_of


def _suite_name(path: str) -> str:
    """Names a suite after its prompt's constant or file, or after a folder if those are just "prompt" or "system"."""
    *folders, file = path.lower().split("/")
    for part in (file.partition(":")[2], file.partition(".")[0], *reversed(folders)):
        if words := [word for word in re.findall(r"[^\W_]+", part) if word not in _SAYS_NOTHING]:
            return "-".join(words)
    return "main"
