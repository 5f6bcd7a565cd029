"""Files outside the repository that the application's own code reads, such as settings in the home folder.

Both sides see the same ones, so either may get what the other, or an earlier run, made from its own revision.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from pathlib import Path

from evalsieve.targets.code.env_files import is_env_file

OWN_FOLDER_VARIABLES = ("HOME", "TMPDIR")
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/etc/", "/private/etc/", "/usr/lib/", "/usr/share/", "/System/")
_CREDENTIALS = re.compile(
    r"(^|[/._-])(secrets?|credentials?|creds|token|(api)?key|password|netrc|account|pem|crt)([._-][^/]*)?$|/secrets/",
    re.IGNORECASE,
)


def is_outside_glob(entry: str) -> bool:
    """Whether an entry of `shared` is for files outside the repository."""
    return entry.startswith(("/", "~/"))


def holds_credentials(file: Path) -> bool:
    return is_env_file(file) or bool(_CREDENTIALS.search(file.as_posix()))


def may_come_from_a_revision(file: Path, shared: Iterable[str]) -> bool:
    globs = [os.path.realpath(Path(glob).expanduser()) for glob in shared]
    is_declared = any(fnmatch(str(place), glob) for glob in globs for place in (file, *file.parents))
    return not (is_declared or file.as_posix().startswith(_SYSTEM) or holds_credentials(file))


class OutsideFiles:
    """Which sides of one run have read and written each file."""

    def __init__(self) -> None:
        self._readers: defaultdict[Path, set[object]] = defaultdict(set)
        self._writers: defaultdict[Path, set[object]] = defaultdict(set)

    def read(self, side: object, file: Path) -> bool:
        """Returns whether the side reads what it alone wrote."""
        self._readers[file].add(side)
        return self._writers[file] == {side}

    def write(self, side: object, file: Path) -> bool:
        """Returns whether no other side reads it."""
        self._writers[file].add(side)
        return self._readers[file] <= {side}


def outside_file_problem(path: str, is_temporary: bool, env: Collection[str]) -> str:
    """`path` starts with `~` if it is in the home folder. `env` has the variables that the suite sets."""
    remedy = "have the code keep it at a relative path, which is each side's own"
    name, folder = ("HOME", ".home") if path.startswith("~") else ("TMPDIR", ".tmp")
    if (name == "HOME" or is_temporary) and name not in env:
        remedy = f"give each side its own folder: `env: {{{name}: {folder}}}`"
    return (
        f"the target reads {path}, which is outside the repository, so one side may get what the other made. "
        f"If the code or a build writes it, {remedy}. If it does not depend on the repository, add `shared: [{path}]`."
    )
