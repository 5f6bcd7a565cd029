"""The parts of a CI job that another repository defines. Any variable may be set there."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from evalsieve.impact.ci.files import CiFiles, as_text
from evalsieve.impact.ci.names import edits_ci_files, is_ci_file
from evalsieve.project.revision import Revision
from evalsieve.schema import as_dict, as_list

_JENKINS_LIBRARY = re.compile(r"@Library\([^)]*\)|^\s*library\b.*", re.MULTILINE)
_REMOTE_KEYS = {"project", "remote", "component"}


def file_with_changed_include(
    base: Revision, head: Revision, changed: Iterable[str], owner: str
) -> str | None:
    """Returns a file that now includes something else from elsewhere. Of actions, only `owner`'s count."""
    for path in sorted(changed):
        if posixpath.basename(path).startswith("Jenkinsfile"):
            before, now = (_JENKINS_LIBRARY.findall(side.source(path)) for side in (base, head))
        elif edits_ci_files(head, [path]):
            before, now = (sorted(_includes(CiFiles(side), path, owner)) for side in (base, head))
        else:
            continue
        if before != now and base.exists(path) and head.exists(path):
            return path
    return None


def _includes(files: CiFiles, path: str, owner: str) -> Iterator[str]:
    for document in files.documents(path):
        for include in as_list(document.get("include", [])):
            if _REMOTE_KEYS & as_dict(include).keys() or as_text(include).startswith("http"):
                yield as_text(include)
        yield from map(as_text, as_list(as_dict(document.get("resources")).get("repositories", [])))
        for job in map(as_dict, as_dict(document.get("jobs")).values()):
            if "@" in str(job.get("uses")) and (_runs_evalsieve(files, job) or not _is_seen_to_run(files)):
                yield as_text([job["uses"], job.get("with")])
            elif owner and _runs_evalsieve(files, job):
                actions = (str(as_dict(step).get("uses")) for step in as_list(job.get("steps", [])))
                yield from (
                    each for each in actions if each.startswith(f"{owner}/") and "evalsieve" not in each
                )


def _runs_evalsieve(files: CiFiles, job: object) -> bool:
    return "evalsieve" in as_text(job) or files.runs_evalsieve(as_text(job))


def _is_seen_to_run(files: CiFiles) -> bool:
    texts = map(files.revision.source, filter(is_ci_file, files.revision.files))
    return any(_runs_evalsieve(files, text) for text in texts)
