"""Checks that an Actions job has what the evals need: keys, cloud settings and sign-ins, and packages."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalsieve.errors import InputError
from evalsieve.onboarding.doctor.finding import Finding, Level
from evalsieve.onboarding.doctor.job_packages import actions_job, check_packages
from evalsieve.onboarding.keys import secret_variables, sign_ins
from evalsieve.onboarding.needs.job import JobNeeds
from evalsieve.project.project import Project
from evalsieve.providers.credentials import Credentials
from evalsieve.providers.registry import PROVIDERS
from evalsieve.sampling.keys import dotenv_variables
from evalsieve.schema import as_list

_ANY_VALUE = "https://set.invalid"  # it passes for a key, a region and an address
_EXPORTED_BY_ACTION = {
    "aws-actions/configure-aws-credentials": ("AWS_ACCESS_KEY_ID", "AWS_REGION"),
    "google-github-actions/auth": ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"),
}
_SIGNS_IN = {  # by the cloud's extra
    "azure": r"azure/login|az login|AZURE_CLIENT_ID",
    "bedrock": r"configure-aws-credentials|AWS_(ACCESS_KEY_ID|PROFILE|WEB_IDENTITY_TOKEN_FILE)",
    "vertex": r"google-github-actions/auth|gcloud auth|GOOGLE_APPLICATION_CREDENTIALS",
}
_HOSTED_RUNNER = re.compile(r"(ubuntu|windows|macos)-(latest|slim|[\d.]+)(-arm)?")
# The generated workflow and the action give evalsieve an environment of its own.
_OWN_ENVIRONMENT = re.compile(r"source/requirements\.lock|'uses': '[^']*evalsieve")
_UNSETS_IF_EMPTY = re.compile(r'\[ -n "\$\w+" \] \|\| unset \w+')  # names a variable without passing it
_PASSES_A_SECRET = re.compile(r"secrets\.(?!GITHUB_TOKEN)")
_LOADS_VARIABLES = re.compile(r"toJSON\(|\.env\b|vault|doppler|1password|secrets?-?manager", re.IGNORECASE)


def check_needs(
    project: Project, needs: JobNeeds, path: str, workflow: dict[str, Any], job: dict[str, Any]
) -> Iterator[Finding]:
    """Yields what the job lacks. A variable counts as set if the job, the workflow or a committed `.env` has it."""
    text = _UNSETS_IF_EMPTY.sub("", str([workflow.get("env"), job]))
    exported = (name for action, names in _EXPORTED_BY_ACTION.items() if action in text for name in names)
    environ = dotenv_variables(project, {}, in_git=True)
    environ |= dict.fromkeys((*re.findall(r"\w+", text), *exported), _ANY_VALUE)
    for variable in secret_variables(project, environ):
        if variable not in environ:
            yield Finding("problem", f"{path} does not pass {variable} to the gate", _pass(variable))
    yield from _addresses(project, path, environ)
    is_hosted = bool(_HOSTED_RUNNER.fullmatch(str(next(iter(as_list(job.get("runs-on"))), ""))))
    for cloud in sign_ins(project, environ):
        yield from _sign_in(cloud, path, text, is_hosted, environ)
    yield from _variables(needs, path, text, environ)
    yield from check_packages(needs, path, actions_job(workflow, job, is_hosted))


def _addresses(project: Project, path: str, environ: Mapping[str, str]) -> Iterator[Finding]:
    for name, model in project.config.models.items():
        try:
            PROVIDERS[model.provider].api_url(model, environ)
        except InputError as error:
            yield Finding("problem", f"Model `{name}` has no address in {path}", str(error))


def _sign_in(
    cloud: Credentials, path: str, text: str, is_hosted: bool, environ: Mapping[str, str]
) -> Iterator[Finding]:
    if not re.search(_SIGNS_IN[cloud.extra], text, re.IGNORECASE):
        fix = f"Add the `{cloud.action}` action before the gate.{cloud.alternative}"
        if is_hosted:
            yield Finding("problem", f"{path} has no key for {cloud.cloud}, and does not sign in to it", fix)
            return
        yield Finding("unknown", f"Whether the runner of {path} is signed in to {cloud.cloud}", fix)
    if cloud.extra == "bedrock" and "AWS_ACCESS_KEY_ID" in environ:
        return
    installs = rf"(evalsieve\[[\w, ]*|requirements-|'extras': '[\w, ]*){cloud.extra}"
    if not re.search(installs, text):
        fix = (
            f"Give the action `extras: {cloud.extra}`, or install `requirements-{cloud.extra}.lock` "
            f"after `requirements.lock`, or `evalsieve[{cloud.extra}]`."
        )
        library = f"the library that signs in to {cloud.cloud}"
        if _OWN_ENVIRONMENT.search(text):
            yield Finding("problem", f"{path} does not install {library}", fix)
        else:
            yield Finding("unknown", f"Whether {path} installs {library}", fix)


def _variables(needs: JobNeeds, path: str, text: str, environ: Mapping[str, str]) -> Iterator[Finding]:
    """Checks the code's variables. A missing one is a problem only if the code surely fails without it."""
    keys = [each.name for each in needs.variables if each.is_model_key]
    has_no_key = not any(name in environ for name in keys) and not _PASSES_A_SECRET.search(text)
    for variable in needs.variables:
        is_fatal = variable.is_required or (variable.is_model_key and has_no_key)
        if variable.name not in environ and (is_fatal or (variable.is_secret and not variable.is_optional)):
            level: Level = "problem" if is_fatal and not _LOADS_VARIABLES.search(text) else "warning"
            found = f"{path} does not pass {variable.name} to your code, and {variable.why}"
            yield Finding(level, found, _pass(variable.name, "secrets" if variable.is_secret else "vars"))


def _pass(variable: str, context: str = "secrets") -> str:
    return f"Add `{variable}: ${{{{ {context}.{variable} }}}}` to the step's `env`."
