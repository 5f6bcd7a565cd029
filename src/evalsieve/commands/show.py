"""`show`: one case as it last ran here, from the store. It calls nothing."""

import os
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime

import msgspec

from evalsieve.errors import InputError
from evalsieve.project.project import Project, Suite
from evalsieve.redaction import Redactor
from evalsieve.report.examples import representative_samples
from evalsieve.report.formatter import listed
from evalsieve.result.model import CaseResult, ShownCase
from evalsieve.sampling.last_runs import LastRun, last_runs
from evalsieve.sampling.request_log import RequestLog
from evalsieve.sampling.session import key_variables
from evalsieve.sampling.store import FILE_NAME, Store
from evalsieve.sampling.transcripts import transcript
from evalsieve.spelling import suggest


def show(project: Project, name: str, suite: str | None, sample: int | None) -> ShownCase:
    """`sample` counts from 1. Without it, each side has the transcript of the one that reports show."""
    suites = project.select((suite,) if suite else ())
    redact, path = Redactor(os.environ, key_variables(project)), project.state_folder / FILE_NAME
    with closing(Store(path if path.is_file() else None, lambda _: None)) as store:
        found, last = _find(store, suites, name)
        case = msgspec.json.decode(redact.json(bytes(last.result).decode()), type=CaseResult)
        if sample and sample > (most := max(len(side.records) for side in (case.base, case.head) if side)):
            raise InputError(f"--sample {sample}: the last sample of `{name}` is number {most}.")
        log = RequestLog(store, redact)
        for side, usual in zip((case.base, case.head), representative_samples(case), strict=True):
            if side and usual:
                index = sample - 1 if sample and sample <= len(side.records) else side.records.index(usual)
                side.transcript = transcript(log, case, side, index)
    created = datetime.fromtimestamp(last.created, UTC).isoformat(timespec="seconds")
    return ShownCase(suite=found.name, command=last.command, created=created, case=case)


def _find(store: Store, suites: Sequence[Suite], name: str) -> tuple[Suite, LastRun[msgspec.Raw]]:
    """A case that is held out now is unknown, even if it ran before it was."""
    ran: dict[Suite, dict[str, LastRun[msgspec.Raw]]] = {}
    for suite in suites:
        hidden = {case.id for case in suite.holdout}
        ran[suite] = {case: last for case, last in last_runs(store, suite.name).items() if case not in hidden}
    having = [suite for suite in suites if name in ran[suite]]
    if len(having) == 1:
        return having[0], ran[having[0]][name]
    if having:
        names = listed([suite.name for suite in having])
        raise InputError(f"{names} each have a case `{name}`. Add one, as in `--suite {having[0].name}`.")
    known = dict.fromkeys(case.id for suite in suites for case in suite.cases)
    if name in known:
        raise InputError(f"`{name}` has not run here in the last 7 days. Run `evalsieve run --case {name}`.")
    raise InputError(f"There is no case `{name}` to show. {suggest(name, known)}")
