"""Checks the branch protection settings on the forge."""

from collections.abc import Mapping
from pathlib import Path

from evalsieve.errors import EvalsieveError, InputError
from evalsieve.forges.address import TOKEN_VARIABLES, Address, address_on, ci_address
from evalsieve.forges.connect import connect
from evalsieve.forges.event import ForgeName, forge_name
from evalsieve.forges.sticky import review_status_name, status_name
from evalsieve.onboarding.doctor.finding import Finding
from evalsieve.onboarding.repository import origin
from evalsieve.project.project import Project

_PUBLIC = {"github": "https://github.com", "gitlab": "https://gitlab.com"}
_OWNER_SWITCHES = {
    "github": "Require review from Code Owners",
    "gitlab": "Require approval from code owners",
    "gitea": "Block merge on official review requests",
}


async def check_settings(
    project: Project, forge: ForgeName, server: str | None, job_names: list[str], environ: Mapping[str, str]
) -> list[Finding]:
    """Checks that the gate and a code owner's review are required.

    The gate counts as required if either its commit status or one of `job_names` is.
    """
    gate, review = status_name(project.path), review_status_name(project.path)
    token = TOKEN_VARIABLES[forge][0]
    try:
        async with connect(_address(project.revision.root, forge, server, environ), environ) as opened:
            protection = await opened.protection([review, gate, *job_names])
    except EvalsieveError as error:
        fix = f"{error} This needs a token in {token} that can read the repository."
        return [Finding("unknown", "Whether the check and a code owner's review are required", fix)]
    reviewed, *gated = protection.required
    branch = protection.branch

    def finding(what: str, is_on: bool | None, fix: str) -> Finding:
        if is_on is None:
            advice = f"Look in the branch's settings, or run this with an administrator's token in {token}."
            return Finding("unknown", f"Whether {branch} requires {what}", advice)
        if is_on:
            return Finding("ok", f"{branch} requires {what}")
        return Finding("problem", f"{branch} does not require {what}", fix)

    def check(name: str, is_on: bool | None) -> Finding:
        if forge == "gitlab":
            fix = 'Switch on "Pipelines must succeed", and off "Skipped pipelines are considered successful".'
        else:
            fix = f"Add `{name}` to the required status checks of {branch}."
        return finding(f"the check `{name}`", is_on, fix)

    return [
        check(gate, any(gated) or gated[0]),
        *([check(review, reviewed)] if project.config.gate.review == "required" else []),
        finding("a code owner's review", protection.code_owners, f'Switch on "{_OWNER_SWITCHES[forge]}".'),
    ]


def _address(root: Path, forge: ForgeName, server: str | None, environ: Mapping[str, str]) -> Address:
    """Returns the repository's address on its forge.

    The token is sent there, so a self-hosted server must be named by the user or by CI.
    """
    if not server and forge_name(environ) == forge:
        return ci_address(forge, environ)
    if not (remote := origin(root)):
        raise InputError("The repository has no `origin` remote on a forge.")
    if not server and remote.server != _PUBLIC.get(forge):
        raise InputError(f"Pass `--server {remote.server}` to let the token go there.")
    server = (server or remote.server).rstrip("/")
    whole = f"{remote.server}/{remote.path}"  # a server may live under a path
    return address_on(
        forge, server, whole.removeprefix(f"{server}/") if whole.startswith(f"{server}/") else remote.path
    )
