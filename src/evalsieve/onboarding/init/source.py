"""Works out where CI should install evalsieve from.

It is in no package index, so installing it by name could fetch someone else's package.
"""

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evalsieve.errors import InputError
from evalsieve.onboarding.repository import origin, parse_remote
from evalsieve.project.git import commit_of, git_or_none

_URL = r"[\w.+%~:/@-]+"  # nothing that means something to YAML or a shell
_COMMIT = re.compile(rf"(?:git\+)?({_URL})@([0-9a-f]{{40}})")
_ARCHIVE = re.compile(rf"({_URL})#sha256=([0-9a-f]{{64}})")


class Source(NamedTuple):
    """A pinned copy of evalsieve: a git URL with a commit, or an archive's URL with its hash."""

    url: str
    commit: str = ""
    sha256: str = ""  # of a wheel or an archive, where there is no commit

    @property
    def is_local(self) -> bool:
        return parse_remote(self.url) is None


def parse_source(text: str) -> Source:
    """Parses the value of `--source`."""
    if match := _ARCHIVE.fullmatch(text):
        return Source(_without_password(match[1]), sha256=match[2])
    if match := _COMMIT.fullmatch(text):
        short = re.fullmatch(r"\w[\w-]*/[\w.-]+", match[1])
        return Source(
            f"https://github.com/{match[1]}.git" if short else _without_password(match[1]), match[2]
        )
    if (folder := Path(text)).is_dir() and (source := _of_clone(folder.resolve())):
        return source
    raise InputError(
        "--source must be pinned. Give OWNER/REPO@COMMIT or GIT_URL@COMMIT with all 40 digits, "
        "WHEEL_URL#sha256=HASH, or the folder of a clone of evalsieve."
    )


def installed_source() -> Source | None:
    """Returns where the running copy was installed from, or None if its installer did not record that."""
    try:
        record = json.loads(metadata.distribution("evalsieve").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = record.get("url", "")
    if commit := record.get("vcs_info", {}).get("commit_id"):
        return parse_source(f"{url}@{commit}")
    if sha256 := record.get("archive_info", {}).get("hashes", {}).get("sha256"):
        return parse_source(f"{url}#sha256={sha256}")
    folder = Path(url2pathname(urlsplit(url).path))
    return _of_clone(folder) if "dir_info" in record and folder.is_dir() else None


def _of_clone(folder: Path) -> Source | None:
    """Returns a clone's origin and current commit, or None if `folder` is not the root of a clone."""
    if git_or_none(folder, "rev-parse", "--show-prefix") != "" or not (commit := commit_of(folder, "HEAD")):
        return None
    remote = origin(folder)
    return parse_source(f"{f'{remote.server}/{remote.path}.git' if remote else folder.as_uri()}@{commit}")


def _without_password(url: str) -> str:
    """Removes any credentials, and turns an SSH URL into HTTPS, since a CI runner has no SSH key."""
    if url.startswith(("http://", "https://")):
        return re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    return f"{remote.server}/{remote.path}.git" if (remote := parse_remote(url)) else url
