"""Imports traces: reads the spans, finds each trace's request, picks among those, masks them and writes cases."""

import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import msgspec

from evalsieve.errors import EvalsieveError, InputError
from evalsieve.traces.case_file import as_case, require_new, write_cases
from evalsieve.traces.feedback import Feedback
from evalsieve.traces.files.reading import files_under, read_records
from evalsieve.traces.masking import Masker
from evalsieve.traces.request import NO_CONTENT, NO_MODEL_CALL, Request, Unusable, find_request
from evalsieve.traces.selection import offer, select
from evalsieve.traces.sources.registry import CAPTURE_ADVICE, read_span
from evalsieve.traces.spool import Spool, Trace
from evalsieve.traces.summary import Summary
from evalsieve.traces.tree import Tree

_MALFORMED = "a malformed or oversized span"
# What reading a record raises if some part of it has the wrong type.
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError, msgspec.MsgspecError)
_LISTED = 5
_NAMES_COUNTED = 1000


class ImportOptions(NamedTuple):
    """The options of `cases import`."""

    max_cases: int
    name: str | None
    single_turn: bool
    keep_personal_data: bool


class _Origin:
    """A file or folder that the user named, and what became of it."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_usable = path, False
        self.sources: set[str] = set()
        self.skipped: Counter[str] = Counter()
        self.first_broken = ""

    def why_unusable(self) -> str:
        causes = [f"{count:,} with {cause}" for cause, count in self.skipped.most_common()]
        causes += [self.first_broken] * bool(self.first_broken)
        advice = "It should be an export from OpenTelemetry, OpenInference, Langfuse or LangSmith."
        if self.skipped.keys() & {NO_CONTENT, NO_MODEL_CALL}:
            advice = " ".join(CAPTURE_ADVICE[source] for source in sorted(self.sources))
        elif self.sources:
            advice = "Export other traces, or leave it out."
        return f"{self.path} has no usable trace: {'; '.join(causes) or 'no span was found'}. {advice}"


def import_traces(
    paths: Sequence[Path], out: Path, options: ImportOptions, environ: Mapping[str, str]
) -> Summary:
    require_new(out)
    try:
        with closing(Spool()) as spool:
            return _Import(paths, out, options, spool).run(environ)
    except sqlite3.OperationalError as error:
        raise EvalsieveError(
            f"Cannot keep the spans in a temporary file: {error}. Set TMPDIR to a folder with more room."
        ) from None


class _Import:
    def __init__(self, paths: Sequence[Path], out: Path, options: ImportOptions, spool: Spool) -> None:
        self._origins, self._out, self._options = list(map(_Origin, paths)), out, options
        self._spool, self._feedback, self._summary = spool, Feedback(), Summary(str(out))
        self._skipped: Counter[str] = Counter()
        self._names: Counter[str] = Counter()

    def run(self, environ: Mapping[str, str]) -> Summary:
        for number, origin in enumerate(self._origins):
            for file in files_under(origin.path):
                self._read(file, number)
        for trace in self._spool.traces():
            self._take(trace)
        summary = self._summary
        usable = summary.traces - self._skipped.total()
        mask_name = Masker(environ, personal_data=True)
        summary.names = {mask_name(name): count for name, count in self._names.most_common(_LISTED)}
        self._refuse_if_empty(usable)
        requests, distinct = select(self._spool, self._options.max_cases)
        mask = Masker(environ, not self._options.keep_personal_data)
        write_cases(self._out, [as_case(request, mask) for request in requests])
        summary.sources = sorted({source for origin in self._origins for source in origin.sources})
        summary.duplicates, summary.not_chosen = usable - distinct, distinct - len(requests)
        summary.skipped, summary.masked = dict(self._skipped.most_common()), dict(sorted(mask.counts.items()))
        self._count(requests)
        return summary

    def _read(self, file: Path, number: int) -> None:
        origin = self._origins[number]
        for line, record, problem in read_records(file):
            try:
                if found := record and read_span(record):
                    source, span = found
                    self._spool.add_span(span, number)
                    self._feedback.learn(span.scores)
                    origin.sources.add(source)
            except UnicodeError:
                problem = "text that is not UTF-8"
            except _SHAPE_ERRORS:
                problem = "a malformed span"
            if problem:
                place = f"{file}, line {line}: {problem}"
                origin.first_broken = origin.first_broken or place
                self._summary.broken += 1
                self._summary.broken_at = [*self._summary.broken_at, place][:_LISTED]

    def _take(self, trace: Trace) -> None:
        self._summary.traces += 1
        origins = [self._origins[number] for number in trace.origins]
        try:
            tree, request = self._find_request(trace)
        except Unusable as cause:
            for counts in (self._skipped, *(origin.skipped for origin in origins)):
                counts[str(cause)] += 1
            return
        for origin in origins:
            origin.is_usable = True
        if (name := tree.name) in self._names or len(self._names) < _NAMES_COUNTED:
            self._names[name] += 1
        wanted = self._options.name
        if wanted and not any(fnmatchcase(each, wanted) for each in (name, *(s.name for s in tree.spans))):
            self._skipped["another name"] += 1
        elif self._options.single_turn and request.history:
            self._skipped["an earlier conversation"] += 1
        else:
            offer(request, self._spool)

    def _find_request(self, trace: Trace) -> tuple[Tree, Request]:
        if not trace.spans:
            raise Unusable(_MALFORMED)
        try:
            request = find_request(tree := Tree(trace.spans))
        except _SHAPE_ERRORS:
            raise Unusable(_MALFORMED) from None
        request.disliked = bool(request.correction) or any(
            self._feedback.is_bad(s.scores) for s in tree.spans
        )
        return tree, request

    def _refuse_if_empty(self, usable: int) -> None:
        if problems := [origin.why_unusable() for origin in self._origins if not origin.is_usable]:
            raise InputError("\n".join([*problems[:_LISTED], "Nothing was written."]))
        if not usable:
            names = ", ".join(f"`{name}`" for name in self._summary.names)
            raise InputError(
                f"No trace is left after --name and --single-turn. The commonest names are {names}."
            )

    def _count(self, requests: list[Request]) -> None:
        summary = self._summary
        summary.cases = len(requests)
        summary.errors = sum(request.failed for request in requests)
        summary.bad_feedback = sum(request.disliked for request in requests)
        summary.conversations = sum(bool(request.history) for request in requests)
        summary.with_tool_results = sum(bool(request.tools) for request in requests)
        unexplained = (each.system for each in requests if not (each.variables or each.context))
        summary.system_prompts = len(set(unexplained) - {""})
