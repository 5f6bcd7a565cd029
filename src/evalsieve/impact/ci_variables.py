"""Finds the environment variables to which a change of the CI files gives another value.

Both sides run in head's job and get head's value, so such a change cannot be compared.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from evalsieve.impact.ci.names import PIPELINE, WORKFLOW, edits_ci_files
from evalsieve.impact.runtime_pins import Pin
from evalsieve.project.revision import Revision

if TYPE_CHECKING:
    from evalsieve.impact.ci.jobs import Job, Values

_COMPUTED = re.compile(r"[$`]|<<|\{|\bfrom_secret\b")


def changed_variables(base: Revision, head: Revision, changed: Iterable[str]) -> dict[str, str]:
    """Returns each variable that the change alters, adds or removes in a job that runs evalsieve, with its file.

    A job that the change adds or removes does not count, nor does a variable that is filled from a secret.
    """
    edited = {path for path in changed if path.endswith((".yml", ".yaml"))}
    if not edits_ci_files(head, edited):
        return {}
    old, new = _gating_jobs(base, head)
    found: dict[str, str] = {}
    for before, after in _counterparts(old, new):
        if files := sorted(edited & {path for job in (*before, *after) for path in job.files}):
            for name in _differing(before, after):
                naming = (f for f in files if any(name.encode() in (r.read(f) or b"") for r in (head, base)))
                found.setdefault(name, next(naming, files[0]))
    return found


def values_at_base(base: Revision, head: Revision, names: Iterable[str]) -> dict[str, str]:
    """Returns the value that base's CI files give each variable, where that is one plain text."""
    jobs, _ = _gating_jobs(base, head)
    found = ((name, _values(jobs, name)) for name in names)
    return {
        name: min(values) for name, values in found if len(values) == 1 and not _COMPUTED.search(min(values))
    }


def names_set_by(head: Revision) -> set[str]:
    """Returns the variables that the CI files themselves set for evalsieve."""
    return {name for job in _gating_jobs(head, head)[1] for name in job.variables}


def pins_in_ci(base: Revision, head: Revision) -> tuple[dict[Pin, str], dict[Pin, str]]:
    """Returns the runtimes that each side's setup steps and images give evalsieve's jobs, each with its file."""
    from evalsieve.impact.ci.jobs import RUNTIME

    sides = [[job for job in jobs if job.runs_evalsieve] for jobs in _gating_jobs(base, head)]
    before, now = (
        {
            Pin(name.removeprefix(RUNTIME), tuple(sorted(_values(jobs, name)))): job.name[0]
            for job in jobs
            for name, versions in job.variables.items()
            if name.startswith(RUNTIME) and all(versions)
        }
        for jobs in sides
    )
    return before, now


def _gating_jobs(base: Revision, head: Revision) -> tuple[list["Job"], list["Job"]]:
    old, new = _jobs(base), _jobs(head)
    if any(job.runs_evalsieve for job in (*old, *new)):  # otherwise it is run in a way that we cannot see
        old, new = ([job for job in jobs if job.runs_evalsieve] for jobs in (old, new))
    return old, new


def _jobs(revision: Revision) -> list["Job"]:
    from evalsieve.impact.ci.files import CiFiles
    from evalsieve.impact.ci.pipelines import pipeline_jobs
    from evalsieve.impact.ci.workflows import workflow_jobs

    files = CiFiles(revision)
    jobs = [job for path in filter(WORKFLOW.fullmatch, revision.files) for job in workflow_jobs(files, path)]
    pipelines = {path: pipeline_jobs(files, path) for path in filter(PIPELINE.fullmatch, revision.files)}
    included = {file for path, own in pipelines.items() for job in own for file in job.files - {path}}
    return jobs + [job for path, own in pipelines.items() if path not in included for job in own]


def _counterparts(old: list["Job"], new: list["Job"]) -> list[tuple[list["Job"], list["Job"]]]:
    """Pairs jobs by name. Those left over on both sides may have been renamed, so they make one more pair."""
    kept = {job.name for job in old} & {job.name for job in new}
    pairs = [
        ([j for j in old if j.name == name], [j for j in new if j.name == name]) for name in sorted(kept)
    ]
    gone, added = ([job for job in jobs if job.name not in kept] for jobs in (old, new))
    return [*pairs, (gone, added)] if gone and added else pairs


def _values(jobs: Sequence["Job"], name: str) -> "Values":
    return frozenset(value for job in jobs for value in job.variables.get(name, ()))


def _differing(before: Sequence["Job"], after: Sequence["Job"]) -> list[str]:
    from evalsieve.impact.ci.jobs import RUNTIME, is_secret

    names = sorted({name for job in (*before, *after) for name in job.variables if name[:1] != RUNTIME})
    sides = ((name, _values(before, name), _values(after, name)) for name in names)
    return [name for name, old, new in sides if old != new and not is_secret(name, new or old)]
