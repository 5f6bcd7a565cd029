"""The variables whose value a change alters in files of any format: scripts, Makefiles, Dockerfiles and so on.

No format is parsed. Whatever is written like `NAME=value`, `NAME: value` or `ENV NAME value` counts.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from evalsieve.impact.ci.files import TASK_FILE, CiFiles
from evalsieve.impact.ci.jobs import Variables, expand, merged
from evalsieve.impact.ci.names import is_ci_file
from evalsieve.impact.edges import breadth_first
from evalsieve.impact.mentions import SOURCE
from evalsieve.project.revision import Revision

_MAX_LENGTH = 200_000
_MAY_START_A_JOB = re.compile(
    r".*\.(sh|bash|zsh|ps1|mk|groovy)|(.*/)?(Jenkinsfile[^/]*|noxfile\.py|tox\.ini)"
)
_RUNS_EVALSIEVE = re.compile(r"""evalsieve["', ]+(check|run)\b|uses:.*evalsieve""")
_LOADS_A_FILE = re.compile(r"(?:^|[\s;&('\"])(?:\.|source|-?include|load|cat) |env[-_]?file|dotenv", re.I)
_PASSES_ON = re.compile(r"(GITHUB|GITEA|BASH)_ENV|##vso\[task\.setvariable")
_SETS_NOTHING = re.compile(
    r"(^|/)(docs?|tests?|__tests__|examples?)/|(^|[/._-])(example|sample|template)[^/]*$"
    r"|\.(mdx?|rst|txt|adoc|html|ipynb|jsonl?|csv|lock|j2|jinja2?|prompty?|go|rb|rs|java|kt|cs|php)$|-lock\.yaml$"
)
_COMMENT = re.compile(r"""^[ \t]*(#|//).*|[ \t]#[^"'\n]*$""", re.MULTILINE)
_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_WORD = rf"""{_QUOTED}|(?:\$\([^)]*\)|\$\{{+[^}}]*\}}+|[^\s,;"'\\)\]}}])*"""
# A line of a recipe, or a script in package.json. A command such as `$(GATE)` could be anything.
_FOR_ONE_COMMAND = re.compile(
    rf"""(\t[@-]?| +|[ \t]*"[^"]+": *")((cross-)?env +)?(\w+=(?>{_WORD}) +)+(?!\w+=)[\w./]"""
)
# The first form that fits counts. The value is looked ahead at, since it may hold further assignments.
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:- |export )?(\w+)(?:[ \t]+[:?+]?=|[:?+]=|:(?=[ \t]))[ \t]*(?=(.*))"""
    r"""|^[ \t]*(?:ENV|setenv|set -g?x) +(\w+) +(?=(.*))"""
    r"""|\bname: *(\w+)\s+value: *(?=(.*))"""
    r"""|(?:\becho|\bprintf|^[ \t]*-) +["'](?:export )?(\w+)=(?=([^"'\n]+))"""
    rf"""|(?<![\w$])(?<!\$\{{)(\w+)["']?\]?[ \t]*(?:=(?!=)(?:(?<= =) +)?|: +)(?=({_WORD}))""",
    re.MULTILINE,
)


class VariableEdit(NamedTuple):
    name: str
    path: str
    gained: frozenset[str]  # the values that the file gives it only now
    lost: frozenset[str]
    starts_job: bool  # the file runs evalsieve, or one that does loads it; and not only another task gets it
    given_before: frozenset[str]  # the values that such files gave it on base

    def reaches_job(self, environ: Mapping[str, str]) -> bool:
        """Whether the edit may be why the job has the value that it has, or lacks one."""
        value, computed = environ.get(self.name), [each for each in self.gained if is_computed(each)]
        if value in self.gained or (value and any(value in each for each in computed)):
            return self.starts_job or value not in self.given_before
        if not (self.starts_job and self.gained):
            return self.starts_job
        if value is None:  # the line is for another task, unless this run is not the job's
            return not (environ.get("CI") or TASK_FILE.fullmatch(self.path))
        return bool(computed)


def is_computed(value: str) -> bool:
    return bool(re.search(r"[$`(]", value))


