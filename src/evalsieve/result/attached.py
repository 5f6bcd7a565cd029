"""Chooses the attached files whose content a result holds, so that the HTML report can show them."""

from collections.abc import Iterable, Mapping

from evalsieve import limits
from evalsieve.attachment import Attachment
from evalsieve.errors import EvalsieveError
from evalsieve.result.model import CaseResult


def contents_to_keep(cases: Iterable[CaseResult], known: Mapping[str, bytes] = {}) -> dict[str, bytes]:
    """Returns the content of the cases' files by digest, the most urgent case's first, while there is room.

    `known` has the content of files that cannot be read here, since their cases come from another process.
    """
    kept: dict[str, bytes] = {}
    room = limits.REPORTED_BYTES
    for case in sorted((case for case in cases if case.files), key=_priority):
        for file in case.files:
            if file.digest in kept or file.size > room:
                continue
            try:
                content = file.read() if isinstance(file, Attachment) else known.get(file.digest)
            except (EvalsieveError, OSError):  # it has changed since; the verdict stands without a picture
                continue
            if content:
                kept[file.digest] = content
                room -= len(content)
    return kept


def _priority(case: CaseResult) -> tuple[int, bool, bool]:
    return case.rank, not case.critical, case.head.passed == case.head.samples
