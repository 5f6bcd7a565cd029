"""The progress bar."""

from typing import Self

from rich import progress
from rich.console import Console

from evalsieve.report.sanitize import for_terminal
from evalsieve.sampling.runner import Progress


class ProgressBar(Progress):
    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task("Planning", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def begin(self, stage: str, total: int) -> None:
        self._bar.reset(self._task, total=total, description=for_terminal(stage))

    def advance(self) -> None:
        self._bar.advance(self._task)
