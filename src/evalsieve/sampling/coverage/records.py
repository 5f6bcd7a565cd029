"""Stores what is known of each case, and carries it over to an edited prompt.

A record's key holds everything but the instructions: the case, its checks, the model and the code.
"""

import time
from collections.abc import Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.plan.coverage.instructions import SuiteText, candidate_files
from evalsieve.plan.likeness import ALIKE, likeness, words
from evalsieve.project.cases import Case
from evalsieve.project.config import ThresholdsConfig
from evalsieve.sampling.session import Session
from evalsieve.stats.coverage.model import CaseFacts

_NOT_THE_TARGETS = {*ThresholdsConfig.__struct_fields__, "cases", "holdout", "checks", "slices", "gate"}


class _Record(Struct, omit_defaults=True):
    """Lines are positions in the prompt that it was made on."""

    prompt: bytes  # the key of that prompt's instructions
    request: bytes
    created: float  # of its oldest finding, with which it expires
    reads: dict[str, str | None]  # what code loaded, but for the prompt's files
    needs: set[int]
    groups: list[frozenset[int]]
    cleared: set[int]
    is_failing: bool
    changes: set[int]
    unchanged: set[int]
    unreached: set[int] = set()
    given_up: set[int] = set()


class Known(Struct):
    """What one case's checks notice, and what changes its answers."""

    checks: CaseFacts
    answers: CaseFacts
    created: float
    reads: dict[str, str | None] = {}
    given_up: set[int] = set()  # the comparison of answers reached its limit before it decided these


class Records:
    def __init__(self, session: Session, text: SuiteText) -> None:
        self._session, self._text, self._store = session, text, session.sampler.store
        self._whole = session.planning.variant("head", text.suite)
        self._prompt = digest("coverage prompt", [each.id for each in text.instructions])
        self._files = [text.suite.project.revision.digest(path) for path in text.sources]
        self._setting = _setting(session, text)
        self._edit = cache(self._edit_since)

    def load(self, case: Case) -> Known:
        """After an edit, what it touches is unknown again, and each needed line is up for a recheck."""
        known = Known(CaseFacts(), CaseFacts(), time.time())
        stored = [] if self._session.options.fresh else self._store.read("memos", self._key(case), _Record)
        if not (stored and (edit := self._edit(stored[0].prompt))):
            return known
        record, (now, touched) = stored[0], edit
        if not self._whole.target.accepts(Answer("", reads=record.reads)):
            return known
        is_same = record.request == self._request(case)
        broken = [group for group in record.groups if not (is_same or group <= now.keys() - touched)]
        doubted = set() if is_same else touched.union(*broken)

        def kept(lines: set[int] | frozenset[int]) -> set[int]:
            return {now[line] for line in lines - doubted if line in now}

        checks = CaseFacts(cleared=kept(record.cleared), is_failing=record.is_failing and is_same)
        checks.groups = [frozenset(kept(group)) for group in record.groups if group not in broken]
        (checks.needs if is_same else checks.recheck).update(kept(record.needs))
        checks.hints = {now[line]: 1.0 for line in record.needs.union(*broken) if line in now}
        answers = CaseFacts(needs=kept(record.changes), cleared=kept(record.unchanged))
        answers.unreached = kept(record.unreached) if is_same else set()
        return Known(checks, answers, record.created, record.reads, kept(record.given_up))

    def save(self, cases: Sequence[Case], found: Sequence[Known]) -> None:
        redact = self._session.redact.error
        self._store.put_compressed(
            self._prompt, [(each.id, redact(each.text)) for each in self._text.instructions]
        )
        for case, known in zip(cases, found, strict=True):
            checks, answers = known.checks, known.answers
            reads = {name: value for name, value in known.reads.items() if name not in self._text.sources}
            noticed = (checks.needs, checks.groups, checks.cleared, checks.is_failing)
            record = _Record(
                self._prompt,
                self._request(case),
                known.created,
                reads,
                *noticed,
                answers.needs,
                answers.cleared,
                answers.unreached,
                known.given_up,
            )
            self._store.put("memos", self._key(case), record, known.created)
        self._store.flush()

    def _request(self, case: Case) -> bytes:
        """For a prompt, an edit that the case's request does not hold leaves this as it is."""
        return digest(self._whole.request(case).key, None if self._text.suite.config.prompt else self._files)

    def _key(self, case: Case) -> bytes:
        targets, project = self._session.targets, self._text.suite.project
        code = [targets.code_digests(project, name)[0] for check in case.checks for name in check.functions]
        placeless = replace(case, file="", line=None, tags=[], critical=False, cells=frozenset(), files=[])
        return digest("coverage", self._setting, placeless, case.question, code)

    def _edit_since(self, prompt: bytes) -> tuple[dict[int, int], set[int]] | None:
        """Where each line of an earlier prompt is now, and those of them that resemble an added or a deleted one."""
        if (before := self._store.read_compressed(prompt, list[tuple[str, str]])) is None:
            return None
        positions = {each.id: at for at, each in enumerate(self._text.instructions)}
        now = {at: positions[name] for at, (name, _) in enumerate(before) if name in positions}
        edited = [words(text) for at, (_, text) in enumerate(before) if at not in now]
        edited += [
            words(each.text) for at, each in enumerate(self._text.instructions) if at not in now.values()
        ]
        return now, {
            at for at in now if any(likeness(words(before[at][1]), each) >= ALIKE for each in edited)
        }


def _setting(session: Session, text: SuiteText) -> bytes:
    """What an answer rests on, besides the case and the instructions."""
    suite, revision = text.suite, text.suite.project.revision
    config = suite.config
    settings = [getattr(config, name) for name in config.__struct_fields__ if name not in _NOT_THE_TARGETS]
    model = session.clients[suite.model].identity if config.prompt else None
    frames = [frame for source in text.sources.values() if (frame := source.frame())]
    paths = {
        *candidate_files(session.targets, suite),
        *session.targets.analysis(suite.project).environment_files(suite),
    }
    others = [revision.digest(path) for path in sorted(paths - text.sources.keys())]
    return digest(settings, model, frames, others)
