"""Runs all of the doctor's checks."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from evalsieve.forges.event import ForgeName, forge_name
from evalsieve.onboarding.codeowners import CodeOwners, gate_files
from evalsieve.onboarding.doctor.finding import Finding
from evalsieve.onboarding.doctor.models import check_models
from evalsieve.onboarding.doctor.settings import check_settings
from evalsieve.onboarding.doctor.workflows import check_workflows, find_gate_jobs
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.onboarding.repository import detect_forge
from evalsieve.project.cases import STARTER_TAG
from evalsieve.project.project import Project
from evalsieve.project.project_validation import validate_project
from evalsieve.report.figures import count

_MAX_LINES = 20


async def examine(
    project: Project, forge: ForgeName | None, server: str | None, environ: Mapping[str, str]
) -> dict[str, list[Finding]]:
    """Returns the findings by topic. An invalid project raises, since every other check needs a valid one."""
    validate_project(project)
    forge = forge or forge_name(environ) or detect_forge(project.revision.root)
    jobs, unreadable = find_gate_jobs(project, forge)
    job_names = [name for job in jobs for name in job.check_names]
    needs = JobNeeds(project)
    return {
        "Config": [*_config(project, needs), *_runtimes(needs, environ)],
        "Models": await check_models(project, environ),
        "CI": [*unreadable, *check_workflows(project, needs, forge, jobs)],
        "Review": [
            _owners(project, forge, [job.path for job in jobs]),
            *await check_settings(project, forge, server, job_names, environ),
        ],
    }


def _config(project: Project, needs: JobNeeds) -> Iterator[Finding]:
    cases = sum(len(suite.cases) for suite in project.suites.values())
    yield Finding(
        "ok", f"{project.path} is valid: {count(len(project.suites), 'suite')}, {count(cases, 'case')}"
    )
    for name, line in needs.missing_setups.items():
        text = f"Suite `{name}` loads code that is not in git, so base must build its own"
        yield Finding("problem", text, f"Give the suite `setup: {line}`.")
    if path := needs.file_without_loader:  # a warning, since another package may bring a loader in
        yield Finding(
            "warning", f"The project's Node cannot load {path} by itself", "Add tsx to `devDependencies`."
        )
    for suite in project.suites.values():
        if all(STARTER_TAG in case.tags for case in suite.cases):
            text = f"Suite `{suite.name}` has only starter cases, which catch almost nothing"
            fix = f"Write real ones in {suite.case_files[0]}, or draft some with `evalsieve cases generate`."
            yield Finding("warning", text, fix)


def _runtimes(needs: JobNeeds, environ: Mapping[str, str]) -> Iterator[Finding]:
    """Checks that Node is installed. Python needs no check, since evalsieve's own is the fallback."""
    for suite in dict.fromkeys(code.suite for code in needs.code if code.runtime == "node"):
        config, project = suite.config, suite.project
        program = (
            str(config.interpreter) if Path(config.interpreter or "").name.startswith("node") else "node"
        )
        file = (
            str(project.revision.root / project.folder / Path(program).expanduser())
            if "/" in program
            else program
        )
        may_be_installed_by_setup = config.setup and "/" in program
        if not (
            may_be_installed_by_setup
            or shutil.which(file, path=str(config.env.get("PATH") or environ.get("PATH", "")))
        ):
            text = f"Suite `{suite.name}` runs JavaScript, and there is no `{program}` on this machine"
            yield Finding(
                "problem", text, "Install Node 20.6 or later, or give the suite `interpreter: path/to/node`."
            )
            return


def _owners(project: Project, forge: ForgeName, workflows: list[str]) -> Finding:
    owners = CodeOwners(project.revision, forge)
    if not (paths := owners.unowned([*gate_files(project), *workflows, owners.path])):
        return Finding("ok", f"{owners.path} covers the prompts, cases, config and workflow")
    lines = [owners.line(path, "@TEAM") for path in paths[:_MAX_LINES]] + ["…"] * (len(paths) > _MAX_LINES)
    return Finding(
        "problem",
        f"CODEOWNERS gives no owner to {count(len(paths), 'file')} that the gate depends on",
        "\n".join([f"Run `evalsieve init --owner @TEAM`, or add to {owners.path}:", *lines]),
    )
