"""Checks that a converted project loads, and only then writes it."""

from collections.abc import Iterable
from pathlib import Path

from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo.conversion import Conversion
from evalsieve.onboarding.promptfoo.layout import CONFIG, lay_out
from evalsieve.project.project import load_project
from evalsieve.project.project_validation import validate_project
from evalsieve.project.revision import WorkingTree, join


class _Draft(WorkingTree):
    """The checkout as it will be once the files are written to `output`."""

    def __init__(self, output: Path, files: dict[str, str]) -> None:
        super().__init__(next(folder for folder in (output, *output.parents) if folder.is_dir()))
        if not self.in_git:
            self.root = output
        self.folder = output.relative_to(self.root).as_posix()
        self._planned = {join(self.folder, path): text for path, text in files.items()}

    def exists(self, path: str) -> bool:
        return path in self._planned or super().exists(path)

    def read(self, path: str) -> bytes | None:
        return self._planned[path].encode() if path in self._planned else super().read(path)


def write_project(conversion: Conversion) -> list[str]:
    """Returns the paths that it wrote: none if nothing runnable came out."""
    if not conversion.runnable:
        return []
    output, files = conversion.choices.output, lay_out(conversion)
    _refuse_to_overwrite(output, files)
    try:
        draft = _Draft(output, files)
        validate_project(load_project(draft, join(draft.folder, CONFIG)))
    except InputError as error:
        conversion.top.gap(f"the converted project would not load: {error}")
        return []
    for path in sorted(files, key=CONFIG.__eq__):  # so an interrupted import leaves no project that runs
        try:
            (output / path).parent.mkdir(parents=True, exist_ok=True)
            with (output / path).open("x", encoding="utf-8", newline="\n") as file:
                file.write(files[path])
        except OSError as error:
            raise InputError(f"{output / path} cannot be written: {error.strerror}.") from None
    return sorted(files)


def _refuse_to_overwrite(output: Path, paths: Iterable[str]) -> None:
    wanted = [output / path for path in (*paths, "evalsieve.yml")]
    taken = [file for file in wanted if file.exists() or file.is_symlink()]
    taken += sorted({folder for file in wanted for folder in file.parents if folder.is_file()})
    if taken:
        raise InputError(
            f"An import overwrites nothing, and these exist: {', '.join(map(str, taken))}. "
            "Move them, or pass --output with another folder."
        )
