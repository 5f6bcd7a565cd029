"""A project and its suites at one revision, and the functions that load one."""

from collections import Counter
from functools import cached_property
from pathlib import Path

import msgspec

from evalsieve.errors import InputError
from evalsieve.project.case_loader import CaseLoader
from evalsieve.project.case_sources import case_sources
from evalsieve.project.cases import Case
from evalsieve.project.config import Config, SuiteConfig
from evalsieve.project.config_file import ConfigFile
from evalsieve.project.datasets.model import Source
from evalsieve.project.documents import read_document
from evalsieve.project.held_out import hiding_cases
from evalsieve.project.prompts import Prompt
from evalsieve.project.revision import STATE_FOLDER, Revision, WorkingTree
from evalsieve.project.thresholds import Thresholds
from evalsieve.project.validation import convert
from evalsieve.project.variable_files import called_function
from evalsieve.project.win_rates import pairwise_drop
from evalsieve.providers.config import Model
from evalsieve.spelling import suggest

CONFIG_NAMES = ("evalsieve.yaml", "evalsieve.yml")
SNAPSHOT_FOLDER = "evalsieve-snapshots"  # beside the config


class Project(ConfigFile):
    """An `evalsieve.yaml` and its suites, at one revision."""

    def __init__(self, revision: Revision, path: str, config: Config) -> None:
        super().__init__(revision, path, config)
        self.suites = {name: Suite(self, name, suite) for name, suite in config.suites.items()}

    @property
    def state_folder(self) -> Path:
        """The `.evalsieve` folder beside the config: the only place in the checkout that a run writes to."""
        return self.revision.root / self.folder / STATE_FOLDER

    def make_state_folder(self) -> Path:
        """Creates the state folder, with a `.gitignore` that hides it from git, and returns its path."""
        self.state_folder.mkdir(exist_ok=True)
        if not (ignore := self.state_folder / ".gitignore").exists():
            ignore.write_text("*\n")
        return self.state_folder

    def select(self, names: tuple[str, ...]) -> list["Suite"]:
        """Returns the named suites, or all of them if `names` is empty."""
        for name in names:
            if name not in self.suites:
                raise InputError(f"{self.path} has no suite `{name}`. {suggest(name, self.suites)}")
        return [self.suites[name] for name in dict.fromkeys(names or self.suites)]


