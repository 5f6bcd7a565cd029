"""`calibrate --write`: the floors, into the config."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import UNSET
from ruamel.yaml.error import YAMLError

from evalsieve.atomic_write import write_atomically
from evalsieve.commands.calibrate.yaml_edit import Changes, merged, with_changes
from evalsieve.errors import InputError
from evalsieve.project.documents import parse_document
from evalsieve.project.encoding import decode, decode_exactly
from evalsieve.project.project import Project
from evalsieve.result.calibration import SliceCalibration, SuiteCalibration


def write_floors(project: Project, suites: Sequence[SuiteCalibration]) -> None:
    """Adds and raises floors, and never lowers one. Marks those that it wrote."""
    changes: Changes = {}
    for suite in suites:
        own: Changes = {}
        if _is_news(suite.overall):
            floor = {"min_pass_rate": suite.overall.min_pass_rate}
            own |= floor if project.suites[suite.name].config.gate.min_pass_rate is UNSET else {"gate": floor}
        if slices := {
            piece.name: {"min_pass_rate": piece.min_pass_rate} for piece in suite.slices if _is_news(piece)
        }:
            own["slices"] = slices
        changes |= {suite.name: own} if own else {}
    if changes:
        file = project.revision.root / project.path
        write_atomically(file, _edited(file.read_bytes(), project.path, {"suites": changes}))
    for piece in (piece for suite in suites for piece in (suite.overall, *suite.slices)):
        piece.written = _is_news(piece)


def _is_news(piece: SliceCalibration) -> bool:
    return (piece.min_pass_rate or 0) > (piece.configured or 0)


def _edited(old: bytes, path: str, changes: Changes) -> bytes:
    """In the file's own encoding, and only if it then reads as the old config plus the changes."""
    data = parse_document(decode(old, path), path)
    text, encoding = decode_exactly(old, path)
    with suppress(InputError, UnicodeError, YAMLError):
        new = with_changes(text, data, changes).encode(encoding, "backslashreplace")
        if parse_document(decode(new, path), path) == merged(data, changes):
            return new
    raise InputError(
        f"{path} is laid out in a way that --write cannot safely edit, so it is untouched. "
        "Rerun without --write, which costs no call, and set each `min_pass_rate` by hand."
    )
