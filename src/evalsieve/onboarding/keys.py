"""Finds the secrets and the cloud sign-ins that a project needs in order to run."""

from collections.abc import Mapping

from evalsieve.project.config import Service
from evalsieve.project.project import Project
from evalsieve.providers.credentials import Credentials
from evalsieve.providers.registry import PROVIDERS, key_variable


def secret_variables(project: Project, environ: Mapping[str, str] | None = None) -> list[str]:
    """Returns the environment variables that hold the models' API keys and the HTTP targets' headers.

    With `environ`, it leaves out the keys that a cloud's own credentials stand in for there.
    """
    config = project.config
    services = [suite.http for suite in config.suites.values() if isinstance(suite.http, Service)]
    headers = [variable for service in services for variable in service.headers.values()]
    keys = (key_variable(model, environ) for model in config.models.values())
    return sorted({*filter(None, keys), *headers})


def sign_ins(project: Project, environ: Mapping[str, str] | None = None) -> list[Credentials]:
    """Returns the clouds to which the models sign in under `environ`, by default one with every usual key."""
    environ = dict.fromkeys(secret_variables(project), "set") if environ is None else environ
    found = (
        PROVIDERS[model.provider].credentials(model, environ) for model in project.config.models.values()
    )
    return list({credentials.extra: credentials for credentials in found if credentials}.values())
