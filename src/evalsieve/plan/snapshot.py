"""The snapshot file. It is meant to be committed, so it holds no key, no address and no held-out answer."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from evalsieve import limits
from evalsieve.answer import Answer, CheckResult
from evalsieve.atomic_write import write_atomically
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.cases import Case, question_key, without_models
from evalsieve.project.config import Accept
from evalsieve.project.project import SNAPSHOT_FOLDER, Project
from evalsieve.result.files import decode_versioned
from evalsieve.result.model import JudgeInfo
from evalsieve.spelling import suggest

FORMAT = 1

Hex = Annotated[str, Meta(pattern=r"^([0-9a-f]{2})+\Z")]


class SavedSample(Struct, omit_defaults=True):
    passed: bool
    answer: Answer
    checks: list[CheckResult]
    verdicts: list[Hex] = []  # for each paid verdict, a digest of its judge and of what that was asked


class SavedCase(Struct, omit_defaults=True, kw_only=True):
    id: str
    input: object
    vars: dict[str, object] = {}
    question: Hex  # see `question_digest`
    checks: Hex  # see `scoring_digest`
    samples: Annotated[list[SavedSample], Meta(min_length=1)]


class SavedSuite(Struct, kw_only=True):
    name: str
    model: str | None
    judges: list[JudgeInfo]
    committed: bool  # the commit holds the very files that gave these answers
    cases: list[SavedCase]


class Snapshot(Struct, kw_only=True):
    format: int = FORMAT
    name: str
    created: str
    project: str
    commit: Hex | None
    accept: list[Accept]
    suites: list[SavedSuite]


def question_digest(case: Case | SavedCase) -> str:
    """Identifies all that the target sees of a case."""
    return case.question if isinstance(case, SavedCase) else digest(question_key(case)).hex()[:16]


def scoring_digest(case: Case) -> str:
    """Identifies how a case is graded, whichever model judges it."""
    return digest(without_models(case.checks), case.expected).hex()[:16]


def snapshot_path(project: Project, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.+@-]{0,99}", name):
        raise InputError(f"{name!r} cannot name a snapshot. Use letters, digits and . - _ + @, as in v1.4.0.")
    if name.endswith(".json"):  # --against would take it for a path
        raise InputError(f"{name!r} cannot name a snapshot. Leave out .json.")
    return project.revision.root / project.folder / SNAPSHOT_FOLDER / f"{name}.json"


def read_snapshot(project: Project, name: str) -> Snapshot:
    """`name` may also be the path of a snapshot's file."""
    path = Path(name) if name.endswith(".json") else snapshot_path(project, name)
    if not path.is_file():
        known = sorted(file.stem for file in snapshot_path(project, "any").parent.glob("*.json"))
        advice = suggest(name, known) if known else "Save one with `evalsieve snapshot NAME`, and commit it."
        raise InputError(f"--against {name}: there is no snapshot {path}. {advice}")
    return decode_versioned(limits.read_within_limit(path), Snapshot, FORMAT, str(path), "a snapshot")


def write_snapshot(path: Path, snapshot: Snapshot) -> None:
    data = msgspec.json.format(msgspec.json.encode(snapshot), indent=1) + b"\n"
    if len(data) > limits.FILE_BYTES:
        raise InputError(
            f"{path} would be over the limit of {limits.FILE_BYTES >> 20} MB, so --against could not read it. "
            "The answers are stored: run it again with fewer --samples."
        )
    write_atomically(path, data)
