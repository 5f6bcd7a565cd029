"""Scans a module with regexes, which find too much but never too little, to spare most files a parse."""

import re

from msgspec import Struct

from evalsieve.impact.patterns import expand_braces

# The names of functions and packages that touch files, by what they do.
READERS = {"readFile", "readFileSync", "createReadStream", "openAsBlob", "readTextFile", "readTextFileSync"}
READERS |= {"readJson", "readJsonSync", "readJSON", "readJSONSync"}
LISTERS = {"readdir", "readdirSync", "opendir", "opendirSync", "readDir", "readDirSync"}
FILE_SYSTEMS = {"fs", "fs/promises", "fs-extra", "fs-extra/esm", "graceful-fs"}
GLOBBERS = {"glob", "fast-glob", "globby", "tinyglobby"}
SPAWNERS = {
    "child_process",
    "execa",
    "zx",
    "cross-spawn",
    "shelljs",
    "tinyexec",
    "nano-spawn",
    "python-shell",
}

_GAP = rb"(?:\s|/\*.*?\*/|//[^\n]*\n)*+"
_QUOTED = rb"""(?="([^"\n]*)"|'([^'\n]*)'|`([^`$\n]*)`)"""
# One regex for each word, since a regex that starts with a literal is many times faster.
_FROM = re.compile(rb"from" + _GAP + _QUOTED, re.DOTALL)
_STAR_FROM = re.compile(rb"\*" + _GAP + rb"(?:as\b[^;]{1,200}?)?" + _FROM.pattern, re.DOTALL)
_AS_ARGUMENT = rb"(?:(?:\.meta)?\.resolve)?" + _GAP + rb"(?:<[^()]*>)?[(\s]*" + _GAP + _QUOTED
_IMPORT_CALLS = [re.compile(word + _AS_ARGUMENT, re.DOTALL) for word in (b"import", b"require")]
_NOT_A_LITERAL = rb"""(?:\.resolve)?\s*\((?!\s*(?:"[^"\n]*"|'[^'\n]*')\s*[,)])"""
_LOADS_BY_NAME = [re.compile(word + _NOT_A_LITERAL) for word in (rb"import", rb"import\.meta", rb"require")]
_LOADERS = (b"createRequire", b"import.meta.glob", b"require.context", b"Worker(", b"jiti", b"tsImport")
_FILE_HINTS = (
    b"readFile ReadStream readTextFile readJ readdir __dirname import.meta. .cwd( Bun. Deno.".split()
)
_FILE_HINTS += b"eval( Function( Stdio Loader( Reader( Tool( Backend( Dir getBuiltinModule".split()
_TOUCH_FILES = {*FILE_SYSTEMS, *GLOBBERS, *SPAWNERS, "path", "vm", "nunjucks", "liquidjs", "bun", "dotenv"}
_SHORT_STRINGS = [re.compile(rb"%b(?=([^%b\n]{1,250})%b)" % (q, q, q)) for q in (b'"', b"'", b"`")]
_SEVERAL_EXTENSIONS = re.compile(r"\.\{\w+(?:,\w+)+\}$", re.MULTILINE)
_FILE_NAME = re.compile(r"[\w.@-][\w.@ -]*")


class ModuleScan(Struct, array_like=True, gc=False):
    """What a scan finds in one module, its comments and strings included."""

    specifiers: list[str]  # all that looks like an import of a literal
    file_names: str  # the last component of each string that could be a path, one a line
    touches_files: bool  # it may read a file, start a process or load by name
    loads_by_name: bool  # it may import by something other than a literal


def scan_module(source: bytes) -> ModuleScan:
    specifiers = list(dict.fromkeys(name for name, _ in possible_imports(source)))
    loads_by_name = any(word in source for word in _LOADERS) or any(r.search(source) for r in _LOADS_BY_NAME)
    return ModuleScan(
        specifiers,
        "\n".join(_file_names(source)),
        loads_by_name
        or any(name.removeprefix("node:") in _TOUCH_FILES for name in specifiers)
        or any(hint in source for hint in _FILE_HINTS),
        loads_by_name,
    )


def possible_imports(source: bytes) -> list[tuple[str, int]]:
    """Returns each string that may be imported, with the offset of its opening quote."""
    return _specifiers(source, _FROM, *_IMPORT_CALLS)


def namespace_imports(source: bytes) -> set[str]:
    """Returns each string that may be imported whole, as by `import * as` or `require`."""
    return {name for name, _ in _specifiers(source, _STAR_FROM, *_IMPORT_CALLS)}


def _specifiers(source: bytes, *regexes: re.Pattern[bytes]) -> list[tuple[str, int]]:
    matches = (match for regex in regexes for match in regex.finditer(source))
    return [(match[match.lastindex or 0].decode(errors="replace"), match.end()) for match in matches]


def _file_names(source: bytes) -> set[str]:
    strings = b"\n".join({found for regex in _SHORT_STRINGS for found in regex.findall(source)})
    text = strings.decode(errors="replace")
    text += "".join(f"\n{each}" for glob in _SEVERAL_EXTENSIONS.findall(text) for each in expand_braces(glob))
    text = text.replace("\\", "/").replace("}", "/").replace("*", "/")
    last = (line.rstrip("/").rpartition("/")[2] for line in text.split("\n"))
    return set(filter(_FILE_NAME.fullmatch, last))
