"""The last measurement of each judge. It is committed beside the labels, so that CI can show it for free."""

import posixpath
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.documents import parse_json
from evalsieve.project.encoding import decode
from evalsieve.project.project import Project
from evalsieve.project.validation import convert
from evalsieve.providers.client import ChatClient
from evalsieve.providers.clients import Clients
from evalsieve.providers.config import Model
from evalsieve.workflows.judging.labels import labels_path, read_labels
from evalsieve.workflows.judging.trials import Matcher, Trial
from evalsieve.workflows.replacing import replace_file


class Measured(Struct, frozen=True):
    judge: str
    answered_as: list[str]
    agreement: float
    kappa: float | None
    labels: int
    fingerprint: str


def fingerprint(client: ChatClient, trials: Sequence[Trial]) -> str:
    """Changes with the model, its parameters, the labels, their rubrics and their cutoffs."""
    return digest(client.identity, sorted((t.key, t.check.min_score, t.label) for t in trials)).hex()


def current_measurement(
    project: Project, clients: Clients, model: Model, criteria: set[str]
) -> Measured | None:
    """None unless it still holds, and one of its labels is for one of the `criteria`."""
    if not (record := read_record(project)):
        return None
    client = clients[model]
    trials = by_judge(clients, Matcher(project).trials(read_labels(project))).get(client, [])
    if not any(trial.check.value in criteria for trial in trials):
        return None
    mark = fingerprint(client, trials)
    return next((measured for measured in record if measured.fingerprint == mark), None)


def by_judge(clients: Clients, trials: Sequence[Trial]) -> dict[ChatClient, list[Trial]]:
    groups: dict[ChatClient, list[Trial]] = {}
    for trial in trials:
        assert trial.check.model
        groups.setdefault(clients[trial.check.model], []).append(trial)
    return groups


def record_path(project: Project) -> str:
    """Not `.json`, which a suite's glob for its cases might match."""
    return posixpath.splitext(labels_path(project))[0] + ".agreement"


def read_record(project: Project) -> list[Measured]:
    """One that is damaged, as by a merge, is as good as none: the next measurement replaces it."""
    path = record_path(project)
    try:
        return convert(
            parse_json(decode(project.revision.read(path) or b"[]", path), path), list[Measured], path
        )
    except InputError:
        return []


def write_record(project: Project, record: list[Measured]) -> None:
    data = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
    replace_file(project.revision.root / record_path(project), data)
