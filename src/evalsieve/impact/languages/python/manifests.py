"""Python's manifests and lock files, and the parts of them that decide what is installed."""

import re

from evalsieve.impact.manifests import Manifests, select_keys
from evalsieve.project.encoding import decode
from evalsieve.project.revision import Revision

_PATHS = re.compile(
    r"(.*/)?([^/]*(requirements|constraints)[^/]*\.(txt|in|lock)|requirements/[^/]+\.(txt|in)|pyproject\.toml"
    r"|setup\.(py|cfg)|(uv|poetry|pdm|pixi|Pipfile)\.lock|Pipfile|pylock(\.[^/]+)?\.toml|pixi\.toml"
    r"|(environment|conda-lock)\.ya?ml|\.python-version)"
)
_REQUIREMENTS = (".txt", ".in")
_INCLUDE = re.compile(r"^\s*(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)", re.MULTILINE)
_COMMENT = re.compile(r"(^|\s)#.*")
_PYPROJECT_KEYS = (
    *(f"project.{key}" for key in ("dependencies", "optional-dependencies", "requires-python", "dynamic")),
    *("project.entry-points", "dependency-groups", "build-system", "tool.uv", "tool.pixi", "tool.setuptools"),
    *(f"tool.poetry.{key}" for key in ("dependencies", "dev-dependencies", "group", "extras", "source")),
    *("tool.pdm.dev-dependencies", "tool.pdm.source", "tool.pdm.resolution", "tool.hatch.envs", "scripts"),
)


def _installs(name: str, text: str) -> object:
    import tomllib

    if name == "pyproject.toml":
        return select_keys(tomllib.loads(text), _PYPROJECT_KEYS)
    if name == "uv.lock":  # it repeats the project's own version, which installs nothing
        document = tomllib.loads(text)
        for package in document.get("package", ()):
            if package.get("source", {}).keys() & {"editable", "virtual"}:
                package.pop("version", None)
        return document
    if name == "setup.cfg":
        sections = re.split(r"^(?=\[)", text, flags=re.MULTILINE)
        return [section.strip() for section in sections if section.startswith("[options")]
    if name.endswith(_REQUIREMENTS):
        return sorted(filter(None, (_COMMENT.sub("", line).strip() for line in text.splitlines())))
    return None


def _includes(revision: Revision, path: str) -> list[str]:
    return _INCLUDE.findall(decode(revision.read(path) or b"", path)) if path.endswith(_REQUIREMENTS) else []


MANIFESTS = Manifests(_PATHS, _installs, _includes, subfolders=("requirements",))