class Suite:
    """One target and its cases, at one revision.

    Each part loads on first use, so that a broken file at base does not make the other parts unreadable.
    """

    def __init__(self, project: Project, name: str, config: SuiteConfig) -> None:
        self.project, self.name, self.config = project, name, config
        self.where = f"{project.path}, at suites.{name}"  # error messages start with this
        self.is_promptfoo = config.template == "promptfoo"

    @cached_property
    def model(self) -> Model:
        """The model of a prompt suite. It need not be named if the config has only one."""
        models = self.project.config.models
        if self.config.model is None and len(models) != 1:
            raise InputError(f"{self.where}: the key `model` is missing. Name one of `models`.")
        model = self.project.model(self.config.model or next(iter(models)), f"{self.where}.model")
        return self.prompt.with_params(model)

    @cached_property
    def prompt(self) -> Prompt:
        """The `prompt`, or a code target's `input`."""
        return Prompt(self.project, self.config, self.where)

    @cached_property
    def _case_sources(self) -> list[Source]:
        return case_sources(self.project, self.config, self.where, "cases")

    @cached_property
    def _holdout_sources(self) -> list[Source]:
        return case_sources(self.project, self.config, self.where, "holdout")

    @cached_property
    def case_files(self) -> list[str]:
        return list(dict.fromkeys(source.path for source in self._case_sources))

    @cached_property
    def holdout_files(self) -> list[str]:
        return list(dict.fromkeys(source.path for source in self._holdout_sources))

    @cached_property
    def used_files(self) -> list[str]:
        """The files that `uses` declares as dependencies of the target."""
        return self.project.expand(self.config.uses, f"{self.where}.uses")

    @cached_property
    def cases(self) -> list[Case]:
        if not self.case_files:
            raise InputError(
                f"{self.where}.cases: this names no case file. Name at least one; "
                "`evalsieve cases generate` drafts a first."
            )
        return self._loader().load(self._case_sources)

    @cached_property
    def holdout(self) -> list[Case]:
        """The held-out cases."""
        loader = self._loader()
        with hiding_cases(self.holdout_files, "a held-out case is not valid, or repeats an id"):
            return loader.load(self._holdout_sources, held_out=True)

    def _loader(self) -> CaseLoader:
        return CaseLoader(self.project, self.config.checks, self.where, not self.is_promptfoo)

    @cached_property
    def _cases_with_files(self) -> dict[str, Case]:
        """The cases that read a variable from a file, by id. It is empty if the cases are not valid."""
        try:
            return {case.id: case for case in self.cases + self.holdout if case.var_files}
        except InputError:
            return {}

    @property
    def variable_files(self) -> list[str]:
        """The files that the cases' variables are read from."""
        written = {path for case in self._cases_with_files.values() for path in case.var_files.values()}
        return sorted(map(self.project.locate, written))

    @property
    def attached_files(self) -> list[str]:
        """The paths of the images and PDFs that the cases attach. Raises InputError if a case is not valid."""
        return sorted({file.path for case in self.cases + self.holdout for file in case.files})

    def with_own_files(self, case: Case) -> Case:
        """Returns a case of any revision with this revision's text for the variables that are read from files."""
        if not case.var_files:
            return case
        project, namesake = self.project, self._cases_with_files.get(case.id, case)
        files = {}
        for name, path in case.var_files.items():
            # The file may have another name here. One that is new keeps the text that it came with.
            known = (path, namesake.var_files.get(name, path))
            if found := next((each for each in known if project.revision.exists(project.locate(each))), None):
                files[name] = found
        texts = project.variable_files.read(
            files, None if self.is_promptfoo else {"input": case.input, **case.vars}
        )
        return msgspec.structs.replace(case, vars=case.vars | texts)

    def as_asked(self, case: Case) -> Case:
        """Returns a case of any revision as this one asks it: with its own files, and its own prompt for code."""
        case = self.with_own_files(case)
        renders = self.config.input or (self.is_promptfoo and self.config.prompt)
        return msgspec.structs.replace(case, filled=self.prompt.filled(case)) if renders else case

    def for_target(self, case: Case) -> Case:
        """Returns what the target gets of a case."""
        return (case if case.filled else self.as_asked(case)).for_code if self.config.input else case

    @cached_property
    def variable_functions(self) -> list[str]:
        """The functions that compute variables of the cases."""
        try:
            cases = self.cases + self.holdout if self.is_promptfoo else []
        except InputError:
            return []
        return sorted(
            {function for case in cases for function in map(called_function, case.vars.values()) if function}
        )

    @cached_property
    def tags(self) -> list[str]:
        return sorted({tag for case in self.cases for tag in case.tags})

    @cached_property
    def metrics(self) -> list[str]:
        """The names of the metrics that the cases' checks may count towards."""
        return sorted({name for case in self.cases for name in case.metrics})

    @cached_property
    def _possible_means(self) -> list[str]:
        try:
            checks = (check for case in self.cases for check in case.checks)
        except InputError:  # base's limits still apply if its cases cannot be read
            return []
        return sorted({str(check.metric_name) for check in checks if check.may_be_graded})

    @cached_property
    def pairwise_sizes(self) -> dict[str, Counter[str | None]]:
        """For each metric of a pairwise check, how many cases have it: by tag, and in all."""
        sizes: dict[str, Counter[str | None]] = {}
        for case in self.cases:
            for name in {str(check.metric_name) for check in case.checks if check.compares}:
                sizes.setdefault(name, Counter()).update({None, *case.tags})
        return sizes

    def thresholds(self, tag: str | None = None) -> Thresholds:
        """Returns the thresholds of a tag's slice, or of the whole suite. Slices inherit all but the floors."""
        limits = Thresholds()
        for layer in (self.project.config.gate, self.config, self.config.gate):
            limits = limits.overridden_by(layer)
        if tag is not None:
            limits = msgspec.structs.replace(limits, min_pass_rate=None, min_means={})
        if tag in self.config.slices:
            limits = limits.overridden_by(self.config.slices[tag])
        sizes = self.pairwise_sizes if self._possible_means else {}
        return limits.with_means(
            self._possible_means, {m: pairwise_drop(n[tag], tag) for m, n in sizes.items()}
        )


def load_project(revision: Revision, path: str) -> Project:
    """Reads the config at a revision. Cases and prompts are read later, on first use."""
    data = read_document(revision, path, "--config")
    if data is None:
        raise InputError(f"{path} is empty. It needs `suites`; `evalsieve init` writes a starter.")
    return Project(revision, path, convert(data, Config, path))


def find_config(given: Path | None) -> Path:
    """Returns the config that `--config` names, or else the nearest one from here up to the repository's root."""
    if given is not None and given.is_file():
        return given.absolute()
    for folder in [given.absolute()] if given is not None else [Path.cwd(), *Path.cwd().parents]:
        for name in CONFIG_NAMES:
            if (folder / name).is_file():
                return folder / name
        if (folder / ".git").exists():
            break
    if given is not None:
        raise InputError(f"--config {given}: there is no such config. Check the path.")
    raise InputError("Found no evalsieve.yaml here or above. Run `evalsieve init`, or pass --config PATH.")


def open_project(given: Path | None) -> Project:
    """Loads the working tree's project. `given` is the value of `--config`."""
    file = find_config(given)
    tree = WorkingTree(file.parent)
    return load_project(tree, tree.path_of(file))
