"""Checks that a CI job installs the runtimes, package managers and packages that the suites' code needs."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsieve.impact.ci.files import CiFiles
from evalsieve.impact.ci.includes import Includes
from evalsieve.onboarding.doctor.finding import Finding, Level
from evalsieve.onboarding.doctor.steps import gate_steps, script_of, working_directory
from evalsieve.onboarding.needs.install import Install
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.onboarding.needs.toolchains import Toolchain
from evalsieve.onboarding.render import render
from evalsieve.onboarding.repository import GITLAB_PIPELINE
from evalsieve.project.revision import Revision
from evalsieve.schema import as_dict, as_list

_INSTALLS = {
    "python": re.compile(
        r"""pip3?["']? +(sync|install\b.*\s["']?(?!pip|uv|poetry|pdm|wheel|setuptools|evalsieve)[\w.])"""
        r"|\b(uv|poetry|pdm|pipenv) (-\S+ \S+ )?(sync|install|run)\b"
    ),
    "node": re.compile(r"\b(npm|pnpm|yarn|bun)\b.* (ci|i|install)\b|\byarn *($|--)|run_install"),
}
# What installs evalsieve or a package manager, and nothing of the project's.
_NOT_THE_PROJECT = re.compile(r"\$home/|evalsieve\S* @|\w://\S*evalsieve|--global|\s-g\s")
_KNOWN_ACTION = re.compile(r"actions/|.*(setup|cache|evalsieve|login|auth|credentials)")
_RUNS_A_SCRIPT = re.compile(
    r"(?m)(^|[;&] *)(make|just|task|nix|mise|tox|nox|conda|pixi|bash|sh|\./\S+)(\s|$)"
)
_OFFICIAL_IMAGE = re.compile(r"(python|node|ubuntu|debian|alpine)(:.*)?")
_ON_HOSTED_RUNNERS = ("npm", "yarn")


class Job(NamedTuple):
    """What a job does up to its `check`."""

    lines: list[str]  # each command or action, with the folder that it runs in
    is_opaque: bool  # its runner, its image or one of its steps may install anything
    image: str | None = None  # on GitLab


def actions_job(workflow: dict[str, Any], job: dict[str, Any], is_hosted: bool) -> Job:
    steps = [as_dict(step) for step in as_list(job.get("steps"))]
    gates = gate_steps(job)
    steps = steps[: next((place + 1 for place, step in enumerate(steps) if step in gates), None)]
    lines, is_opaque = [], not is_hosted or "container" in job
    for step in steps:
        if action := step.get("uses"):
            lines.append(f"uses {action} {step.get('with', '')}")
            is_opaque |= not _KNOWN_ACTION.match(str(action))
        lines += _commands(script_of(step), working_directory(step, job, workflow))
        is_opaque |= bool(_RUNS_A_SCRIPT.search(script_of(step)))
    return Job(lines, is_opaque)


def gitlab_job(revision: Revision, path: str, key: str) -> Job:
    pipelines = (Includes(CiFiles(revision)).pipeline(file) for file in (GITLAB_PIPELINE, path))
    pipeline = next((each for each in pipelines if key in each), {})
    job = as_dict(pipeline.get(key))
    given = job.get("image") or as_dict(pipeline.get("default")).get("image") or pipeline.get("image")
    image, script = str(as_dict(given).get("name", given)), script_of(job)
    is_opaque = not _OFFICIAL_IMAGE.fullmatch(image) or bool(_RUNS_A_SCRIPT.search(script))
    return Job(_commands(script, ""), is_opaque, image)


def check_packages(needs: JobNeeds, path: str, job: Job) -> Iterator[Finding]:
    for toolchain in needs.toolchains:
        if missing := list(_missing(toolchain, job)):
            level: Level = "problem" if any(is_fatal for _, is_fatal in missing) else "warning"
            lacks, suite = " or ".join(what for what, _ in missing), toolchain.code[0].suite.name
            text = f"{path} does not install {lacks}, which suite `{suite}` needs"
            if job.is_opaque:
                level, text = "unknown", f"Whether {path} installs {lacks}, which suite `{suite}` needs"
            yield Finding(level, text, _fix(needs, toolchain, job))


def _missing(toolchain: Toolchain, job: Job) -> Iterator[tuple[str, bool]]:
    """Yields each thing that the job lacks, and whether the suite surely fails without it."""
    text, runtime, version = "\n".join(job.lines), toolchain.runtime, toolchain.version
    if job.image is not None:
        if runtime == "node" and not re.search(
            r"node|\bn[vp]m\b.*(install|use) +v?\d", f"{job.image}\n{text}"
        ):
            yield "Node", True
    elif version.source and not re.search(
        rf"setup-{runtime}{'|setup-uv' * (runtime == 'python')}|mise", text
    ):
        yield f"the {toolchain.title} version that {version.source} asks for", False
    run_by_suites = " ".join(
        f"{each.suite.config.command} {each.suite.config.setup}" for each in toolchain.code
    )
    for manager in toolchain.tools:
        is_run = re.search(rf"(?m)(^|[\s'(]){manager} ", f"{run_by_suites}\n{text}")
        is_there = manager in (_ON_HOSTED_RUNNERS if job.image is None or "node" in job.image else ())
        installed = rf"(?m)^uses .*{manager}|\b(install|add|i|curl)\b.*{manager}|corepack"
        if is_run and not is_there and not re.search(installed, text):
            yield manager, True
    for install in toolchain.installs:
        if not any(_runs(line, runtime, install) for line in job.lines):
            yield f"the packages of {install.manifest}", bool(toolchain.third_party_imports)


def _runs(line: str, runtime: str, install: Install) -> bool:
    """Whether a command installs these packages, with any manager and from any folder of their workspace."""
    command, _, folders = line.partition(" # in ")
    is_here = not install.folder or install.folder.rpartition("/")[2] in f"{command} {folders}"
    is_locked_above = not install.manifest.startswith(install.folder)
    is_own = not _NOT_THE_PROJECT.search(command)
    return bool(_INSTALLS[runtime].search(command)) and is_own and (is_here or is_locked_above or "$" in line)


def _commands(script: str, folder: str) -> list[str]:
    folders = " ".join([folder, *re.findall(r"\b(?:cd|pushd) +([^&;\n]+)", script)])
    return [
        f"{command.strip()} # in {folders}" for command in re.split(r"\n|&&|;", script) if command.strip()
    ]


def _fix(needs: JobNeeds, toolchain: Toolchain, job: Job) -> str:
    if job.image is None:
        return (
            "Add these steps just before the gate:\n"
            + render("toolchain.yml", needs=needs, toolchain=toolchain).rstrip()
        )
    script = render("toolchain.sh", toolchain=toolchain, image=job.image).rstrip()
    return f"Add these lines to the job's `before_script`:\nhome=$(mktemp -d)\n{script}"
