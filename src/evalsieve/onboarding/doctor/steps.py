"""Interprets the steps of a CI job that run `evalsieve check`. A GitLab job counts as a single step."""

import posixpath
import re
from typing import Any

from evalsieve.project.project import CONFIG_NAMES, Project
from evalsieve.project.revision import join
from evalsieve.schema import as_dict, as_list

_CHECK = re.compile(r"evalsieve[\"']? check\b(.*)")
_WORD = r"""("[^"]*"|'[^']*'|[^\s;&|)]+)"""
_CONFIG, _CD = re.compile(rf"--config[= ]+{_WORD}"), re.compile(rf"\bcd +{_WORD}")
_SWALLOWED = re.compile(r"\|\| *(true|:|echo|exit 0)(?!.*\bexit +[^0\s])")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")


def gate_steps(job: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the job's steps that run `evalsieve check` or the evalsieve action."""
    return [
        step
        for step in map(as_dict, (job, *as_list(job.get("steps"))))
        if _CHECK.search(script_of(step)) or "evalsieve" in str(step.get("uses"))
    ]


def check_arguments(step: dict[str, Any]) -> str:
    """Returns the arguments that a step passes to `check`, with the rest of that shell line."""
    return " ".join([*_CHECK.findall(script_of(step)), str(as_dict(step.get("with")).get("args", ""))])


def hides_exit_code(step: dict[str, Any]) -> bool:
    """Whether `|| true` or a pipe discards the exit code of `check`.

    A pipe is safe under `pipefail`, which GitLab sets, and an Actions runner sets only with `shell: bash`.
    """
    pipefail = "script" in step or step.get("shell") == "bash" or "pipefail" in script_of(step)
    return bool(
        _SWALLOWED.search(check_arguments(step)) or (_PIPE.search(check_arguments(step)) and not pipefail)
    )


def checks_project(step: dict[str, Any], project: Project, *enclosing: dict[str, Any]) -> bool:
    """Whether a step checks this project, and not another of the same repository.

    `enclosing` are its job and workflow. A path that has a variable in it is assumed to match.
    """
    folder = working_directory(step, *enclosing) or "."
    before = re.sub(r"\([^()]*\)", "", _CHECK.split(script_of(step))[0])  # a subshell's `cd` ends with it
    named = [*_CONFIG.findall(check_arguments(step)), *as_list(as_dict(step.get("with")).get("config") or [])]
    parts = [folder, *(str(word).strip("\"'") for word in (*_CD.findall(before), *named[:1]))]
    if any("$" in part for part in parts):
        return True
    place = posixpath.normpath(posixpath.join(*parts))
    while not named and posixpath.basename(place) not in ("", ".") and not _has_config(project, place):
        place = posixpath.dirname(place) or "."
    return project.path in (place, *(join(place, name) for name in CONFIG_NAMES))


def working_directory(step: dict[str, Any], *enclosing: dict[str, Any]) -> str:
    """Returns the folder that a `run` step, its job or its workflow sets, or "" if none does."""
    defaults = (as_dict(as_dict(outer.get("defaults")).get("run")) for outer in enclosing)
    folders = (part.get("working-directory") for part in (step, *defaults) if "run" in step)
    return str(next(filter(None, folders), ""))


def _has_config(project: Project, folder: str) -> bool:
    return any(project.revision.exists(join(folder, name)) for name in CONFIG_NAMES)


def script_of(step: dict[str, Any]) -> str:
    """Returns a step's shell script without comments, and with continued lines joined."""
    lines = (str(line) for key in ("before_script", "run", "script") for line in as_list(step.get(key, [])))
    return re.sub(r"(?m)(^|\s)#.*", "", "\n".join(lines)).replace("\\\n", " ")
