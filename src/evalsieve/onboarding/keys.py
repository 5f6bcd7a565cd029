"""The environment variables that a project's runs need."""

from evalsieve.project.config import Service
from evalsieve.project.project import Project
from evalsieve.providers.registry import key_variable


def secret_variables(project: Project) -> list[str]:
    config = project.config
    services = [suite.http for suite in config.suites.values() if isinstance(suite.http, Service)]
    headers = [variable for service in services for variable in service.headers.values()]
    return sorted({*filter(None, map(key_variable, config.models.values())), *headers})
