"""The agreement file: each judge's last measured agreement with the labels, committed so that CI can show it."""

import posixpath
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from evalsieve.atomic_write import write_atomically
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.labels.file import labels_path, read_labels
from evalsieve.labels.matching import JudgeItem, LabelMatcher
from evalsieve.project.documents import parse_json
from evalsieve.project.encoding import decode
from evalsieve.project.project import Project
from evalsieve.project.validation import convert
from evalsieve.providers.client import ChatClient
from evalsieve.providers.clients import Clients
from evalsieve.providers.config import Model


class Agreement(Struct, frozen=True):
    judge: str
    answered_as: list[str]
    agreement: float
    kappa: float | None
    labels: int
    fingerprint: str


def fingerprint(client: ChatClient, items: Sequence[JudgeItem]) -> str:
    """Changes with the model, its parameters, the labels, their rubrics and their cutoffs."""
    return digest(client.identity, sorted((t.key, t.check.min_score, t.label) for t in items)).hex()


def current_agreement(
    project: Project, clients: Clients, model: Model, criteria: set[str]
) -> Agreement | None:
    """The judge's stored agreement; None if it is out of date, or if no label is for any of the `criteria`."""
    if not (record := read_agreements(project)):
        return None
    client = clients[model]
    items = by_judge(clients, LabelMatcher(project).items(read_labels(project))).get(client, [])
    if not any(item.check.value in criteria for item in items):
        return None
    mark = fingerprint(client, items)
    return next((measured for measured in record if measured.fingerprint == mark), None)


def by_judge(clients: Clients, items: Sequence[JudgeItem]) -> dict[ChatClient, list[JudgeItem]]:
    groups: dict[ChatClient, list[JudgeItem]] = {}
    for item in items:
        assert item.check.model
        groups.setdefault(clients[item.check.model], []).append(item)
    return groups


def agreement_path(project: Project) -> str:
    """Beside the labels. It does not end in `.json`, which a suite's glob for its cases might match."""
    return posixpath.splitext(labels_path(project))[0] + ".agreement"


def read_agreements(project: Project) -> list[Agreement]:
    """Empty if the file is missing or damaged, as by a merge; the next measurement replaces it."""
    path = agreement_path(project)
    try:
        return convert(
            parse_json(decode(project.revision.read(path) or b"[]", path), path), list[Agreement], path
        )
    except InputError:
        return []


def write_agreements(project: Project, record: list[Agreement]) -> None:
    data = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
    write_atomically(project.revision.root / agreement_path(project), data)
