"""From records to each slice's trend, with the changes and the drops along the way."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from evalsieve.commands.history.branch import Branch
from evalsieve.commands.history.drops import find_drops
from evalsieve.commands.history.record import Record, SuiteRecord, read_records
from evalsieve.commands.history.suspects import Suspects
from evalsieve.result.history import Change, Drop, History, Run, Series, SuiteHistory

RUNS = 30  # shown by default


def load_history(root: Path, project: str, last: int = RUNS) -> History:
    records, notes = read_records(Branch(root), project, last)
    suspects = Suspects(root, project)
    names = dict.fromkeys(name for record in reversed(records) for name in record.suites)
    return History(
        project=project,
        runs=[Run(record.created, record.commit, record.edited) for record in records],
        suites=[_suite(name, records, suspects) for name in names],
        notes=notes,
    )


def _suite(name: str, records: Sequence[Record], suspects: Suspects) -> SuiteHistory:
    having = [at for at, record in enumerate(records) if name in record.suites]
    series: dict[tuple[str, str], Series] = {}
    for at in reversed(having):
        for kind, label, point in records[at].suites[name].slices:
            series.setdefault((kind, label), Series(kind, label, [None] * len(records))).points[at] = point
    history = SuiteHistory(name, list(series.values()), [], [])
    for since, at in pairwise(having):
        earlier, later = records[since], records[at]
        before, after = earlier.suites[name], later.suites[name]
        history.changes += _changes(at, before, after)
        if find_drops(before, after, same_files=False):
            commits = suspects.between(earlier.commit, later.commit, name)
            untouched = earlier.commit == later.commit or (after.service and commits == [])
            found = find_drops(before, after, same_files=untouched and not (earlier.edited or later.edited))
            history.drops += [
                Drop(at, since, cause, slices, commits, metric) for (metric, cause), slices in found.items()
            ]
    return history


def _changes(run: int, earlier: SuiteRecord, later: SuiteRecord) -> Iterator[Change]:
    if earlier.model != later.model:
        yield Change(run, "model", earlier.model, later.model)
    if later.has_other_judge(earlier):
        yield Change(run, "judge", earlier.judge, later.judge)
    before, after = ({name: case.scoring for name, case in side.cases.items()} for side in (earlier, later))
    if before != after:
        yield Change(run, "evals")
