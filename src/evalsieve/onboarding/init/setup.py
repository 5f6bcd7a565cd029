"""Writes the files that a project lacks, and lists the steps that are left to the user."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from evalsieve.errors import InputError
from evalsieve.forges.event import ForgeName
from evalsieve.forges.sticky import review_status_name, status_name
from evalsieve.onboarding.codeowners import OWNER, CodeOwners, gate_files
from evalsieve.onboarding.init.models import ModelOptions
from evalsieve.onboarding.init.pipelines import pipeline_files
from evalsieve.onboarding.init.source import Source
from evalsieve.onboarding.init.starter import starter_files
from evalsieve.onboarding.keys import sign_ins
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.onboarding.repository import detect_forge, origin
from evalsieve.project.git import git_or_none
from evalsieve.project.project import CONFIG_NAMES, Project, open_project
from evalsieve.project.revision import WorkingTree


class InitOptions(NamedTuple):
    """The options of `evalsieve init`."""

    model: ModelOptions
    source: Source | None
    forge: ForgeName | None
    owner: str | None
    forks: bool
    nightly: bool


def set_up(folder: Path, options: InitOptions, echo: Callable[[str], None]) -> list[str]:
    """Writes the files, reports each through `echo`, and returns the steps that are left to the user."""
    tree = WorkingTree(folder)
    forge = options.forge or detect_forge(tree.root)
    _validate(options, forge)
    config = next(
        (folder / name for name in CONFIG_NAMES if (folder / name).exists()), folder / CONFIG_NAMES[0]
    )
    steps: list[str] = []
    if config.exists():
        echo(f"kept   {tree.path_of(config)}")
    else:
        files, steps = starter_files(tree, tree.path_of(config), options.model, os.environ)
        _write(tree.root, files, echo)
    project = open_project(config)
    if options.source is None:
        raise InputError(
            "No workflow was written, because this copy of evalsieve does not record where it came from. "
            "Run `evalsieve init --source OWNER/REPO@COMMIT` to add it."
        )
    needs = JobNeeds(project)
    pipelines, notes = pipeline_files(
        project, needs, forge, options.source, forks=options.forks, nightly=options.nightly
    )
    _write(tree.root, pipelines, echo)
    notes += _left_to_install(project, needs)
    notes += _obstacles(project, options.source, None if options.forge else forge)
    notes += _add_owners(project, forge, list(pipelines), options.owner, echo)
    return [
        *steps,
        *notes,
        *_forge_steps(project, needs, forge),
        "Run `evalsieve doctor` to check all of this.",
    ]


def _obstacles(project: Project, source: Source, detected: ForgeName | None) -> Iterator[str]:
    """Yields a warning for each thing that would keep the generated workflows from running."""
    remote = origin(project.revision.root)
    if detected == "github" and remote and "github" not in remote.server:
        yield (
            f"The workflows are for GitHub. If {remote.server} is not one, delete what was written "
            "under .github/, and run `evalsieve init --forge gitlab` or `--forge gitea`."
        )
    if source.is_local:
        step, pin = (
            ("Push that clone to a forge", "OWNER/REPO@COMMIT")
            if source.commit
            else ("Upload that file", f"URL#sha256={source.sha256}")
        )
        yield (
            f"The workflows install evalsieve from {source.url}, which a hosted runner cannot reach. {step}, "
            f"delete the workflows, and run `evalsieve init --source {pin}`."
        )
    for cloud in sign_ins(project):
        yield f"Sign in to {cloud.cloud} in each CI job that calls a model, as with the `{cloud.action}` action."
    for name, model in project.config.models.items():
        if urlsplit(model.base_url or "").hostname in ("localhost", "127.0.0.1", "::1"):
            yield f"Model `{name}` is on this machine. Start it in the CI job too, or use your own runner."


def _left_to_install(project: Project, needs: JobNeeds) -> Iterator[str]:
    for suite, line in needs.missing_setups.items():
        yield f"Suite `{suite}` loads code that must be built. Give it `setup: {line}` in {project.path}."
    if file := needs.file_without_loader:
        yield f"Add tsx to `devDependencies`: the job's Node cannot load {file} by itself."
    for program in needs.other_runtimes:
        yield f"A suite runs `{program}`. Add a step that installs it and its packages, before the check."
    for toolchain in needs.toolchains:
        if not toolchain.manifests and (packages := toolchain.third_party_imports):
            yield f"No manifest lists {', '.join(packages)}. Add a step that installs them, before the check."


def _validate(options: InitOptions, forge: ForgeName) -> None:
    if options.forks and forge != "github":
        raise InputError(
            "--forks writes a workflow_run workflow, which only GitHub runs this way. Leave it out."
        )
    if options.owner and not all(map(OWNER.fullmatch, options.owner.split())):
        raise InputError("--owner takes @user, @organization/team or an email address.")


def _write(root: Path, files: Mapping[str, str], echo: Callable[[str], None]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (root / path).open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
            echo(f"wrote  {path}")
        except FileExistsError:
            echo(f"kept   {path}")


def _add_owners(
    project: Project, forge: ForgeName, pipelines: list[str], owner: str | None, echo: Callable[[str], None]
) -> list[str]:
    """Adds CODEOWNERS rules for the gate's unowned files, and returns notes for the user.

    Owned files get none: the last matching rule wins, so a new one would displace their owner.
    """
    root, owners = project.revision.root, CodeOwners(project.revision, forge)
    if not (paths := owners.unowned([*gate_files(project), *pipelines, owners.path])):
        echo(f"kept   {owners.path}")
        return []
    email = None if forge == "gitea" else git_or_none(root, "config", "user.email")
    if not (chosen := owner or (email if email and OWNER.fullmatch(email) else None)):
        return [
            "Run `evalsieve init --owner @TEAM` to add CODEOWNERS lines for the prompts, cases and workflows."
        ]
    lines = ["# These decide what evalsieve lets through.", *(owners.line(path, chosen) for path in paths)]
    (root / owners.path).parent.mkdir(parents=True, exist_ok=True)
    with (root / owners.path).open("a", encoding="utf-8", newline="\n") as file:
        file.write("\n" * owners.exists + "\n".join(lines) + "\n")
    echo(f"added  lines to {owners.path}" if owners.exists else f"wrote  {owners.path}")
    return (
        []
        if owner
        else [f"{owners.path} names {chosen}. Nobody can approve their own change, so name a team."]
    )


def _forge_steps(project: Project, needs: JobNeeds, forge: ForgeName) -> list[str]:
    """Returns what the user must set up on the forge: secrets and branch protection."""
    optional = [each.name for each in needs.variables if each.is_optional and each.is_secret]
    secrets = [name for name in needs.secrets if name not in optional]
    unset = [each for each in needs.settings if not each.example]
    needed = [each.name for each in unset if each.is_required]
    optional += [each.name for each in unset if not each.is_required]
    others = [f"Add the CI variable{'s' * (len(needed) > 1)} {', '.join(needed)}."] if needed else []
    others += [f"The code also reads {', '.join(optional)}. Add any that it needs."] if optional else []
    if forge == "gitlab":
        variables = ", ".join([*secrets, "GITLAB_TOKEN (scopes api and write_repository)"])
        return [
            f"Add masked, unprotected CI/CD variables: {variables}.",
            *others,
            'Switch on "Pipelines must succeed".',
        ]
    required = [status_name(project.path)]
    if project.config.gate.review == "required":
        required.append(review_status_name(project.path))
    return [
        *([f"Add the repository secret{'s' * (len(secrets) > 1)} {', '.join(secrets)}."] if secrets else []),
        *others,
        f"Protect the default branch: require `{'` and `'.join(required)}`, and a code owner's review.",
    ]
