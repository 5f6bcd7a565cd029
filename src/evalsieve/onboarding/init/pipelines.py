"""Generates the CI files for one project."""

import re

from evalsieve.forges.event import ForgeName
from evalsieve.forges.sticky import status_name
from evalsieve.onboarding.codeowners import labels_file
from evalsieve.onboarding.gitlab_stages import declared_stages, gate_stage
from evalsieve.onboarding.init.source import Source
from evalsieve.onboarding.keys import sign_ins
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.onboarding.needs.versions import allows
from evalsieve.onboarding.render import render
from evalsieve.onboarding.repository import GITLAB_PIPELINE, default_branch, workflow_folder
from evalsieve.project.project import Project
from evalsieve.project.revision import STATE_FOLDER, join


def pipeline_files(
    project: Project, needs: JobNeeds, forge: ForgeName, source: Source, *, forks: bool, nightly: bool
) -> tuple[dict[str, str], list[str]]:
    """Returns each file's text by its path, and notes for the user."""
    revision, name = project.revision, status_name(project.path)
    slug, folder = "-".join(re.findall(r"[A-Za-z0-9]+", name)), workflow_folder(revision.root, forge)
    review = project.config.gate.review == "required"
    variables = {
        "forge": forge,
        "name": name,
        "slug": slug,
        "source": source,
        "config": project.path,
        "store": join(project.folder, STATE_FOLDER),
        "branch": default_branch(revision.root),
        "needs": needs,
        "python": "python3",  # which installs evalsieve
        "extras": [credentials.extra for credentials in sign_ins(project)],
        "submodules": revision.exists(".gitmodules"),
        "calibrates": labels_file(project) is not None,
        "review": review,
    }
    if forge == "gitlab":
        variables |= _image(needs) | {"stage": gate_stage(revision), "nightly": nightly}
        return _gitlab(project, f"{folder}/{slug}.yml", render("gitlab.yml", **variables), nightly)
    wanted = {slug: "check.yml"}
    if nightly:
        wanted[f"{slug}-nightly"] = "nightly.yml"
    if review:  # all of a repository's projects share this workflow
        wanted["evalsieve-review"] = "review.yml"
    if forks:
        wanted[f"{slug}-forks"] = "forks.yml"
    return {f"{folder}/{stem}.yml": render(template, **variables) for stem, template in wanted.items()}, []


def _image(needs: JobNeeds) -> dict[str, str]:
    """Returns a GitLab job's image. If its Python is missing or too old, Debian's installs evalsieve."""
    if not needs.toolchains:
        return {"image": "python:3.12"}
    runtime, version = needs.toolchains[0].runtime, needs.toolchains[0].version.number
    is_recent = runtime == "python" and allows(">=3.11", version)
    return {"image": f"{runtime}:{version}", "python": "python3" if is_recent else "/usr/bin/python3"}


def _gitlab(project: Project, path: str, text: str, nightly: bool) -> tuple[dict[str, str], list[str]]:
    notes = ["Add a pipeline schedule for the nightly run."] if nightly else []
    if nightly and project.revision.exists(path) and "-nightly:" not in project.revision.source(path):
        notes = [f"{path} has no nightly job. Delete that file, and run `evalsieve init --nightly` again."]
    existing = project.revision.read(GITLAB_PIPELINE)
    if existing is None:
        return {path: text, GITLAB_PIPELINE: f"include:\n  - local: {path}\n"}, notes
    if re.search(
        rb"\b(project|remote|template|component):|https?://\S+\.ya?ml", existing
    ) and not declared_stages(project.revision):
        notes.append(
            f"If a file that you include from elsewhere sets `stages`, make the `stage` in {path} one of them."
        )
    if path.encode() not in existing:
        notes.insert(
            0,
            f"Add `- local: {path}` under `include:` in {GITLAB_PIPELINE}. See that your other jobs run in "
            "merge request pipelines too: only those decide a merge once they exist.",
        )
    return {path: text}, notes
