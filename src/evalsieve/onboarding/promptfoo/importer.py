"""Checks that a converted project loads, and only then writes it."""

from collections.abc import Iterable
from pathlib import Path

from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo.conversion import Conversion
from evalsieve.onboarding.promptfoo.layout import CONFIG, project_files
from evalsieve.project.patched import Patched
from evalsieve.project.project import load_project
from evalsieve.project.project_validation import validate_project
from evalsieve.project.revision import WorkingTree, join


def write_project(conversion: Conversion) -> list[str]:
    """Writes the project, and returns the paths. Writes nothing if no case can run."""
    if not conversion.runnable:
        return []
    output, files = conversion.options.output, project_files(conversion)
    _refuse_to_overwrite(output, files)
    try:
        _validate(output, files)
    except InputError as error:
        conversion.top.loss(f"the converted project would not load: {error}")
        return []
    for path in sorted(files, key=CONFIG.__eq__):  # so an interrupted import leaves no project that runs
        try:
            (output / path).parent.mkdir(parents=True, exist_ok=True)
            with (output / path).open("x", encoding="utf-8", newline="\n") as file:
                file.write(files[path])
        except OSError as error:
            raise InputError(f"{output / path} cannot be written: {error.strerror}.") from None
    return sorted(files)


def _validate(output: Path, files: dict[str, str]) -> None:
    """Loads the project as it will be once the files are written to `output`."""
    tree = WorkingTree(next(folder for folder in (output, *output.parents) if folder.is_dir()))
    if not tree.in_git:
        tree.root = output
    folder = output.relative_to(tree.root).as_posix()
    draft = Patched(tree, {join(folder, path): text.encode() for path, text in files.items()})
    validate_project(load_project(draft, join(folder, CONFIG)))


def _refuse_to_overwrite(output: Path, paths: Iterable[str]) -> None:
    wanted = [output / path for path in (*paths, "evalsieve.yml")]
    taken = [file for file in wanted if file.exists() or file.is_symlink()]
    taken += sorted({folder for file in wanted for folder in file.parents if folder.is_file()})
    if taken:
        raise InputError(
            f"An import overwrites nothing, and these exist: {', '.join(map(str, taken))}. "
            "Move them, or pass --output with another folder."
        )
