"""The history's record of one run: figures and digests, never a case's text or an answer."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from evalsieve.commands.history.branch import Branch
from evalsieve.digest import digest
from evalsieve.errors import InputError
from evalsieve.project.cases import judge_models, question_key, without_models
from evalsieve.project.git import has_edits
from evalsieve.project.project import Suite
from evalsieve.result.files import decode_versioned
from evalsieve.result.history import Point, SliceKind
from evalsieve.result.model import CaseResult, Result, SliceResult, SuiteResult
from evalsieve.sampling.session import Session
from evalsieve.targets.prompt import PromptTarget

FORMAT = 1


class CaseRecord(Struct, array_like=True):
    passed: int
    samples: Annotated[int, Meta(ge=1)]
    request: str  # a digest of all that is known to determine the answer
    scoring: str  # a digest of what was asked and how it was graded, whichever model judged
    judged: bool
    tags: list[str]
    scores: dict[str, list[float]] = {}  # each sample's, by graded metric


class SuiteRecord(Struct):
    model: str  # as configured, and as the provider named it
    judge: str
    judge_settings: str  # a digest
    judged_by: list[str]  # empty if no answer got as far as the judge
    service: bool  # an `http` target, whose requests count as new at every commit
    slices: list[tuple[SliceKind, str, Point]]
    cases: dict[str, CaseRecord]
    api: str = ""  # the model's `api` as configured, so that a new default of ours is no change of the user's

    def has_other_judge(self, earlier: "SuiteRecord") -> bool:
        swapped = bool(self.judged_by and earlier.judged_by) and self.judged_by != earlier.judged_by
        return swapped or self.judge_settings != earlier.judge_settings


class Record(Struct, kw_only=True):
    format: int = FORMAT
    created: str
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
    edited: bool
    suites: dict[str, SuiteRecord]


def write_record(session: Session, result: Result) -> None:
    project, root = session.head, session.head.revision.root
    assert result.head
    record = Record(
        created=result.created,
        commit=result.head,
        edited=has_edits(root),
        suites={suite.name: _suite(session, project.suites[suite.name], suite) for suite in result.suites},
    )
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{digest(record).hex()[:8]}.json"
    Branch(root).add(project.path, name, msgspec.json.encode(record) + b"\n")


def read_records(branch: Branch, project: str, count: int) -> tuple[list[Record], list[str]]:
    """The last records, oldest first, and a note on each that cannot be read."""
    records, notes = [], []
    for path, data in branch.latest(project, count):
        try:
            records.append(decode_versioned(data, Record, FORMAT, path, "a record"))
        except InputError as error:
            notes.append(f"A run is left out. {error}")
    return records, notes


def _suite(session: Session, suite: Suite, result: SuiteResult) -> SuiteRecord:
    target = session.targets.target(suite)
    by_id = {voted.id: voted for voted in result.cases}
    functions = {function for case in suite.cases for check in case.checks for function in check.functions}
    code = {reference: session.targets.code_digests(suite.project, reference)[0] for reference in functions}
    request_key = target.content_key if isinstance(target, PromptTarget) else target.key
    cases = {}
    for case in suite.cases:
        voted = by_id[case.id]
        own_code = [code[function] for check in case.checks for function in check.functions]
        cases[case.id] = CaseRecord(
            voted.head.passed,
            voted.head.samples,
            _short_digest(request_key(case), _files_read(voted)),
            _short_digest(question_key(case), without_models(case.checks), case.expected, own_code),
            any(check.model for check in case.checks),
            case.tags,
            {name: _scores(voted, name) for name in voted.scores},
        )
    answered_as = [s.answer.model for voted in result.cases for s in voted.head.records if s.answer]
    return SuiteRecord(
        model=_model_name(suite.model.model if suite.config.prompt else "", answered_as),
        judge="; ".join(_model_name(judge.model, judge.answered_as) for judge in result.judges),
        judge_settings=_short_digest([(m.model, m.route, m.params) for m in judge_models(suite.cases)]),
        judged_by=sorted({name for judge in result.judges for name in judge.answered_as}),
        service=bool(suite.config.http),
        slices=_slices(result),
        cases=cases,
        api=(suite.config.prompt and suite.model.api) or "",
    )


def _slices(result: SuiteResult) -> list[tuple[SliceKind, str, Point]]:
    """Returns the figures of each slice that has a pass rate."""
    pieces: list[tuple[SliceKind, SliceResult | None]] = [("suite", result.overall)]
    pieces += [("tag", piece) for piece in result.slices]
    pieces.append(("holdout", result.holdout))
    return [(kind, piece.name, _point(piece)) for kind, piece in pieces if piece and piece.head is not None]


def _scores(voted: CaseResult, metric: str) -> list[float]:
    return [round(sample.scores[metric], 4) for sample in voted.head.records if metric in sample.scores]


def _files_read(voted: CaseResult) -> list[tuple[str, str | None]]:
    reads = (sample.answer.reads for sample in voted.head.records if sample.answer)
    return sorted(
        {path: content for read in reads for path, content in read.items() if path[0] != "*"}.items()
    )


def _model_name(configured: str, answered_as: list[str]) -> str:
    others = ", ".join(sorted(set(answered_as) - {configured, ""}))
    return f"{configured} ({others})" if configured and others else configured or others


def _point(piece: SliceResult) -> Point:
    cost, latency = piece.cost, piece.latency
    return Point(
        piece.head or 0.0,
        cost.head if cost else None,
        bool(cost and cost.in_tokens),
        latency.head if latency else None,
        {
            name: metric.head
            for name, metric in piece.metrics.items()
            if metric.mean and metric.head is not None
        },
    )


def _short_digest(*parts: object) -> str:
    return digest(*parts).hex()[:8]
