"""Checks that the CI workflows run the gate on every change, and fail when it does."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsieve.errors import InputError
from evalsieve.forges.event import ForgeName
from evalsieve.onboarding.doctor.finding import Finding
from evalsieve.onboarding.doctor.job_needs import check_needs
from evalsieve.onboarding.doctor.job_packages import check_packages, gitlab_job
from evalsieve.onboarding.doctor.steps import (
    check_arguments,
    checks_project,
    gate_steps,
    hides_exit_code,
)
from evalsieve.onboarding.gitlab_stages import gate_stage, undeclared_stage
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.onboarding.repository import GITLAB_PIPELINE, workflow_folder
from evalsieve.project.documents import parse_document, read_text
from evalsieve.project.encoding import decode
from evalsieve.project.project import Project
from evalsieve.schema import as_dict, as_list

_ALWAYS = re.compile(r"(\$\{\{)?\s*always\(\)\s*(\}\})?")


class GateJob(NamedTuple):
    """A CI job that runs `evalsieve check`, and the file that defines it."""

    path: str
    workflow: dict[str, Any]
    key: str
    job: dict[str, Any]

    @property
    def check_names(self) -> list[str]:
        """The names under which GitHub and Gitea list the job as a status check."""
        name = str(self.job.get("name", self.key))
        return [name, f"{self.workflow.get('name')} / {name} (pull_request)"]


def find_gate_jobs(project: Project, forge: ForgeName) -> tuple[list[GateJob], list[Finding]]:
    """Returns the jobs that run `check` for this project, and a finding for each unreadable file."""
    revision, jobs, findings = project.revision, [], []
    for path in _workflow_files(project, forge):
        try:
            text = read_text(revision, path, path)
            workflow = as_dict(parse_document(text, path) if "evalsieve" in text else None)
        except InputError as error:
            findings.append(Finding("unknown", f"{path} cannot be read", str(error)))
            continue
        listed = workflow if forge == "gitlab" else as_dict(workflow.get("jobs"))
        jobs += [
            GateJob(path, workflow, key, job)
            for key, job in listed.items()
            if any(checks_project(step, project, job, workflow) for step in gate_steps(as_dict(job)))
        ]
    return jobs, findings


def check_workflows(
    project: Project, needs: JobNeeds, forge: ForgeName, jobs: list[GateJob]
) -> Iterator[Finding]:
    if not jobs:
        yield Finding(
            "problem", f"No CI job runs `evalsieve check` for {project.path}", "Run `evalsieve init`."
        )
    for gate in jobs:
        if forge == "gitlab":
            job = gitlab_job(project.revision, gate.path, gate.key)
            found = [*_gitlab(gate, project), *check_packages(needs, gate.path, job)]
        else:
            found = [*_triggers(gate, forge), *_job(gate)]
            found += check_needs(project, needs, gate.path, gate.workflow, gate.job)
        found += [*_commands(gate), *(_gitea_permissions(gate) if forge == "gitea" else ())]
        yield from found or [Finding("ok", f"{gate.path} runs the gate on every change, with no path filter")]
    if project.config.gate.review == "required":
        texts = (project.revision.read(path) or b"" for path in _workflow_files(project, forge))
        if not any(re.search(rb"publish\b.* --review", text) for text in texts):
            text = "No CI job runs `evalsieve publish --review`, so a required review can never pass"
            where = "Delete the pipeline that it wrote, and run" if forge == "gitlab" else "Run"
            yield Finding("problem", text, f"{where} `evalsieve init` again.")


def _triggers(gate: GateJob, forge: ForgeName) -> Iterator[Finding]:
    path, on = gate.path, gate.workflow.get("on")
    events = on if isinstance(on, dict) else dict.fromkeys(map(str, as_list(on)))
    if "pull_request_target" in events:
        text = f"{path} uses pull_request_target, which gives a fork's change your secrets"
        yield Finding("problem", text, "Use `pull_request`, and `evalsieve init --forks` for the comment.")
    elif "pull_request" not in events:
        yield Finding("warning", f"{path} does not run on pull requests", "Add `pull_request:` under `on:`.")
    if (types := as_dict(events.get("pull_request")).get("types")) and "synchronize" not in as_list(types):
        yield Finding(
            "problem",
            f"{path} does not run when a pull request gets a new commit",
            "Add `synchronize` to `types:`.",
        )
    for event, filters in events.items():
        for key in sorted(as_dict(filters).keys() & {"paths", "paths-ignore"}):
            text = f"{path} has a path filter on {event}, so some changes go unchecked or wait for ever"
            yield Finding("problem", text, f"Remove `{key}:`. evalsieve skips unaffected suites itself.")
    if forge == "github" and "merge_group" not in events:
        yield Finding("warning", f"{path} never reports in a merge queue", "Add `merge_group:` under `on:`.")


def _job(gate: GateJob) -> Iterator[Finding]:
    path, job = gate.path, gate.job
    parts = (job, *gate_steps(job))
    if any(part.keys() & {"if", "needs"} and not _ALWAYS.fullmatch(str(part.get("if"))) for part in parts):
        text = f"The gate in {path} can be skipped, and what is skipped counts as passed"
        yield Finding("problem", text, "Remove its `if` and `needs`, or set `if: always()`.")
    if any(part.get("continue-on-error") for part in parts):
        yield Finding(
            "problem", f"The gate in {path} passes even when it fails", "Remove `continue-on-error`."
        )


def _gitea_permissions(gate: GateJob) -> Iterator[Finding]:
    """Gitea heeds `permissions` from 1.26 on. It ignores `statuses`, and a status needs write access to the code."""
    given = gate.job.get("permissions", gate.workflow.get("permissions"))
    scopes = as_dict(given)
    if given not in (None, "write-all") and scopes.get("code", scopes.get("contents")) != "write":
        text = f"The gate in {gate.path} cannot set its status on Gitea 1.26 or later"
        yield Finding("warning", text, "Set `contents: write` under the job's `permissions`.")


def _commands(gate: GateJob) -> Iterator[Finding]:
    steps = gate_steps(gate.job)
    if any(map(hides_exit_code, steps)):
        text = f"{gate.path} hides the exit code of `check`"
        yield Finding("problem", text, "Remove the pipe or the `||` after it.")
    if all("--dry-run" in check_arguments(step) for step in steps):
        yield Finding("problem", f"The gate in {gate.path} checks nothing", "Remove `--dry-run`.")


def _gitlab(gate: GateJob, project: Project) -> Iterator[Finding]:
    path, job = gate.path, gate.job
    top = decode(project.revision.read(GITLAB_PIPELINE) or b"", GITLAB_PIPELINE)
    if path != GITLAB_PIPELINE and path not in top:
        yield Finding(
            "problem", f"{GITLAB_PIPELINE} does not include {path}", f"Add `- local: {path}` to `include:`."
        )
    if stage := undeclared_stage(project.revision, gate.key):
        text = (
            f"The gate in {path} is in the stage `{stage}`, which `stages` lacks, so the pipeline is invalid"
        )
        yield Finding("problem", text, f"Set `stage: {gate_stage(project.revision)}` on evalsieve's jobs.")
    rules = [*as_list(job.get("rules")), *as_list(as_dict(gate.workflow.get("workflow")).get("rules"))]
    if any("changes" in as_dict(rule) for rule in (*rules, job.get("only"), job.get("except"))):
        text = f"{path} has a path filter, so some changes go unchecked"
        yield Finding("problem", text, "Remove `changes:`. evalsieve skips unaffected suites itself.")
    if any(as_dict(part).get("allow_failure") for part in (job, *rules)):
        yield Finding("problem", f"The gate in {path} passes even when it fails", "Remove `allow_failure`.")
    if any(as_dict(part).get("when") == "manual" for part in (job, *rules)):
        yield Finding(
            "problem", f"The gate in {path} runs only when someone starts it", "Remove `when: manual`."
        )


def _workflow_files(project: Project, forge: ForgeName) -> list[str]:
    revision = project.revision
    found = revision.glob(f"{workflow_folder(revision.root, forge)}/**/*.y*ml")
    return found + (revision.glob(GITLAB_PIPELINE) if forge == "gitlab" else [])
