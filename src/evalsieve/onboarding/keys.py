"""Finds the secrets that a project needs in order to run."""

from evalsieve.project.config import Service
from evalsieve.project.project import Project
from evalsieve.providers.registry import key_variable


def secret_variables(project: Project) -> list[str]:
    """Returns the environment variables that hold the models' API keys and the HTTP targets' headers."""
    config = project.config
    services = [suite.http for suite in config.suites.values() if isinstance(suite.http, Service)]
    headers = [variable for service in services for variable in service.headers.values()]
    return sorted({*filter(None, map(key_variable, config.models.values())), *headers})
