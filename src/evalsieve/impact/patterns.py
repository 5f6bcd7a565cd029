"""Path patterns: paths that are only partly known, such as the value of f"prompts/{name}.md".

A pattern is a string in which control characters, which no real path has, mark the special parts.
"""

import posixpath
import re

ANY = "\0"  # computed at run time; may span folders
STAR = "\1"  # a glob's `*`: every name in one folder
ROOT = "\2"  # the repository's root
DROP_SUFFIX = "\3"  # removes the extension before it

TEMPLATES = (
    ".j2",
    ".jinja",
    ".jinja2",
    ".prompt",
    ".prompty",
    ".tmpl",
    ".tpl",
    ".mustache",
    ".hbs",
    ".liquid",
)

_SCHEME = re.compile(r"^(?!https?:)[a-z]+://")  # file://, or an application's own
_SUFFIX = re.compile(rf"(\.\w+)?{DROP_SUFFIX}")
_AROUND_ANY = re.compile(rf"{ANY}(?:{ANY}|/\.\.(?=/|$))+")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,9}$")


def has_wildcard(pattern: str) -> bool:
    return ANY in pattern or STAR in pattern


def has_extension(pattern: str) -> bool:
    return bool(_EXTENSION.search(pattern))


def expand_braces(glob: str) -> list[str]:
    """Turns `*.{md,txt}` into `*.md` and `*.txt`."""
    if not (match := re.search(r"\{([^{}]*)\}", glob)):
        return [glob]
    start, end = glob[: match.start()], glob[match.end() :]
    return [each for choice in match[1].split(",") for each in expand_braces(start + choice + end)]


def from_glob(glob: str) -> str:
    return re.sub(r"[*?]|\[[^\]/]+\]", STAR, re.sub(r"\*\*/?", ANY, glob))


def normalize(pattern: str) -> str:
    """Resolves `..` and `DROP_SUFFIX`, and removes a URL scheme. `ROOT` discards all that precedes it."""
    pattern = pattern[max(pattern.rfind(ROOT), 0) :].replace("\\", "/")
    pattern = _AROUND_ANY.sub(ANY, _SUFFIX.sub("", _SCHEME.sub("", pattern)))
    if pattern.startswith(ROOT):
        return ROOT + posixpath.normpath(pattern[1:].lstrip("/"))
    return posixpath.normpath(pattern)


def fixed_start(pattern: str) -> str:
    """Returns the part before the first wildcard."""
    return re.split(f"[{ANY}{STAR}]", pattern, maxsplit=1)[0]


def matcher(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern to a regex. With over three wildcards, the middle matches anything, to stay fast."""
    parts = re.split(f"([{ANY}{STAR}]+)", pattern)
    if len(parts) > 7:
        parts = [*parts[:3], ANY, parts[-1]]
    wildcards = (".*" if ANY in part else "[^/]*" for part in parts[1::2])
    return re.compile("".join(re.escape(text) + next(wildcards, "") for text in parts[::2]), re.DOTALL)
