"""Where a repository's forge is, and the token for it."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from evalsieve.errors import InputError
from evalsieve.forges.event import ForgeName

# In order of preference. GitLab's own CI_JOB_TOKEN cannot write notes, so it is not among them.
TOKEN_VARIABLES: dict[ForgeName, tuple[str, ...]] = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN"),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
}
_API_PATHS: dict[ForgeName, str] = {"github": "/api/v3", "gitea": "/api/v1", "gitlab": "/api/v4"}


class Address(NamedTuple):
    forge: ForgeName
    api: str  # of the whole server
    repository: str  # `owner/name`, or a GitLab project's id or path
    page: str  # the repository, in a browser

    @property
    def repository_api(self) -> str:
        if self.forge == "gitlab":
            return f"/projects/{quote(self.repository, safe='')}"
        return f"/repos/{self.repository}"

    def source_url(self, commit: str) -> str | None:
        between = {"github": "blob", "gitea": "src/commit", "gitlab": "-/blob"}[self.forge]
        return f"{self.page}/{between}/{commit}" if self.page and commit else None


def address_on(forge: ForgeName, server: str, repository: str) -> Address:
    server = server.rstrip("/")
    api = "https://api.github.com" if server == "https://github.com" else server + _API_PATHS[forge]
    return Address(forge, api, repository, f"{server}/{repository}")


def ci_address(forge: ForgeName, environ: Mapping[str, str]) -> Address:
    """Returns the address of the repository that this CI job runs for."""

    def needed(*names: str) -> str:
        if value := next(filter(None, map(environ.get, names)), None):
            return value.rstrip("/")
        raise InputError(f"{names[-1]} is not set, so the repository cannot be found. CI runners set it.")

    if forge == "gitlab":
        project = needed("CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID")
        return Address(forge, needed("CI_API_V4_URL"), project, environ.get("CI_PROJECT_URL", ""))
    repository, server = needed("GITHUB_REPOSITORY"), environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    if api := environ.get("GITHUB_API_URL"):
        return Address(forge, api.rstrip("/"), repository, server and f"{server}/{repository}")
    return address_on(forge, needed("GITHUB_SERVER_URL"), repository)


def token_variable(forge: ForgeName, environ: Mapping[str, str]) -> str | None:
    """Returns the first of the forge's token variables that is set."""
    return next((name for name in TOKEN_VARIABLES[forge] if environ.get(name, "").strip()), None)


def run_id(environ: Mapping[str, str]) -> int:
    """Returns the CI run's id, which grows with each run and stays the same on a rerun. 0 if unknown."""
    text = environ.get("CI_PIPELINE_ID") or environ.get("GITHUB_RUN_ID", "")
    return int(text) if text.isdecimal() else 0


def run_url(address: Address, environ: Mapping[str, str], run: str) -> str | None:
    """Returns the page of the CI run with this id, or of the current one if `run` is empty."""
    if address.forge == "gitlab":
        return environ.get("CI_JOB_URL")
    run = run or environ.get("GITHUB_RUN_NUMBER" if address.forge == "gitea" else "GITHUB_RUN_ID", "")
    return f"{address.page}/actions/runs/{run}" if address.page and run else None
