"""Whether a change may be to what a generated file was made from. Both sides would then use one version of it."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evalsieve.impact.environment import is_manifest
from evalsieve.impact.inert import is_for_tools
from evalsieve.project.project import Suite
from evalsieve.schema import as_list
from evalsieve.targets.code.build_script import build_command
from evalsieve.targets.code.digests import GENERATED, may_be_data
from evalsieve.targets.code.generated import known_inputs, package_of

_MIN_LINE_LENGTH = 16  # a shorter line could be in both files by chance


class GeneratorInputs:
    def __init__(self, base: Suite, head: Suite, changed: Collection[str]) -> None:
        self._head, self._changed = head, changed
        self._revisions = base.project.revision, head.project.revision

    def problem(self, reads: Collection[str]) -> str | None:
        """Returns the error for code that loaded these, if there is one."""
        for file in (name.removeprefix(GENERATED) for name in reads if name.startswith(GENERATED)):
            if package_of(file) in as_list(self._head.config.shared):
                continue
            known = known_inputs(file, self._files)
            others = (path for path in self._changed if self._may_make(path, file))
            if path := min(
                (each for each in known if each in self._changed) if known else others, default=None
            ):
                return self._error(file, path)
        return None

    @cached_property
    def _files(self) -> list[str]:
        return [
            path
            for path in {*self._revisions[1].files, *self._changed}
            if path.endswith((".prisma", ".patch"))
        ]

    def _may_make(self, path: str, file: str) -> bool:
        """Any file may, but a README, a test or the like only if the generated one names or quotes it."""
        if is_manifest(path) or path in (
            self._head.project.path,
            *self._head.case_files,
            *self._head.holdout_files,
        ):
            return False
        return (may_be_data(path) and not is_for_tools(path)) or self._shows_in(path, file)

    def _shows_in(self, path: str, file: str) -> bool:
        lines = (line.strip() for side in self._revisions for line in (side.read(path) or b"").splitlines())
        signs = [
            posixpath.basename(path).encode(),
            *(line for line in lines if len(line) >= _MIN_LINE_LENGTH),
        ]
        with suppress(OSError):
            data = (self._revisions[1].root / Path(file).expanduser()).read_bytes()
            return any(sign in data for sign in signs)
        return True

    def _error(self, file: str, path: str) -> str:
        head, package = self._head, package_of(file)
        command = (
            build_command(head.project, f"{file.partition('node_modules/')[0]}generated.ts")
            or "make generate"
        )
        if path.endswith(".prisma"):
            schema = posixpath.relpath(path, head.project.folder or ".")
            command = f"{'npx ' * package.startswith('node')}prisma generate --schema {schema}"
        line = " && ".join(filter(None, (head.config.setup, command)))
        return (
            f"{head.where}: its code loads {package}, which holds files that were generated here. They may "
            f"be generated from {path}, which has changed, and base would run with head's. Add the command that "
            f"generates them to the suite, like `setup: {line}`. If they do not depend on the repository, add "
            f"`shared: [{package}]`."
        )
