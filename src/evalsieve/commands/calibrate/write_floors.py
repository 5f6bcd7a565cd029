"""`calibrate --write`: the floors, into the config."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import UNSET
from ruamel.yaml.error import YAMLError

from evalsieve.atomic_write import write_atomically
from evalsieve.commands.calibrate.yaml_edit import Changes, with_changes
from evalsieve.errors import InputError
from evalsieve.project.documents import parse_document
from evalsieve.project.encoding import decode, decode_exactly
from evalsieve.project.project import Project
from evalsieve.result.calibration import SliceCalibration, SuiteCalibration, is_new_or_higher
from evalsieve.schema import merged


def write_floors(project: Project, suites: Sequence[SuiteCalibration]) -> None:
    """Adds and raises floors, and never lowers one. Marks those that it wrote."""
    changes: Changes = {}
    for suite in suites:
        gate = project.suites[suite.name].config.gate
        own = _floors(suite.overall)
        # A floor that is set in the suite's `gate` would override one beside it.
        in_gate = {"min_pass_rate": gate.min_pass_rate is not UNSET, "metrics": bool(gate.metrics)}
        if moved := {key: own.pop(key) for key in list(own) if in_gate[key]}:
            own["gate"] = moved
        if slices := {piece.name: floors for piece in suite.slices if (floors := _floors(piece))}:
            own["slices"] = slices
        if own:
            changes[suite.name] = own
    if changes:
        file = project.revision.root / project.path
        write_atomically(file, _edited(file.read_bytes(), project.path, {"suites": changes}))
    for piece in (piece for suite in suites for piece in (suite.overall, *suite.slices)):
        for floor in piece.floors:
            floor.written = is_new_or_higher(floor)


def _floors(piece: SliceCalibration) -> Changes:
    """Returns the slice's floors that are new or higher, as the config spells them."""
    means = {
        name: {"min_mean": mean.min_mean} for name, mean in piece.means.items() if is_new_or_higher(mean)
    }
    pass_rate: Changes = {"min_pass_rate": piece.min_pass_rate} if is_new_or_higher(piece) else {}
    return pass_rate | ({"metrics": means} if means else {})


def _edited(old: bytes, path: str, changes: Changes) -> bytes:
    """Returns the edited file, in its own encoding. Raises unless it parses as the old config plus the changes."""
    data = parse_document(decode(old, path), path)
    text, encoding = decode_exactly(old, path)
    with suppress(InputError, UnicodeError, YAMLError):
        new = with_changes(text, data, changes).encode(encoding, "backslashreplace")
        if parse_document(decode(new, path), path) == merged(data, changes):
            return new
    raise InputError(
        f"{path} is laid out in a way that --write cannot safely edit, so it is untouched. "
        "Rerun without --write, which costs no call, and set each floor by hand."
    )
