"""Collects what a CI job needs in order to run a project's suites, besides evalsieve."""

from functools import cached_property

from evalsieve.onboarding.keys import secret_variables
from evalsieve.onboarding.needs.builds import setup_for
from evalsieve.onboarding.needs.code import code_of, programs_of
from evalsieve.onboarding.needs.loaders import lacks_loader, typescript_files
from evalsieve.onboarding.needs.toolchains import toolchains
from evalsieve.onboarding.needs.variables import Variable, code_variables, registry_secrets
from evalsieve.project.project import Project

_OTHER_RUNTIMES = (
    "deno",
    "go",
    "cargo",
    "java",
    "mvn",
    "gradle",
    "dotnet",
    "ruby",
    "bundle",
    "php",
    "conda",
    "pixi",
)


class JobNeeds:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.code = code_of(project)
        self.toolchains = toolchains(project, self.code)
        self.manifests = [path for toolchain in self.toolchains for path in toolchain.manifests]
        self.registry_secrets = registry_secrets(project.revision, self.manifests)

    @cached_property
    def variables(self) -> list[Variable]:
        """The environment variables that the user's code reads."""
        return code_variables(self._project, self.code)

    @property
    def secrets(self) -> list[str]:
        """The models' keys, the code's secrets, and those that install base's packages."""
        own = (variable.name for variable in self.variables if variable.is_secret)
        return sorted({*secret_variables(self._project), *own, *self.registry_secrets})

    @property
    def settings(self) -> list[Variable]:
        return [each for each in self.variables if each.name not in self.secrets]

    @property
    def downloads(self) -> list[str]:
        """The package managers' caches, below the home folder."""
        return list(dict.fromkeys(path for toolchain in self.toolchains for path in toolchain.downloads))

    @property
    def missing_setups(self) -> dict[str, str]:
        """The `setup` line for each suite that needs a build and has none."""
        suites = (suite for suite in self._project.suites.values() if not suite.config.setup)
        lines = {
            suite.name: setup_for([each for each in self.code if each.suite is suite]) for suite in suites
        }
        return {name: line for name, line in lines.items() if line}

    @property
    def file_without_loader(self) -> str | None:
        """The first TypeScript file that needs a loader, such as tsx, that the project lacks."""
        return next((typescript_files(each)[0] for each in self.code if lacks_loader(each)), None)

    @property
    def other_runtimes(self) -> list[str]:
        """The programs that the suites start, and for which no step is written."""
        programs = {name for suite in self._project.suites.values() for name in programs_of(suite)}
        return [name for name in _OTHER_RUNTIMES if name in programs]
