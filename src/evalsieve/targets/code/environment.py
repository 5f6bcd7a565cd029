"""The environment variables that a suite's code will see, as far as they are known before it runs."""

import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from evalsieve import limits
from evalsieve.digest import digest
from evalsieve.impact.mentions import SOURCE
from evalsieve.project.project import Project, Suite
from evalsieve.redaction import Redactor
from evalsieve.schema import as_list
from evalsieve.targets.code.env_files import (
    files_named_by,
    find_env_files,
    looks_like_env_file,
    parse_env_file,
    parse_settings,
)
from evalsieve.targets.recording.upstreams import find_upstreams

SELECTS_ENDPOINT = re.compile(r"(^|_)(BASE_URL|API_BASE|ENDPOINT|DEPLOYMENT|MODEL|MODEL_NAME|MODEL_ID)$")


_ENV_FILE_BYTES = 1 << 16
PER_JOB = re.compile(r"(GITHUB|GITEA|RUNNER|CI|BUILDKITE|CIRCLE)_|(PATH|PWD|HOME|TMPDIR)$")


class TargetEnvironment:
    """What follows from those variables: the URLs to record, part of the cache key, and the secrets.

    `redact` is the run's one redactor, which learns this target's secrets too.
    """

    def __init__(self, project: Project, suite: Suite, environ: Mapping[str, str], redact: Redactor) -> None:
        self.redact, self._given = redact, {**environ, **suite.config.env}
        self.defined = {name for name, value in self._given.items() if value}
        self._loaded: set[Path] = set()
        self._examined: set[Path] = set()
        self._revision, self._root = project.revision, project.revision.root
        redact.learn(suite.config.env)
        # Every loader reads `.env`. Whether the target reads the other files is its own choice.
        dotenv: dict[str, str] = {}
        optional: dict[str, str] = {}
        left_to_loader: set[str] = set()  # a value of ours would hide the one in such a file
        for path, data in find_env_files(project):
            found, file_name = self._learn(data, ""), posixpath.basename(path)
            if file_name == ".env":
                dotenv |= found
            else:
                optional |= {f"{file_name}_{name}": value for name, value in found.items()}
                left_to_loader.update(name for name in found if found[name] and name not in self._given)
        folder = self._root / project.folder
        for file in files_named_by([*as_list(suite.config.command or []), suite.config.setup or ""], folder):
            self.load_other_file(file)
        self.variables = dotenv | self._given
        upstreams = find_upstreams(suite.config.record, self.variables, suite.where)
        self.upstreams = {name: url for name, url in upstreams.items() if name not in left_to_loader}
        endpoints = {k: v for k, v in (optional | self.variables).items() if SELECTS_ENDPOINT.search(k)}
        self.endpoints = sorted((endpoints | self.upstreams).items())

    def load_env_file(self, file: Path) -> None:
        """Learns the secrets of a further env file that the target opened. Call it before redacting its output."""
        self._learn(self._read_once(file), file.name)

    def load_settings_file(self, file: Path) -> None:
        """Likewise for a git-ignored file of other settings, in which only a name or a URL shows a secret."""
        self.redact.learn(parse_settings(self._read_once(file)))

    def load_other_file(self, file: Path) -> None:
        """Likewise for a file of any name that turns out to be written as an env file. `file` is the checkout's.

        In a tracked one, only a name or a URL shows a secret.
        """
        if file in self._examined or file.name.endswith(SOURCE):
            return
        self._examined.add(file)
        with suppress(OSError):
            if (
                file.is_file()
                and file.stat().st_size < _ENV_FILE_BYTES
                and looks_like_env_file(file.read_bytes())
            ):
                is_tracked = os.path.relpath(file, self._root) in self._revision.files
                found = parse_env_file(file.read_bytes(), self._given)
                self.redact.learn(found, file=None if is_tracked else file.name)

    def load_outside_file(self, file: Path, holds_credentials: bool) -> None:
        """Likewise for a small file outside the repository, which may be nothing but a key."""
        with suppress(OSError):
            if file.stat().st_size < _ENV_FILE_BYTES:
                data = self._read_once(file)
                self.redact.learn(parse_settings(data))
                if holds_credentials and len(data.split()) == 1:
                    self.redact.learn({"SECRET": data.decode(errors="replace").strip()})

    def variable_digest(self, name: str) -> str | None:
        """None for a secret, since a new key changes no answer, and for what differs in every CI job."""
        value = self.variables.get(name)
        return None if value is None or PER_JOB.match(name) else self._digest_of({name: value})

    def env_file_digest(self, path: str) -> str | None:
        with suppress(OSError):
            return self._digest_of(self._learn((self._root / path).read_bytes(), posixpath.basename(path)))
        return None

    def _read_once(self, file: Path) -> bytes:
        if file not in self._loaded:
            self._loaded.add(file)
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= limits.FILE_BYTES:
                    return file.read_bytes()
        return b""

    def _digest_of(self, variables: Mapping[str, str]) -> str | None:
        public = sorted(
            (name, value) for name, value in variables.items() if self.redact.error(value) == value
        )
        return digest(repr(public)).hex() if public else None

    def _learn(self, data: bytes, name_in_marks: str) -> dict[str, str]:
        found = parse_env_file(data, self._given)
        self.redact.learn(found, file=name_in_marks)
        self.defined.update(name for name, value in found.items() if value and name not in self._given)
        return found
