"""Generates a first config, with a suite and a case file for each entry point and prompt that is found."""

import posixpath
import re
from collections.abc import Mapping

from evalsieve.onboarding.init.code.sources import SourceFiles
from evalsieve.onboarding.init.imported import files_for, imported_files
from evalsieve.onboarding.init.models import ModelChooser, ModelOptions
from evalsieve.onboarding.init.prompts import FoundPrompt, find_prompts
from evalsieve.onboarding.init.targets import FoundTarget, TargetFinder, draft_project
from evalsieve.onboarding.names import numbered
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.onboarding.needs.manifests import read_manifest, value_at
from evalsieve.onboarding.render import render
from evalsieve.onboarding.stack import find_stack
from evalsieve.project.cases import STARTER_TAG
from evalsieve.project.revision import Revision, join
from evalsieve.providers.config import Model
from evalsieve.schema import as_list

_MAX_SUITES = 20
_MAX_EXPLAINED = 5
_GENERIC_WORDS = (
    "prompt",
    "prompts",
    "system",
    "build",
    "get",
    "make",
    "default",
    "index",
    "src",
    "lib",
    "ai",
)
_FIRST_PROMPT = "prompts/assistant.md"


def starter_files(
    revision: Revision, config: str, options: ModelOptions, environ: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Returns each file's text by its path, and notes for the user."""
    folder = posixpath.dirname(config)
    evals, suites = _cases_folder(revision, folder), {}
    found, files, notes = _find(revision, config, evals)
    if not found:
        files[join(folder, _FIRST_PROMPT)] = (
            "You are a helpful assistant. Answer in at most three sentences.\n"
        )
        found = [FoundPrompt(_FIRST_PROMPT, {}, True)]
        notes.append(
            f"No prompt was found to send, so {_FIRST_PROMPT} is a stand-in. Point `prompt:` at "
            "yours, or test your code with `python:`, `javascript:` or `command:`."
        )
    if left_out := found[_MAX_SUITES:]:
        notes.append(
            f"{len(left_out)} more prompts, from {left_out[0].path} on, got no suite. Add any you need."
        )
    imported, cases = imported_files(revision, folder), {}
    for each in found[:_MAX_SUITES]:
        name = next(
            name
            for name in numbered(_suite_name(each.path))
            if name not in suites
            and ((path := f"{evals}/{name}.yaml") in imported or not revision.exists(join(folder, path)))
        )
        suites[name] = each
        if own := files_for(name, imported, len(found) == 1):
            cases[name] = own if len(own) > 1 else own[0]
            continue
        cases[name] = f"{evals}/{name}.yaml"
        files[join(folder, f"{evals}/{name}.yaml")] = render("cases.yaml", found=each, tag=STARTER_TAG)
    chooser = ModelChooser(options, find_stack(revision, folder), environ)
    prompts = {name: each for name, each in suites.items() if isinstance(each, FoundPrompt)}
    models, model_of = _named({name: chooser.choose(prompt.file) for name, prompt in prompts.items()})
    if imported and not models:
        models = {"chat": chooser.choose(None)}
    entries = {
        name: (each.kind, each.application if isinstance(each, FoundTarget) else each.path)
        for name, each in suites.items()
    }
    setups = JobNeeds(draft_project(revision, config, entries)).missing_setups
    files[config] = render(
        "evalsieve.yaml",
        models=models,
        model_of=model_of,
        suites=suites,
        setups=setups,
        cases=cases,
        judge=next(iter(models)) if imported else None,
    )
    notes += chooser.notes
    used = {path for paths in cases.values() for path in as_list(paths)}
    notes += [
        f"Add {path} to the `cases` of the suite that it is for." for path in imported if path not in used
    ]
    if started := [name for name in suites if as_list(cases[name])[0] not in imported]:
        name = min(started, key=lambda name: name not in prompts)  # code may have no prompt to draft from
        notes.append(
            f"Replace the starter cases in {join(folder, evals)}/: they catch only refusals. Write your own, or "
            f"{'' if models else 'add an entry to `models` and '}have a model draft a case for each line of the "
            f"prompt. That costs money, and this shows how much: "
            f"evalsieve cases generate {name} --out {evals}/{name}-generated.yaml --dry-run"
        )
    return files, notes


def _find(
    revision: Revision, config: str, evals: str
) -> tuple[list[FoundTarget | FoundPrompt], dict[str, str], list[str]]:
    """Returns the targets and then the prompts that none of them sends, their adapters, and notes for the user."""
    folder = posixpath.dirname(config)
    sources = SourceFiles(revision, folder)
    finder = TargetFinder(revision, config, sources, evals)
    targets, notes = finder.targets, finder.notes
    prompts, refused = find_prompts(revision, folder, sources)
    covered = {place for target in targets for place in target.covers}
    paths = [path for path in refused if path not in covered and re.sub(r":\d+$", ":", path) not in covered]
    notes += [f"{path} got no suite. {refused[path]}" for path in paths[:_MAX_EXPLAINED]]
    if others := paths[_MAX_EXPLAINED : _MAX_EXPLAINED + _MAX_SUITES]:
        notes.append(f"Nor did {', '.join(others)}.")
    uncovered = (each for each in prompts if re.sub(r"(:\w+)\..*", r"\1", each.path) not in covered)
    return [*targets, *uncovered], finder.files, notes


def _cases_folder(revision: Revision, folder: str) -> str:
    """Returns `evals`, or `eval-cases` where setuptools would take `evals` for a package and fail to build."""
    pyproject = read_manifest(revision, join(folder, "pyproject.toml"))
    backend = str(value_at(pyproject, "build-system.build-backend") or "setuptools")
    is_listed = any(
        value_at(pyproject, f"tool.setuptools.{key}") for key in ("packages", "py-modules", "package-dir")
    )
    is_guessed = "project" in pyproject and "setuptools" in backend and not is_listed
    has_either = any(revision.glob(join(folder, name)) for name in ("src", "evals"))
    return "eval-cases" if is_guessed and "build-system" in pyproject and not has_either else "evals"


def _named(by_suite: dict[str, Model]) -> tuple[dict[str, Model], dict[str, str]]:
    """Returns each distinct model by a name, and that name for each suite."""
    distinct = list({repr(model): model for model in by_suite.values()}.values())
    models = dict(zip(numbered("chat"), distinct, strict=False))
    return models, {suite: list(models)[distinct.index(model)] for suite, model in by_suite.items()}


def _suite_name(path: str) -> str:
    """Names a suite after its function, constant or file, or after a folder if those are just "prompt" or "system"."""
    path = re.sub(r"_target\.\w+:run$", "", path)  # an adapter is named after what it calls
    *folders, file = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path).lower().split("/")
    for part in (file.partition(":")[2], file.partition(".")[0], *reversed(folders)):
        if words := [word for word in re.findall(r"[^\W_]+", part) if word not in _GENERIC_WORDS]:
            return "-".join(words)
    return "main"
