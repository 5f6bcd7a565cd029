"""Whether CI runs the gate on every change."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalsieve.errors import InputError
from evalsieve.forges.event import ForgeName
from evalsieve.onboarding.doctor.finding import Finding
from evalsieve.onboarding.keys import secret_variables
from evalsieve.onboarding.repository import GITLAB_PIPELINE, workflow_folder
from evalsieve.project.config import as_list
from evalsieve.project.documents import parse_document, read_text
from evalsieve.project.project import Project

_CHECK = re.compile(r"evalsieve[\"']? check\b")
_PIPED = re.compile(r"evalsieve[\"']? check\b(?:.*\\\n)*.*(\|\| *(?:true|:)|(?<!\|)\|(?!\|))")
_ALWAYS = re.compile(r"(\$\{\{)?\s*always\(\)\s*(\}\})?")


class GateJob(NamedTuple):
    path: str
    workflow: dict[str, Any]
    key: str
    job: dict[str, Any]

    @property
    def check_names(self) -> list[str]:
        """As GitHub and as Gitea report the job."""
        name = str(self.job.get("name", self.key))
        return [name, f"{self.workflow.get('name')} / {name} (pull_request)"]


def find_gate_jobs(project: Project, forge: ForgeName) -> tuple[list[GateJob], list[Finding]]:
    """The jobs that run `check` for this project, and a finding for each file that cannot be read."""
    revision, jobs, findings = project.revision, [], []
    for path in _workflow_files(project, forge):
        try:
            text = read_text(revision, path, path)
            workflow = _mapping(parse_document(text, path) if "evalsieve" in text else None)
        except InputError as error:
            findings.append(Finding("unknown", f"{path} cannot be read", str(error)))
            continue
        listed = workflow if forge == "gitlab" else _mapping(workflow.get("jobs"))
        jobs += [
            GateJob(path, workflow, key, job) for key, job in listed.items() if _gate_steps(_mapping(job))
        ]
    return [job for job in jobs if _serves(job, project)], findings


def check_workflows(project: Project, forge: ForgeName, jobs: list[GateJob]) -> Iterator[Finding]:
    if not jobs:
        yield Finding(
            "problem", f"No CI job runs `evalsieve check` for {project.path}", "Run `evalsieve init`."
        )
    for gate in jobs:
        found = (
            [*_gitlab(gate, project)]
            if forge == "gitlab"
            else [*_triggers(gate, forge), *_job(gate, project)]
        )
        yield from found or [Finding("ok", f"{gate.path} runs the gate on every change, with no path filter")]
    if project.config.gate.review == "required":
        texts = (project.revision.read(path) or b"" for path in _workflow_files(project, forge))
        if not any(re.search(rb"publish\b.* --review", text) for text in texts):
            said = "No CI job runs `evalsieve publish --review`, so a required review can never pass"
            where = "Delete the pipeline that it wrote, and run" if forge == "gitlab" else "Run"
            yield Finding("problem", said, f"{where} `evalsieve init` again.")


def _triggers(gate: GateJob, forge: ForgeName) -> Iterator[Finding]:
    path, on = gate.path, gate.workflow.get("on")
    events = on if isinstance(on, dict) else dict.fromkeys(map(str, as_list(on)))
    if "pull_request_target" in events:
        said = f"{path} uses pull_request_target, which gives a fork's change your secrets"
        yield Finding("problem", said, "Use `pull_request`, and `evalsieve init --forks` for the comment.")
    elif "pull_request" not in events:
        yield Finding("warning", f"{path} does not run on pull requests", "Add `pull_request:` under `on:`.")
    for event, filters in events.items():
        for key in sorted(_mapping(filters).keys() & {"paths", "paths-ignore"}):
            said = f"{path} has a path filter on {event}, so some changes go unchecked or wait for ever"
            yield Finding("problem", said, f"Remove `{key}:`. evalsieve skips unaffected suites itself.")
    if forge == "github" and "merge_group" not in events:
        yield Finding("warning", f"{path} never reports in a merge queue", "Add `merge_group:` under `on:`.")


def _job(gate: GateJob, project: Project) -> Iterator[Finding]:
    path, job = gate.path, gate.job
    parts = (job, *_gate_steps(job))
    if any(part.keys() & {"if", "needs"} and not _ALWAYS.fullmatch(str(part.get("if"))) for part in parts):
        said = f"The gate in {path} can be skipped, and what is skipped counts as passed"
        yield Finding("problem", said, "Remove its `if` and `needs`, or set `if: always()`.")
    if any(part.get("continue-on-error") for part in parts):
        yield Finding(
            "problem", f"The gate in {path} passes even when it fails", "Remove `continue-on-error`."
        )
    if any(map(_hides_exit_code, parts)):
        yield Finding(
            "problem", f"{path} hides the exit code of `check`", "Remove the pipe or the `|| true`."
        )
    for variable in secret_variables(project):
        if variable not in str([gate.workflow.get("env"), job]):
            fix = f"Add `{variable}: ${{{{ secrets.{variable} }}}}` to the step's `env`."
            yield Finding("problem", f"{path} does not pass {variable} to the gate", fix)


def _gitlab(gate: GateJob, project: Project) -> Iterator[Finding]:
    path, job = gate.path, gate.job
    top = (project.revision.read(GITLAB_PIPELINE) or b"").decode(errors="replace")
    if path != GITLAB_PIPELINE and path not in top:
        yield Finding(
            "problem", f"{GITLAB_PIPELINE} does not include {path}", f"Add `- local: {path}` to `include:`."
        )
    rules = [*as_list(job.get("rules")), *as_list(_mapping(gate.workflow.get("workflow")).get("rules"))]
    if any("changes" in _mapping(rule) for rule in (*rules, job.get("only"), job.get("except"))):
        said = f"{path} has a path filter, so some changes go unchecked"
        yield Finding("problem", said, "Remove `changes:`. evalsieve skips unaffected suites itself.")
    if any(_mapping(part).get("allow_failure") for part in (job, *rules)):
        yield Finding("problem", f"The gate in {path} passes even when it fails", "Remove `allow_failure`.")


def _workflow_files(project: Project, forge: ForgeName) -> list[str]:
    revision = project.revision
    found = revision.glob(f"{workflow_folder(revision.root, forge)}/**/*.y*ml")
    return found + (revision.glob(GITLAB_PIPELINE) if forge == "gitlab" else [])


def _hides_exit_code(step: dict[str, Any]) -> bool:
    """The runner sets `pipefail` only where the shell is named."""
    script = str(step.get("run"))
    match = _PIPED.search(script)
    return bool(match and (match[1] != "|" or not (step.get("shell") == "bash" or "pipefail" in script)))


def _gate_steps(job: dict[str, Any]) -> list[dict[str, Any]]:
    """A GitLab job is its own one step."""
    return [
        step
        for step in map(_mapping, (job, *as_list(job.get("steps"))))
        if _CHECK.search(str([step.get("run"), step.get("script")])) or "evalsieve" in str(step.get("uses"))
    ]


def _serves(gate: GateJob, project: Project) -> bool:
    """A job that names another config is another project's."""
    steps = str(_gate_steps(gate.job))
    if project.folder:
        return project.folder in str([gate.job, gate.workflow.get("defaults")])
    return not re.search(r"\w/evalsieve\.ya?ml", steps)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
