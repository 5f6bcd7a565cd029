"""From the command's options to candidates: each is the suite's config with a small edit."""

import re
import shlex
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from posixpath import relpath
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.plan.compare.models import find_model
from evalsieve.project.project import Project, Suite
from evalsieve.project.prompt_formats import prompt_path
from evalsieve.providers.config import Model

MOST_CANDIDATES = 100


class Choices(Struct, frozen=True):
    """The values of `--model`, `--prompt` and `--env`."""

    models: Sequence[str] = ()
    prompts: Sequence[str] = ()
    envs: Sequence[str] = ()


class Candidate(Struct, frozen=True):
    name: str
    settings: dict[str, Any] = {}  # the suite's keys that it sets; none for the current configuration
    new_models: dict[str, Model] = {}

    def suite(self, current: Suite) -> Suite:
        """It has the current suite's very cases, and so its checks and its judge."""
        if not self.settings:
            return current
        project, env = current.project, current.config.env | self.settings.get("env", {})
        edited = replace(current.config, **self.settings | {"env": env})
        config = replace(
            project.config, models=project.config.models | self.new_models, suites={current.name: edited}
        )
        # A project of its own gets its own copy of the code, so no cache on disk passes answers between candidates.
        suite = Project(project.revision, project.path, config).suites[current.name]
        suite.cases, suite.holdout = current.cases, []
        return suite

    def edit(self, current: Suite) -> dict[str, Any]:
        """The keys to merge into the config. The old model's entry stays, since a judge may be using it."""
        config, suites = current.project.config, {current.name: self.settings}
        if not self.new_models:
            return {"suites": suites}
        for name, other in config.suites.items():  # with a second model, none is the default any more
            if other.prompt and not other.model and name != current.name:
                suites[name] = {"model": next(iter(config.models))}
        return {
            "models": msgspec.to_builtins(self.new_models),
            "suites": suites,
        }


def candidates_for(suite: Suite, choices: Choices) -> list[Candidate]:
    """The current configuration, and then every combination of the choices with each other and with it."""
    _refuse_unfitting(suite, choices)
    axes = [axis for axis in (_models(suite, choices.models), _prompts(suite, choices.prompts)) if axis]
    if choices.envs:
        axes.append([Candidate("" if axes else "current"), *map(_with_env, dict.fromkeys(choices.envs))])
    candidates = [
        Candidate(
            " + ".join(part.name for part in parts if part.name),
            {key: value for part in parts for key, value in part.settings.items()},
            parts[0].new_models,
        )
        for parts in product(*axes)
    ]
    if len(candidates) > MOST_CANDIDATES:
        raise InputError(f"That makes {len(candidates)} candidates. Compare up to {MOST_CANDIDATES} at once.")
    if len(candidates) == 1:
        raise InputError(f"That is what {suite.name} has now. Name another candidate to compare it with.")
    return candidates


def _refuse_unfitting(suite: Suite, choices: Choices) -> None:
    config = suite.config
    if not (choices.models or choices.prompts or choices.envs):
        options = "--model NAME or --prompt FILE" if config.prompt else "--env NAME=VALUE"
        raise InputError(f"Name the candidates, with {options} for each.")
    if choices.envs and (config.prompt or config.http):
        fix = "Use --model or --prompt." if config.prompt else "Its service has variables of its own."
        raise InputError(f"--env is for code that evalsieve starts, and {suite.name} has none. {fix}")
    if (choices.models and not config.prompt) or (choices.prompts and not (config.prompt or config.input)):
        raise InputError(
            f"The code of {suite.name} chooses its own model and prompt. Name the variables that it reads "
            "instead, as in --env MODEL=a --env MODEL=b."
        )


def _models(suite: Suite, texts: Sequence[str]) -> list[Candidate]:
    if not texts:
        return []
    models = dict(suite.project.config.models)
    current = suite.config.model or next(iter(models))
    named: dict[str, str] = {}  # each entry, and how the user first spelt it
    for text in texts:
        name, model = find_model(text, models, current)
        models[name] = model
        named.setdefault(name, text)
    own = Candidate(named.pop(current, current))
    new = models.keys() - suite.project.config.models.keys()
    return [
        own,
        *(Candidate(text, {"model": n}, {n: models[n]} if n in new else {}) for n, text in named.items()),
    ]


def _prompts(suite: Suite, texts: Sequence[str]) -> list[Candidate]:
    if not texts:
        return []
    key = "prompt" if suite.config.prompt else "input"
    current, named = getattr(suite.config, key), {_as_in_config(suite.project, text): text for text in texts}
    own = Candidate(named.pop(current, current))
    return [own, *(Candidate(text, {key: written}) for written, text in named.items())]


def _as_in_config(project: Project, text: str) -> str:
    """A path counts from the working directory if it is there, and otherwise from the config's folder."""
    file, mark, name = (text, "", "") if Path(text).is_file() else text.rpartition(":")
    if file and Path(file).is_file():
        located = project.locate(str(Path(file).resolve()))
        return relpath(located, project.folder or ".") + mark + name
    if (path := prompt_path(project, text)) and project.revision.exists(path):
        return text
    raise InputError(f"--prompt {text}: there is no such file. Check the path.")


def _with_env(text: str) -> Candidate:
    example = 'Write one candidate as --env "MODEL=small TOP_K=3".'
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--env: {str(error).lower()}. {example}") from None
    if not words or not all(re.match(r"[A-Za-z_]\w*=", word) for word in words):
        raise InputError(f"--env takes NAME=VALUE pairs. {example}")
    if re.search(r"=[^\s'\"]*[,;]([A-Z_][A-Z0-9_]*=|\s)", text):
        raise InputError(
            f"--env separates variables by spaces, and needs quotes around this value. {example}"
        )
    return Candidate(text, {"env": dict(word.split("=", 1) for word in words)})