def edited_variables(base: Revision, head: Revision, changed: frozenset[str]) -> list[VariableEdit]:
    """CI files in YAML are left to `ci_variables`. A line that only moves to another file does not count."""
    if all(path.endswith((*SOURCE, ".md")) and not _MAY_START_A_JOB.fullmatch(path) for path in changed):
        return []
    starters = _job_starters(base) | _job_starters(head)
    others = (path for path in changed if not (path.endswith(SOURCE) or _SETS_NOTHING.search(path)))
    paths = sorted(path for path in starters.union(others) if not is_ci_file(path))
    (old, given), (new, _) = (_values(side, paths, starters, changed) for side in (base, head))
    edits = []
    for group in ([p for p in paths if p in starters], [p for p in paths if p not in starters]):
        gained, lost = (
            {path: one[path] - other[path] for path in group} for one, other in ((new, old), (old, new))
        )
        moved = {pair for each in gained.values() for pair in each} & {
            pair for each in lost.values() for pair in each
        }
        for path in group:
            for name in sorted({name for name, _ in {*gained[path], *lost[path]} - moved}):
                starts_job = path in starters and any(_gives_job(side, path, name) for side in (base, head))
                now, then = (
                    frozenset(v for n, v in side[path].keys() - moved if n == name) for side in (gained, lost)
                )
                named = (each for each in sorted(changed) if any(f"<{each} " in value for value in now))
                source = path if path in changed else next(named, path)
                edits.append(VariableEdit(name, source, now, then, starts_job, given.get(name, frozenset())))
    return edits


def _gives_job(revision: Revision, path: str, name: str) -> bool:
    """Whether a file sets a variable anywhere but in front of one command of a task that does not run evals."""
    text, files = _text(revision, path), CiFiles(revision)
    if TASK_FILE.fullmatch(path):
        lines = text.replace("\\\n", " ").splitlines()
        text = "\n".join(
            line for line in lines if not _FOR_ONE_COMMAND.match(line) or files.runs_evalsieve(line)
        )
    return any(each == name for each, _ in _assignments(text))


def _job_starters(revision: Revision) -> set[str]:
    """Returns the files that run evalsieve, those that they source, and their scripts that pass variables on."""
    files, by_name = CiFiles(revision), defaultdict[str, list[str]](list)
    for path in revision.files:
        by_name[posixpath.basename(path)].append(path)

    def loaded_by(path: str) -> Iterator[str]:
        for line in _text(revision, path).splitlines():
            for word in re.findall(r"[\w./-]+", line):
                for other in by_name.get(posixpath.basename(word), ()):
                    is_meant = other.endswith(word.lstrip("./")) or "$" in line
                    if is_meant and (_LOADS_A_FILE.search(line) or _PASSES_ON.search(_text(revision, other))):
                        yield other

    def starts(path: str) -> bool:
        if not (is_ci_file(path) or _MAY_START_A_JOB.fullmatch(path) or TASK_FILE.fullmatch(path)):
            return False
        text = _text(revision, path)
        return bool(_RUNS_EVALSIEVE.search(text)) or files.runs_evalsieve(text)

    return set(breadth_first(filter(starts, revision.files), loaded_by).came_from)


def _values(
    revision: Revision, paths: Iterable[str], starters: set[str], changed: frozenset[str]
) -> tuple[dict[str, Counter[tuple[str, str]]], Variables]:
    """Returns each file's assignments, with references filled in; and all that the starters give."""
    written = {path: list(_assignments(_text(revision, path))) for path in {*paths, *starters}}
    own = {path: _by_name(pairs) for path, pairs in written.items()}
    shared = merged([own[path] for path in starters])
    found = {path: Counter[tuple[str, str]]() for path in paths}
    for path, counts in found.items():
        known = shared | own[path]
        for name, value in (pair for pair in written[path] if pair[0].isupper()):
            others = (
                {other: values for other, values in known.items() if other != name} if "$" in value else {}
            )
            for filled in (twice for once in expand(value, others) for twice in expand(once, others)):
                read = (p for p in sorted(changed & starters) if is_computed(filled) and p in filled)
                counts[name, filled + "".join(f"<{p} {revision.digest(p)}>" for p in read)] += 1
    return found, shared


def _by_name(pairs: Iterable[tuple[str, str]]) -> Variables:
    found: Variables = {}
    for name, value in pairs:
        found[name] = found.get(name, frozenset()) | {value}
    return found


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    for found in _ASSIGNMENT.finditer(text):
        name, value = (part for part in found.groups() if part is not None)
        value = value.strip().removesuffix(",")
        yield name, value[1:-1] if re.fullmatch(_QUOTED, value) else value


def _text(revision: Revision, path: str) -> str:
    text = revision.source(path)
    return "" if len(text) > _MAX_LENGTH or "\0" in text else _COMMENT.sub("", text)
