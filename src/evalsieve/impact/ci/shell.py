"""Follows what a shell script does with variables."""

import re
from collections.abc import Callable
from typing import NamedTuple

from evalsieve.impact.ci.jobs import Values, Variables, expand, merged

_SUBSTITUTION = r"\$\{\{.*?\}\}|\$\([^()]*\)|<< *[\w.]+ *>>|\$\[\[.*?\]\]"
_WORD = rf"""(?:"(?:\\.|[^"\\])*"|'[^']*'|{_SUBSTITUTION}|[^\s;&|"'()])"""
_COMMAND = re.compile(rf"(?:{_WORD}|[ \t]|&(?=\d))+")
_ASSIGNMENT = re.compile(rf"(?<![^\s])(?:-e |--env[ =])?([A-Za-z_]\w*)=({_WORD}*)")
_PRINTED = re.compile(
    r"""(?:\b(?:echo|printf)(?: +-\w+)* +|^[ \t]*)["']?(?:export +)?([A-Za-z_]\w*)="""
    r"""((?:<< [\w.]+ >>|.)*?)["']?[ \t]*(?:$|>>?|;|\|)""",
    re.MULTILINE,
)
_TO_ENV_FILE = r"(?:>>?|\btee(?: -a)?) *\"?\S*(?:GITHUB_ENV|GITEA_ENV|BASH_ENV|\.env\b)"
_TO_OUTPUTS = r"(?:>>|\btee -a) *\"?\S*GITHUB_OUTPUT"
_AZURE = re.compile(r"""##vso\[task\.setvariable variable=(\w+)[^\]]*\]([^"'\n]*)""")
_CAPTURED = re.compile(r'"?\$\(([^()]*)\)"?')
_BRANCH = re.compile(r"\b(?:then|esac)\b|\|\||\] *&&")
_COMMENT = re.compile(r"(^|[ \t])#(?!#vso)[^\n\"']*$|^[ \t]*#(?!#vso).*$", re.MULTILINE)


class Script(NamedTuple):
    """What a shell script does with variables."""

    at_evalsieve: list[Variables]  # the environment of each command that runs evalsieve
    at_end: Variables
    passed_on: Variables  # written to a file that later steps read, such as $GITHUB_ENV
    outputs: Variables


def read_script(
    text: str, given: Variables, resolve: Callable[[str], Values], runs_evalsieve: Callable[[str], bool]
) -> Script:
    """Follows a script's assignments in order. `resolve` fills in the CI system's own expressions."""
    text = _COMMENT.sub("", text.replace("\\\n", " "))
    text = _CAPTURED.sub(lambda match: f";{match[1]};" if runs_evalsieve(match[1]) else match[0], text)
    has_branches = bool(_BRANCH.search(text))  # then a variable may have any value that it was given
    exported, local, at_evalsieve = dict(given), dict[str, Values](), []

    def value(written: str) -> Values:
        known = exported | local
        return frozenset(v for each in resolve(re.sub("[\"']", "", written)) for v in expand(each, known))

    for command in map(str.strip, _COMMAND.findall(text)):
        command = re.sub(r"^(?:(?:then|else|do|\{) +)+", "", command)
        assigned = {name: value(written) for name, written in _ASSIGNMENT.findall(command)}
        if has_branches:
            assigned = merged([assigned, {k: v for k, v in (exported | local).items() if k in assigned}])
        if command.startswith(("export ", "declare -x ")):
            exported |= {name: local.pop(name) for name in command.split() if name in local} | assigned
        elif command.startswith("unset "):
            exported = {name: values for name, values in exported.items() if name not in command.split()}
        elif not _ASSIGNMENT.sub("", command).strip():
            for name, values in assigned.items():
                (exported if name in exported or "set -a" in text else local)[name] = values
        elif runs_evalsieve(command):
            at_evalsieve.append(exported | assigned)
    passed_on = merged(
        [{name: value(v)} for name, v in (*_written(text, _TO_ENV_FILE), *_AZURE.findall(text))]
    )
    outputs = merged([{name: value(written)} for name, written in _written(text, _TO_OUTPUTS)])
    return Script([passed_on | seen for seen in at_evalsieve], exported, passed_on, outputs)


def _written(text: str, destination: str) -> list[tuple[str, str]]:
    """The assignments that a script sends to a file: from one line, from `{ … }`, or from a here-document."""
    blocks = (
        rf"^.*{destination}.*<<-? *['\"]?(?P<a>\w+)['\"]?.*\n(?s:.*?)\n\s*(?P=a)$",
        rf"^.*<<-? *['\"]?(?P<b>\w+)['\"]?.*{destination}.*\n(?s:.*?)\n\s*(?P=b)$",
        rf"^[ \t]*\{{[ \t]*\n(?:(?![ \t]*\}}).*\n)*[ \t]*\}} *{destination}",
        rf"^.*{destination}",
    )
    found = (match[0] for match in re.finditer("|".join(blocks), text, re.MULTILINE))
    return [assignment for block in found for assignment in _PRINTED.findall(block)]
