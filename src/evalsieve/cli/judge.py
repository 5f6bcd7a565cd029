"""`evalsieve judge label` and `evalsieve judge calibrate`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from evalsieve.answer import as_text
from evalsieve.checks.judge import own_context
from evalsieve.checks.rubrics import RUBRICS
from evalsieve.cli.config_option import config_option
from evalsieve.cli.console import echo, width
from evalsieve.cli.findings import json_option, present
from evalsieve.cli.number_range import NumberRange
from evalsieve.cli.running import concurrency_option, execute
from evalsieve.commands.judge.calibrate import calibrate_judges
from evalsieve.commands.judge.imported_verdicts import score_verdicts
from evalsieve.commands.judge.label import add_label, answers_to_label, import_labels, remove_label
from evalsieve.errors import InputError
from evalsieve.labels.file import Label, labels_path, read_labels
from evalsieve.labels.matching import JudgeItem
from evalsieve.project.config import Judge
from evalsieve.project.project import Project, open_project
from evalsieve.report import figures
from evalsieve.report.formatter import PLAIN
from evalsieve.report.judging import render_judge_calibration
from evalsieve.report.plain import page, wrapped
from evalsieve.result.judging import JudgeCalibration
from evalsieve.result.model import EXIT_CODES
from evalsieve.sampling.session import Options

_FILE = click.Path(path_type=Path)
_KEYS = {"p": "pass", "y": "pass", "f": "fail", "n": "fail", "s": "skip", "u": "undo", "q": "quit"}


@click.group("judge")
def command() -> None:
    """Label answers, and measure the judge against the labels."""


@command.command("label")
@click.argument("suites", nargs=-1, metavar="[SUITE]...")
@click.option("--count", type=click.IntRange(1), default=20, show_default=True, help="Answers to label.")
@click.option("--import", "sheet", type=_FILE, help="Add the labels of a CSV or JSON Lines file instead.")
@config_option
@concurrency_option
def label(
    suites: tuple[str, ...], count: int, sheet: Path | None, config: Path | None, concurrency: int | None
) -> None:
    """Say whether sampled answers pass, without seeing the judge's verdict. Each label is saved at once."""
    project = open_project(config)
    if sheet and suites:
        raise InputError("--import takes no SUITE. Name each row's suite in a `suite` column.")
    if sheet:
        added, skipped = import_labels(project, sheet)
        others = f", and passed over {figures.count(skipped, 'blank or repeated row')}" if skipped else ""
        summary = f"Imported {figures.count(added, 'label')}{others}."
    else:
        items = execute(
            lambda options: answers_to_label(project, suites, count, options), Options(concurrency)
        )
        summary = "No new answer to label: each has a label, or fails a check that runs before the judge."
        summary = f"Saved {figures.count(_ask_for_labels(project, items), 'label')}." if items else summary
    if total := len(read_labels(project)):
        summary += f" {labels_path(project)} has {total:,}. Commit it, and run `evalsieve judge calibrate`."
    echo(page([wrapped(summary, width())]))


def _ask_for_labels(project: Project, items: Sequence[JudgeItem]) -> int:
    """Returns how many labels were saved."""
    given: list[Label | None] = []  # None for a skipped answer
    while len(given) < len(items):
        item = items[len(given)]
        echo(_question(item, f"{len(given) + 1} of {len(items)}"))
        choice = _choose()
        echo(f"{choice}\n\n")
        if choice == "quit":
            break
        if choice == "skip":
            given.append(None)
        elif choice != "undo":
            add_label(project, made := item.as_label(choice))
            given.append(made)
        elif given and (last := given.pop()):
            remove_label(project, last)
    return sum(made is not None for made in given)


def _question(item: JudgeItem, position: str) -> str:
    """All that the judge is shown, in full."""
    case, check = item.case, item.check
    variables = {name: value for name, value in case.vars.items() if name != "context"}
    parts = {
        "Context": own_context(check, item.answer) or case.vars.get("context"),
        "Variables": variables,
        "Files": "\n".join(file.path for file in case.files),
        "Input": [case.input, *case.turns] if case.turns else case.input,
        "Expected": case.expected,
        "Tools": item.answer.tool_calls,
        "Answer": item.answer.text or "(empty)",
        "Fails if" if check.negated else "Passes if": RUBRICS.get(check.value, check.value),
    }
    sections = [[f"--- {position}: {PLAIN.name(item.suite)} / {PLAIN.name(case.id)} ---"]]
    for name, value in parts.items():
        lines = enumerate(as_text(value).splitlines() if value else [])
        sections.append(
            [row for n, line in lines for row in wrapped(line, width(), f"{'' if n else name:<11}")]
        )
    return page(sections) + "\n[p]ass  [f]ail  [s]kip  [u]ndo  [q]uit > "


def _choose() -> str:
    """One key on a terminal, else one line. Anything else, such as an arrow key, is ignored."""
    while True:
        try:
            typed = click.getchar() if sys.stdin.isatty() else input()
        except (EOFError, KeyboardInterrupt):
            return "quit"
        if (choice := _KEYS.get(word := typed.strip().lower(), word)) in _KEYS.values():
            return choice


@command.command("calibrate")
@click.option(
    "--verdicts", type=_FILE, help="Score verdicts made elsewhere, from CSV or JSON Lines; needs no config."
)
@click.option("--min-agreement", type=NumberRange(0, 1), help="[default: judge.min_agreement, else 0.8]")
@click.option(
    "--min-score", type=NumberRange(0, 1), help="With --verdicts: the cutoff for scores.  [default: 0.5]"
)
@config_option
@concurrency_option
@json_option
def calibrate(
    verdicts: Path | None,
    min_agreement: float | None,
    min_score: float | None,
    config: Path | None,
    concurrency: int | None,
    json_path: str | None,
) -> int:
    """Ask the judge afresh about every labelled answer. Exit 1 if it agrees less than min_agreement."""
    if verdicts and json_path and verdicts.resolve() == Path(json_path).resolve():
        raise InputError("--json would overwrite the verdicts. Name another file.")

    def find() -> JudgeCalibration:
        if verdicts:
            judge = (open_project(config).judge if config else None) or Judge("")
            least = judge.min_agreement if min_agreement is None else min_agreement
            return score_verdicts(verdicts, least, 0.5 if min_score is None else min_score)
        if min_score is not None:
            raise InputError("--min-score goes with --verdicts. A `judge` check sets its own `min_score`.")
        project = open_project(config)
        return execute(
            lambda options: calibrate_judges(project, min_agreement, options), Options(concurrency)
        )

    return EXIT_CODES[present(find, render_judge_calibration, json_path).verdict]
