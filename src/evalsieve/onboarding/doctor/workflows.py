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
    folder = workflow_folder(revision.root, forge)
    paths = revision.glob(f"{folder}/**/*.y*ml") + (
        revision.glob(GITLAB_PIPELINE) if forge == "gitlab" else []
    )
    for path in paths:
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
        found = list(_gitlab(gate, project) if forge == "gitlab" else _actions(gate, project, forge))
        yield from found or [Finding("ok", f"{gate.path} runs the gate on every change, with no path filter")]


def _actions(gate: GateJob, project: Project, forge: ForgeName) -> Iterator[Finding]:
    path, on, job = gate.path, gate.workflow.get("on"), gate.job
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
    parts = (job, *_gate_steps(job))
    if any(part.keys() & {"if", "needs"} and not _ALWAYS.fullmatch(str(part.get("if"))) for part in parts):
        said = f"The gate in {path} can be skipped, and what is skipped counts as passed"
        yield Finding("problem", said, "Remove its `if` and `needs`, or set `if: always()`.")
    if any(part.get("continue-on-error") for part in parts):
        yield Finding(
            "problem", f"The gate in {path} passes even when it fails", "Remove `continue-on-error`."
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
