"""Converts a config, checks that the result loads, and only then writes it."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo.conversion import Choices, Conversion, convert
from evalsieve.onboarding.promptfoo.findings import Place
from evalsieve.onboarding.promptfoo.layout import CONFIG, REPORT, Layout, is_runnable
from evalsieve.onboarding.promptfoo.summary import Summary
from evalsieve.project.project import load_project
from evalsieve.project.project_validation import validate_project
from evalsieve.project.revision import WorkingTree, join


class Imported(Struct):
    conversion: Conversion
    summary: Summary
    written: list[str] = []  # empty if nothing runnable came out
    cases: int = 0  # that a suite runs
    suites: int = 0

    @property
    def is_whole(self) -> bool:
        return bool(self.written) and not self.conversion.findings.gaps


class _Draft(WorkingTree):
    """The checkout as it will be once `planned` is written."""

    def __init__(self, output: Path) -> None:
        super().__init__(next(folder for folder in (output, *output.parents) if folder.is_dir()))
        if not self.in_git:
            self.root = output
        self.planned: dict[str, str] = {}

    def exists(self, path: str) -> bool:
        return path in self.planned or super().exists(path)

    def read(self, path: str) -> bytes | None:
        return self.planned[path].encode() if path in self.planned else super().read(path)


def import_config(config: Path, choices: Choices, environ: Mapping[str, str]) -> Imported:
    conversion = convert(config, choices, environ)
    imported = Imported(conversion, Summary(conversion.findings, conversion.sources))
    if not (cases := len({case.id for case in conversion.cases if is_runnable(case, choices)})):
        return imported
    draft = _Draft(choices.output)
    files = Layout(conversion, choices).files
    if report := imported.summary.text(choices.output):
        files[REPORT] = report
    _refuse_to_overwrite(choices.output, files)
    with conversion.findings.attempt(Place(config)):
        imported.suites = _load(draft, choices.output, files)
    if imported.suites:
        _write(choices.output, files)
        imported.written, imported.cases = sorted(files), cases
    return imported


def _load(draft: _Draft, output: Path, files: dict[str, str]) -> int:
    """Returns the number of suites."""
    folder = output.relative_to(draft.root).as_posix()
    draft.planned = {join(folder, path): text for path, text in files.items()}
    try:
        project = load_project(draft, join(folder, CONFIG))
        validate_project(project)
    except InputError as error:
        raise InputError(f"the converted project would not load: {error}") from None
    return len(project.suites)


def _refuse_to_overwrite(output: Path, files: dict[str, str]) -> None:
    wanted = [output / path for path in (*files, "evalsieve.yml")]
    taken = [file for file in wanted if file.exists() or file.is_symlink()]
    taken += sorted({folder for file in wanted for folder in file.parents if folder.is_file()})
    if taken:
        raise InputError(
            f"An import overwrites nothing, and these exist: {', '.join(map(str, taken))}. "
            "Move them, or pass --output with another folder."
        )


def _write(output: Path, files: dict[str, str]) -> None:
    """The config comes last, so that an interrupted import leaves no project that runs."""
    for path in sorted(files, key=CONFIG.__eq__):
        try:
            (output / path).parent.mkdir(parents=True, exist_ok=True)
            with (output / path).open("x", encoding="utf-8", newline="\n") as file:
                file.write(files[path])
        except OSError as error:
            raise InputError(f"{output / path} cannot be written: {error.strerror}.") from None
