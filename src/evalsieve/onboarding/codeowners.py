"""Reads and writes CODEOWNERS rules, so that a change to what the gate depends on needs a review."""

import re
from collections.abc import Callable, Iterable

from pathspec import GitIgnoreSpec

from evalsieve.forges.event import ForgeName
from evalsieve.impact.analysis import Analysis
from evalsieve.impact.languages.registry import is_code
from evalsieve.project.encoding import decode
from evalsieve.project.project import Project
from evalsieve.project.revision import Revision

# A forge reads only the first of these that exists.
_LOCATIONS: dict[ForgeName, tuple[str, ...]] = {
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitlab": ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
    "gitea": ("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"),
}
_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_SECTION = re.compile(r"\^?\[[^]]+\](?:\[\d+\])?(.*)")
OWNER = re.compile(r"@{1,2}[\w.-]+(/[\w.-]+)*|[\w.+\[\]-]+@[\w-]+(\.[\w-]+)+")


class CodeOwners:
    """A revision's CODEOWNERS file, interpreted by one forge's rules."""

    def __init__(self, revision: Revision, forge: ForgeName) -> None:
        self._forge = forge
        self.path = next(filter(revision.exists, _LOCATIONS[forge]), _LOCATIONS[forge][0])
        self.exists = revision.exists(self.path)
        # In each section, the last rule that matches decides. Only GitLab has more than one.
        self._sections: list[list[tuple[Callable[[str], object], bool]]] = [[]]
        self._read(decode(revision.read(self.path) or b"", self.path))

    def unowned(self, paths: Iterable[str]) -> list[str]:
        """Returns the paths that have no owner."""
        return [path for path in dict.fromkeys(paths) if not self._is_owned(path)]

    def line(self, path: str, owner: str) -> str:
        """Returns a rule that gives exactly this path to `owner`."""
        if self._forge == "gitea":
            return re.sub(r"([\\ #])", r"\\\1", re.escape(path).replace("\\-", "-")) + f" {owner}"
        return "/" + path.replace(" ", "\\ ") + f" {owner}"

    def _is_owned(self, path: str) -> bool:
        return any(
            next((owned for matches, owned in reversed(rules) if matches(path)), False)
            for rules in self._sections
        )

    def _read(self, text: str) -> None:
        section_has_owners = False
        for line in text.splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if self._forge == "gitlab" and (section := _SECTION.fullmatch(line)):
                self._sections.append([])
                section_has_owners = bool(section[1].strip())
            elif words := _WORD.findall(line):
                pattern, *owners = words
                counts = bool(owners) or self._forge != "gitea"  # there, rules only add owners
                if counts and all(map(OWNER.fullmatch, owners)) and (matches := self._matcher(pattern)):
                    self._sections[-1].append((matches, bool(owners) or section_has_owners))

    def _matcher(self, pattern: str) -> Callable[[str], object] | None:
        """Returns a function that tests a path, or None for a pattern that the forge ignores."""
        try:
            if self._forge == "gitea":
                regex = re.compile(re.sub(r"\\(.)", r"\1", pattern.removeprefix("!")))
                return lambda path: bool(regex.fullmatch(path)) != pattern.startswith("!")
            if pattern.startswith("!") or (self._forge == "github" and "[" in pattern):
                return None
            spec = GitIgnoreSpec.from_lines([pattern])
        except (re.error, ValueError):
            return None
        if pattern.endswith("/*") and "**" not in pattern:  # unlike in .gitignore, this does not descend
            return lambda path: spec.match_file(path) and path.count("/") == pattern.lstrip("/").count("/")
        return spec.match_file


def gate_files(project: Project) -> list[str]:
    """Returns the files that decide the gate's verdict: the config, prompts, cases and labels.

    Application code is left out, since it has owners of its own.
    """
    analysis, found = Analysis(project), [project.path]
    for suite in project.suites.values():
        used = sorted(analysis.target_dependencies(suite).files - set(analysis.environment_files(suite)))
        found += [path for path in used if suite.config.prompt or not is_code(path)]
        found += [*suite.case_files, *suite.holdout_files]
    return [*found, *filter(None, [labels_file(project)])]


def labels_file(project: Project) -> str | None:
    """Returns the path of the judge's labels, or None if there are none."""
    path = project.locate(project.judge.labels) if project.judge else None
    return path if path and project.revision.exists(path) else None
