"""CODEOWNERS: which files decide the gate, who owns them, and the lines that would."""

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
_PLACES: dict[ForgeName, tuple[str, ...]] = {
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitlab": ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
    "gitea": ("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS"),
}
_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_SECTION = re.compile(r"\^?\[[^]]+\](?:\[\d+\])?(.*)")
OWNER = re.compile(r"@{1,2}[\w.-]+(/[\w.-]+)*|[\w.+\[\]-]+@[\w-]+(\.[\w-]+)+")


class CodeOwners:
    def __init__(self, revision: Revision, forge: ForgeName) -> None:
        self._forge = forge
        self.path = next(filter(revision.exists, _PLACES[forge]), _PLACES[forge][0])
        self.exists = revision.exists(self.path)
        # In each section, the last rule that matches decides. Only GitLab has more than one.
        self._sections: list[list[tuple[Callable[[str], object], bool]]] = [[]]
        self._read(decode(revision.read(self.path) or b"", self.path))

    def unowned(self, paths: Iterable[str]) -> list[str]:
        return [path for path in dict.fromkeys(paths) if not self._is_owned(path)]

    def line(self, path: str, owner: str) -> str:
        if self._forge == "gitea":
            return re.sub(r"([\\ #])", r"\\\1", re.escape(path).replace("\\-", "-")) + f" {owner}"
        return "/" + path.replace(" ", "\\ ") + f" {owner}"

    def _is_owned(self, path: str) -> bool:
        return any(
            next((owned for matches, owned in reversed(rules) if matches(path)), False)
            for rules in self._sections
        )

    def _read(self, text: str) -> None:
        by_default = False
        for line in text.splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if self._forge == "gitlab" and (section := _SECTION.fullmatch(line)):
                self._sections.append([])
                by_default = bool(section[1].strip())
            elif words := _WORD.findall(line):
                pattern, *owners = words
                counts = bool(owners) or self._forge != "gitea"  # there, rules only add owners
                if counts and all(map(OWNER.fullmatch, owners)) and (matches := self._matcher(pattern)):
                    self._sections[-1].append((matches, bool(owners) or by_default))

    def _matcher(self, pattern: str) -> Callable[[str], object] | None:
        """None for a pattern that the forge skips."""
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
    """The config, prompts, cases and labels. Application code has owners of its own."""
    analysis, found = Analysis(project), [project.path]
    for suite in project.suites.values():
        used = sorted(analysis.target_dependencies(suite).files - set(analysis.environment_files(suite)))
        found += [path for path in used if suite.config.prompt or not is_code(path)]
        found += [*suite.case_files, *suite.holdout_files]
    return [*found, *filter(None, [labels_file(project)])]


def labels_file(project: Project) -> str | None:
    """The judge's labels, if there are any."""
    path = project.locate(project.judge.labels) if project.judge else None
    return path if path and project.revision.exists(path) else None
