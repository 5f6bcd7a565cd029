"""Reads the steps of a CI job that run the gate. A GitLab job is its own one step."""

import posixpath
import re
from typing import Any

from evalsieve.project.project import CONFIG_NAMES, Project
from evalsieve.project.revision import join
from evalsieve.schema import as_list

_CHECK = re.compile(r"evalsieve[\"']? check\b(.*)")
_WORD = r"""("[^"]*"|'[^']*'|[^\s;&|)]+)"""
_CONFIG, _CD = re.compile(rf"--config[= ]+{_WORD}"), re.compile(rf"\bcd +{_WORD}")
_SWALLOWED = re.compile(r"\|\| *(true|:|echo|exit 0)(?!.*\bexit +[^0\s])")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")


def gate_steps(job: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        step
        for step in map(mapping, (job, *as_list(job.get("steps"))))
        if _CHECK.search(_script(step)) or "evalsieve" in str(step.get("uses"))
    ]


def arguments(step: dict[str, Any]) -> str:
    """What follows `check`, to the end of its line."""
    return " ".join([*_CHECK.findall(_script(step)), str(mapping(step.get("with")).get("args", ""))])


def hides_exit_code(step: dict[str, Any]) -> bool:
    """GitLab sets `pipefail`. An Actions runner does so only where the shell is named."""
    pipefail = "script" in step or step.get("shell") == "bash" or "pipefail" in _script(step)
    return bool(_SWALLOWED.search(arguments(step)) or (_PIPE.search(arguments(step)) and not pipefail))


def serves(step: dict[str, Any], project: Project, *enclosing: dict[str, Any]) -> bool:
    """Whether it checks this project. `enclosing` are its job and workflow. A variable may name any project."""
    defaults = (mapping(mapping(outer.get("defaults")).get("run")) for outer in enclosing)
    folders = (part.get("working-directory") for part in (step, *defaults) if "run" in step)
    folder = str(next(filter(None, folders), "."))
    before = re.sub(r"\([^()]*\)", "", _CHECK.split(_script(step))[0])  # a subshell's `cd` ends with it
    named = [*_CONFIG.findall(arguments(step)), *as_list(mapping(step.get("with")).get("config") or [])]
    parts = [folder, *(str(word).strip("\"'") for word in (*_CD.findall(before), *named[:1]))]
    if any("$" in part for part in parts):
        return True
    place = posixpath.normpath(posixpath.join(*parts))
    while not named and posixpath.basename(place) not in ("", ".") and not _has_config(project, place):
        place = posixpath.dirname(place) or "."
    return project.path in (place, *(join(place, name) for name in CONFIG_NAMES))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _has_config(project: Project, folder: str) -> bool:
    return any(project.revision.exists(join(folder, name)) for name in CONFIG_NAMES)


def _script(step: dict[str, Any]) -> str:
    """Without comments, and with continued lines joined."""
    lines = (str(line) for key in ("before_script", "run", "script") for line in as_list(step.get(key, [])))
    return re.sub(r"(?m)(^|\s)#.*", "", "\n".join(lines)).replace("\\\n", " ")
