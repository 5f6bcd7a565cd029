"""The parts of a CI job that another repository defines, or a script computes. Any variable may be set there."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalsieve.impact.ci.files import CiFiles, as_text
from evalsieve.impact.ci.names import edits_ci_files, is_ci_file
from evalsieve.project.revision import Revision
from evalsieve.schema import as_dict, as_list

_JENKINS_LIBRARY = re.compile(r"@Library\([^)]*\)|^\s*library\b.*", re.MULTILINE)
_REMOTE_KEYS = {"project", "remote", "component"}
_SETS_NO_SETTING = re.compile(  # the actions that only fetch, cache or install
    r"actions/(checkout|cache|setup-|(up|down)load-)|astral-sh/setup-uv|pnpm/action-setup|oven-sh/setup-bun|.*evalsieve"
)


class ChangedInclude(NamedTuple):
    path: str
    is_unlikely: bool  # only the version of a third party's action differs, or a script that sets variables


def changed_include(
    base: Revision, head: Revision, changed: Iterable[str], owner: str
) -> ChangedInclude | None:
    """Returns a file that now includes something else from elsewhere. `owner` is the repository's."""
    unlikely = None
    for path in sorted(changed):
        if posixpath.basename(path).startswith("Jenkinsfile"):
            before, now = (_JENKINS_LIBRARY.findall(side.source(path)) for side in (base, head))
        elif edits_ci_files(head, [path]):
            before, now = (sorted(_includes(CiFiles(side), path)) for side in (base, head))
        else:
            if not path.endswith(".md") and b"GITHUB_ENV" in (head.read(path) or b""):
                unlikely = ChangedInclude(path, is_unlikely=True)
            continue
        if before != now and base.exists(path) and head.exists(path):
            if _without_versions(before, owner) != _without_versions(now, owner):
                return ChangedInclude(path, is_unlikely=False)
            unlikely = ChangedInclude(path, is_unlikely=True)
    return unlikely


def _without_versions(includes: Iterable[str], owner: str) -> list[str]:
    version = re.compile(rf"^(step (?!{re.escape(owner)}/)[^@]+)@\S+", re.IGNORECASE)
    return sorted(version.sub(r"\1", each) for each in includes)


def _includes(files: CiFiles, path: str) -> Iterator[str]:
    for document in files.documents(path):
        for include in as_list(document.get("include", [])):
            if _REMOTE_KEYS & as_dict(include).keys() or as_text(include).startswith("http"):
                yield as_text(include)
        yield from map(as_text, as_list(as_dict(document.get("resources")).get("repositories", [])))
        for job in map(as_dict, as_dict(document.get("jobs")).values()):
            if "@" in str(job.get("uses")) and (_runs_evalsieve(files, job) or not _is_seen_to_run(files)):
                yield as_text([job["uses"], job.get("with")])
            elif _runs_evalsieve(files, job):
                steps = [as_dict(step) for step in as_list(job.get("steps", []))]
                last = max(
                    (at for at, step in enumerate(steps) if _runs_evalsieve(files, step)), default=None
                )
                for step in steps[:last]:
                    if "@" in (action := str(step.get("uses"))) and not _SETS_NO_SETTING.match(action):
                        yield f"step {action} {as_text(step.get('with'))}"


def _runs_evalsieve(files: CiFiles, job: object) -> bool:
    return "evalsieve" in as_text(job) or files.runs_evalsieve(as_text(job))


def _is_seen_to_run(files: CiFiles) -> bool:
    texts = map(files.revision.source, filter(is_ci_file, files.revision.files))
    return any(_runs_evalsieve(files, text) for text in texts)
