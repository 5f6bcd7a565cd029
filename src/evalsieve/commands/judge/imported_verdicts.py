"""`judge calibrate --verdicts`: scores a file of labels and verdicts. It needs no config and no model."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from evalsieve.answer import as_text
from evalsieve.commands.judge.agreement import conclusion, measure_judge
from evalsieve.errors import InputError
from evalsieve.labels.rows import pass_or_fail, read_file, require_pass_or_fail
from evalsieve.result.judging import JudgeCalibration, Judgement

_SWAPPED = "verdictswapped"


def score_verdicts(file: Path, min_agreement: float, min_score: float) -> JudgeCalibration:
    every = list(read_file(file))
    if not (rows := [(place, cells) for place, cells in every if "label" in cells]):
        raise InputError(f"{file} has no labels. Fill in a column named `label`.")
    columns = {column for _, cells in rows for column in cells}
    if not columns & {"verdict", "score"}:
        raise InputError(f"{file} has no verdicts. Fill in a column named `verdict` or `score`.")
    labels = {str(cells["label"]) for _, cells in rows}
    # 1 alone does not tell: it may mean the first of two answers.
    binary = "score" in columns or labels == {"1"} or any(pass_or_fail(label) for label in labels - {"1"})
    binary &= not all(map(str.isdigit, labels)) or labels <= {"0", "1"}
    by_judge: dict[str, list[Judgement]] = defaultdict(list)
    for place, cells in rows:
        row = _judgement(place, cells, _SWAPPED in columns, min_score if binary else None)
        by_judge[str(cells.get("judge", file.name))].append(row)
    found = conclusion([measure_judge(*judge, min_agreement) for judge in by_judge.items()], min_agreement)
    if blank := sum(row.verdict is None for judged in by_judge.values() for row in judged):
        found.notes.append(f"Blank verdicts count as wrong: {blank:,}.")
    if len(every) > len(rows):
        found.notes.append(f"Rows without a label were left out: {len(every) - len(rows):,}.")
    return found


def _judgement(place: str, cells: dict[str, Any], swapped: bool, min_score: float | None) -> Judgement:
    """Without a `min_score`, labels and verdicts name classes other than pass and fail."""

    def verdict(cell: object) -> str | None:
        if cell is None:
            return None
        if min_score is None:
            return _class(cell)
        return pass_or_fail(cell) or ("pass" if _score(cell, place) >= min_score else "fail")

    scored = "score" in cells and min_score is not None
    return Judgement(
        id=str(cells.get("case", place.rpartition(", ")[2])),
        label=_class(cells["label"]) if min_score is None else require_pass_or_fail(cells["label"], place),
        verdict=verdict(cells["score"] if scored else cells.get("verdict")),
        repeats=[verdict(cells.get(_SWAPPED))] if swapped else [],
        score=_score(cells["score"], place) if scored else None,
        min_score=min_score,
        slice=str(cells["slice"]) if "slice" in cells else None,
        criteria=as_text(cells.get("criteria", "")),
        input=as_text(cells.get("input", "")),
        answer=as_text(cells.get("answer", "")),
        reason=as_text(cells.get("reason", "")),
    )


def _class(cell: object) -> str:
    return str(cell).casefold().removesuffix(".0")


def _score(cell: object, place: str) -> float:
    try:
        score = float(str(cell).replace(",", "."))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise InputError(f"{place}: {cell!r:.60} is no verdict. Write pass, fail or a score from 0 to 1.")
    return score
