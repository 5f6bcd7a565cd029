"""Tells CI files by their names."""

import re
from collections.abc import Iterable

from evalsieve.project.revision import Revision

WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
PIPELINE = re.compile(
    r"(.*/)?([^/]*\.gitlab-ci|\.?(azure|bitbucket)-pipelines?[^/]*|cloudbuild[^/]*|buildspec[^/]*)\.ya?ml"
    r"|\.(drone|woodpecker|travis|cirrus|buildkite)\.ya?ml"
    r"|\.(circleci|buildkite|woodpecker|semaphore|azure-pipelines|azuredevops|pipelines)/.+\.ya?ml"
)
_ACTION = re.compile(r"(.*/)?action\.ya?ml")


def is_ci_file(path: str) -> bool:
    """Whether a file is named as a workflow, an action or a pipeline in YAML is."""
    return any(kind.fullmatch(path) for kind in (WORKFLOW, PIPELINE, _ACTION))


def edits_ci_files(head: Revision, changed: Iterable[str]) -> bool:
    """Whether any is a CI file by its name, or could be included by one."""
    edited = [path for path in changed if path.endswith((".yml", ".yaml"))]
    if any(map(is_ci_file, edited)):
        return True
    pipelines = filter(PIPELINE.fullmatch, head.files) if edited else ()
    return any(re.search(rb"\b(include|template):", head.read(path) or b"") for path in pipelines)
