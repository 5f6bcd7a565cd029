"""A config and its suites at one revision."""

import posixpath
from pathlib import Path

from evalsieve.errors import InputError
from evalsieve.project.config import Config, Judge, Model, Paths, as_list
from evalsieve.project.documents import read_document
from evalsieve.project.renderer import Renderer
from evalsieve.project.revision import STATE_FOLDER, Revision, WorkingTree, is_glob, join
from evalsieve.project.suite import Suite, check_metric_gates
from evalsieve.project.validation import convert, suggest

CONFIG_NAMES = ("evalsieve.yaml", "evalsieve.yml")


class Project:
    def __init__(self, revision: Revision, path: str, config: Config) -> None:
        self.revision, self.path, self.config = revision, path, config
        self.folder = posixpath.dirname(path)
        self.renderer = Renderer(revision, self.folder)
        self.suites = {name: Suite(self, name, suite) for name, suite in config.suites.items()}

    @property
    def state_folder(self) -> Path:
        return self.revision.root / self.folder / STATE_FOLDER

    def make_state_folder(self) -> Path:
        """The only place in the checkout that a run writes to. It ignores itself."""
        self.state_folder.mkdir(exist_ok=True)
        if not (ignore := self.state_folder / ".gitignore").exists():
            ignore.write_text("*\n")
        return self.state_folder

    @property
    def judge(self) -> Judge | None:
        judge = self.config.judge
        return Judge(judge) if isinstance(judge, str) else judge

    def locate(self, path: str) -> str:
        """A path from the config, seen from the repository's root."""
        if Path(path).is_absolute():
            return posixpath.relpath(Path(path).as_posix(), self.revision.root.as_posix())
        return join(self.folder, path)

    def expand(self, patterns: Paths, where: str) -> list[str]:
        """The files that paths and globs name. One that names none is an error."""
        found: list[str] = []
        for pattern in as_list(patterns):
            if not (files := self.revision.glob(self.locate(pattern))):
                problem = "matches no file" if is_glob(pattern) else "does not exist"
                raise InputError(f"{where}: {pattern} {problem}. Paths are relative to the config's folder.")
            found += files
        return list(dict.fromkeys(found))

    def model(self, name: str, where: str) -> Model:
        if name not in self.config.models:
            raise InputError(f"{where}: `{name}` is not in `models`. {suggest(name, self.config.models)}")
        return self.config.models[name]

    def grading_model(self, kind: str, name: str | None) -> Model:
        """The model of a `judge` or `similar` check."""
        judge = self.judge.model if self.judge else None
        key, default = ("judge", judge) if kind == "judge" else ("embedding", self.config.embedding)
        if not (name := name or default):
            raise InputError(
                f"`{kind}` needs a model. Set `{key}:` in {self.path}, or `model:` on the check."
            )
        return self.model(name, kind)

    def select(self, names: tuple[str, ...]) -> list[Suite]:
        """The named suites; all of them if none is named."""
        for name in names:
            if name not in self.suites:
                raise InputError(f"{self.path} has no suite `{name}`. {suggest(name, self.suites)}")
        return [self.suites[name] for name in dict.fromkeys(names or self.suites)]

    def validate(self) -> None:
        if self.judge:
            self.model(self.judge.model, f"{self.path}, at judge")
        if self.config.embedding:
            self.model(self.config.embedding, f"{self.path}, at embedding")
        for suite in self.suites.values():
            suite.validate()
        metrics = [metric for suite in self.suites.values() for metric in suite.metrics]
        check_metric_gates(self.config.gate.metrics, metrics, f"{self.path}, at gate.metrics")


def load_project(revision: Revision, path: str) -> Project:
    """Reads the config only; `Project.validate` reads the rest."""
    data = read_document(revision, path, "--config")
    if data is None:
        raise InputError(f"{path} is empty. It needs `suites`; `evalsieve init` writes a starter.")
    return Project(revision, path, convert(data, Config, path))


def find_config(given: Path | None) -> Path:
    """The file or folder given, else the nearest config from here up to the repository's root."""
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
    """The working tree's project."""
    file = find_config(given)
    tree = WorkingTree(file.parent)
    return load_project(tree, tree.path_of(file))
