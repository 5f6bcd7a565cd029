"""Variables that a change alters for the whole job. One job runs both sides, so base would get head's value."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache

from msgspec.structs import replace

from evalsieve.errors import InputError
from evalsieve.impact.ci.assignments import VariableEdit, edited_variables, is_computed
from evalsieve.impact.ci.remote import ChangedInclude, changed_include
from evalsieve.impact.ci_variables import changed_variables, names_set_by, values_at_base
from evalsieve.impact.mentions import mentioned_variables
from evalsieve.plan.matching import SuiteMatch
from evalsieve.project.project import Suite
from evalsieve.result.model import Caveat
from evalsieve.secret_values import is_secret_name
from evalsieve.targets.code.digests import ENV_FILE
from evalsieve.targets.code.env_files import is_env_file
from evalsieve.targets.code.environment import PER_JOB, SELECTS_ENDPOINT
from evalsieve.targets.code.rehearsal import Loaded

_edited_variables = lru_cache(maxsize=1)(edited_variables)  # the same for every suite
# An image that sets one of these may well agree with the job by chance.
_SET_ON_ANY_MACHINE = re.compile(r"LANG|LC_\w+|TERM|USER|LOGNAME|HOSTNAME|DEBIAN_FRONTEND")


class JobVariables:
    """The altered variables of which some side of a suite has no value of its own."""

    def __init__(self, match: SuiteMatch, changed: frozenset[str], environ: Mapping[str, str]) -> None:
        self._base, self._head, self._environ = match.base, match.head, environ
        self._revisions = match.base.project.revision, match.head.project.revision
        self._changed = changed - {match.base.project.path, match.head.project.path}
        self._own = match.base.config.env.keys() & match.head.config.env.keys()
        self.caveats: list[Caveat] = []

    @property
    def in_doubt(self) -> bool:
        """Whether it matters which variables the target reads."""
        return bool(self._changed and (self._in_ci_files or self._edits or self._includer))

    def check(self, texts: Mapping[str, str], files: Collection[str], loaded: Loaded) -> None:
        """Raises if the target reads one that the job has from head. `texts` is its source, and `files` all it uses."""
        config = self._head.config
        names = {*self._in_ci_files, *(edit.name for edit in self._edits), *self._from_elsewhere}
        sources = [*texts.values(), repr((config.command, config.http, config.setup))]
        named = set[str]().union(*(mentioned_variables(text, names) for text in sources))
        read, own_files = (
            named | loaded.variables,
            {*files, *(name.removeprefix(ENV_FILE) for name in loaded.reads)},
        )
        if name := min(read.intersection(self._in_ci_files), default=None):
            raise self._error(name, self._in_ci_files[name])
        for edit in (
            edit for edit in self._edits if edit.name in read and edit.path not in self._head.case_files
        ):
            if edit.path in own_files:  # each side loads its own, but a variable of the job would win
                if is_env_file(edit.path) and self._environ.get(edit.name) in edit.gained:
                    raise self._error(edit.name, edit.path)
            elif edit.reaches_job(self._environ):
                raise self._error(edit.name, edit.path)
            elif self._environ.get(edit.name) not in edit.gained:
                advice = (
                    f"{edit.path} changes it, but not for this run. To compare, set it in the suite's env."
                )
                self.caveats.append(Caveat(f"did not get the new {edit.name}", advice))
        for name in sorted(self._from_elsewhere):  # libraries also read the machine's own settings
            if self._includer and (name in named or (name in read and SELECTS_ENDPOINT.search(name))):
                self._doubt(name, self._includer)

    def _doubt(self, name: str, includer: ChangedInclude) -> None:
        if not includer.is_unlikely:
            raise InputError(
                f"{includer.path} changes an action or a remote include, which may set {name}. The target of "
                f"`{self._head.name}` reads that, so base could run with head's value. Give the suite in "
                f"{self._head.project.path} the value that base had: `env: {{{name}: VALUE}}`."
            )
        advice = f"{includer.path} changes a step that may set it. To compare, set it in the suite's env."
        self.caveats.append(Caveat(f"is taken to get the same {name} as before", advice))

    def values_for_base(self, names: Collection[str]) -> dict[str, str]:
        """Returns base's value of each altered variable among `names`, where that is known."""
        values = {name: self._head.config.env[name] for name in self._from_elsewhere.intersection(names)}
        for edit in self._edits:
            if edit.name in names and len(edit.lost) == 1 and not is_computed(min(edit.lost)):
                values |= {edit.name: min(edit.lost)} if edit.reaches_job(self._environ) else {}
        in_ci_files = self._in_ci_files.keys() & names
        return values | (values_at_base(*self._revisions, in_ci_files) if in_ci_files else {})

    @cached_property
    def _in_ci_files(self) -> dict[str, str]:
        found = changed_variables(*self._revisions, self._changed)
        return {name: path for name, path in found.items() if name not in self._own}

    @cached_property
    def _edits(self) -> list[VariableEdit]:
        if self._head.config.http:  # each side is deployed with its own
            return []
        edits = (
            each for each in _edited_variables(*self._revisions, self._changed) if self._counts(each.name)
        )
        return [each for each in edits if each.starts_job or not _SET_ON_ANY_MACHINE.fullmatch(each.name)]

    @cached_property
    def _includer(self) -> ChangedInclude | None:
        owner = self._environ.get("GITHUB_REPOSITORY", "").partition("/")[0]
        return None if self._head.config.http else changed_include(*self._revisions, self._changed, owner)

    @cached_property
    def _from_elsewhere(self) -> set[str]:
        """The job's variables that a changed remote include may have set."""
        if not self._includer:
            return set()
        names = {name for name in self._environ if not _SET_ON_ANY_MACHINE.fullmatch(name)}
        return set(filter(self._counts, names)) - names_set_by(self._revisions[1])

    def _counts(self, name: str) -> bool:
        return not (
            name in self._own or name in ("CI", "SHELL") or PER_JOB.match(name) or is_secret_name(name)
        )

    def _error(self, name: str, path: str) -> InputError:
        head = self._head
        remedy = (
            f"Base's value is not plain text in that file, so first merge `env: {{{name}: VALUE}}` with the old value."
            if name in head.config.env
            else f"Move it to the suite in {head.project.path}, where each side has its own: `env: {{{name}: VALUE}}`."
        )
        return InputError(
            f"{path} changes {name}, which the code of `{head.name}` reads, so base would run with head's "
            f"value. {remedy}"
        )


def with_bases_own_values(
    match: SuiteMatch, changed: frozenset[str], environ: Mapping[str, str]
) -> SuiteMatch:
    """Gives base its own value of each variable that the change moves to the suite's `env`."""
    base, head = match.base, match.head
    moved = head.config.env.keys() - base.config.env.keys()
    if (
        match.saved
        or not moved
        or not (values := JobVariables(match, changed, environ).values_for_base(moved))
    ):
        return match
    return replace(
        match, base=Suite(base.project, base.name, replace(base.config, env=values | base.config.env))
    )
