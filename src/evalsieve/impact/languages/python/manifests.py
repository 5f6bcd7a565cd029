"""Python's manifests and lock files, and the parts of them that decide what is installed."""

import re

from evalsieve.impact.languages.python.packages import PYPROJECT_KEYS, read_packages
from evalsieve.impact.manifests import Manifests, select_keys
from evalsieve.impact.requirements import ARCHIVES, included_file, is_requirements, requirement_lines
from evalsieve.project.encoding import decode
from evalsieve.project.revision import Revision

_PATHS = re.compile(
    r"(.*/)?([^/]*(requirements|constraints)[^/]*\.(txt|in|lock)|requirements/[^/]+\.(txt|in)|pyproject\.toml"
    r"|setup\.(py|cfg)|(uv|poetry|pdm|pixi|Pipfile)\.lock|Pipfile|pylock(\.[^/]+)?\.toml|pixi\.toml"
    r"|(environment|conda-lock)\.ya?ml|\.python-version|uv\.toml)"
)
_ARCHIVE = re.compile(rf"(?:^|\s|file:)([\w.][^\s:]*(?:{'|'.join(map(re.escape, ARCHIVES))}))(?![\w.])")


def _installs(name: str, text: str) -> object:
    import tomllib

    if name == "pyproject.toml":
        return select_keys(tomllib.loads(text), PYPROJECT_KEYS)
    if name == "uv.lock":  # it repeats the project's own version, which installs nothing
        document = tomllib.loads(text)
        for package in document.get("package", ()):
            if package.get("source", {}).keys() & {"editable", "virtual"}:
                package.pop("version", None)
        return document
    if name == "setup.cfg":
        sections = re.split(r"^(?=\[)", text, flags=re.MULTILINE)
        return [section.strip() for section in sections if section.startswith("[options")]
    if is_requirements(name):
        return sorted(requirement_lines(text))
    return None


def _includes(revision: Revision, path: str) -> list[str]:
    """Returns the other requirements files that one names, and the wheels that it installs by path."""
    if not is_requirements(path):
        return []
    text = decode(revision.read(path) or b"", path)
    included = filter(None, map(included_file, requirement_lines(text)))
    return [name for name, _ in included] + _ARCHIVE.findall(text)


MANIFESTS = Manifests(_PATHS, _installs, _includes, ("requirements",), read_packages)
