"""Scans a module's imports, identifiers and strings with regexes.

This takes a fraction of the time of a parse, and most modules need nothing more.
"""

import re

from msgspec import Struct

_STRING_OR_COMMENT = re.compile(
    rb"(#[^\n]*+"
    rb'|"""[^"\\]*+(?:(?:\\.|"(?!""))[^"\\]*+)*+"""|"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
    rb"|'''[^'\\]*+(?:(?:\\.|'(?!''))[^'\\]*+)*+'''|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+')",
    re.DOTALL,
)
_IMPORT = re.compile(r"import\b[ \t]*(\([^()]*\)|[^\n;]*)")
_TYPE_CHECKING_BLOCK = re.compile(
    r"^([ \t]*)if (?:\w+\.)?TYPE_CHECKING:[ \t]*\n(?:\1[ \t].*\n|[ \t]*\n)*+", re.MULTILINE
)
_BEFORE_IMPORT = re.compile(r"(?:^|[;:])\s*(?:from\b([\w. \t]+))?$")
_IDENTIFIERS_ONLY = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))
_FILE_NAME = re.compile(rb"""(?:^["']|[/\\}*]|%s)([^\n"'/\\{}%*]+)[/*]*["']$""", re.MULTILINE)

# The names of functions and classes that touch files, by what they do.
READERS = {"open", "read_text", "read_bytes", "read_csv", "read_json", "read_parquet", "read_excel", "FileIO"}
READERS |= {"load_prompt", "run_path", "SourceFileLoader", "TextLoader", "from_file", "from_template_file"}
TEMPLATE_GETTERS = {"get_template", "select_template", "get_or_select_template", "TemplateResponse"}
LISTERS = {"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk"}
IMPORTERS = {"import_module", "__import__", "run_module", "resolve_name", "import_string"}
LOADERS = {"FileSystemLoader", "PackageLoader"}
SPAWNERS = {"subprocess", "system", "popen", "create_subprocess_exec", "create_subprocess_shell", "exec"}
SPAWNERS |= {"execv", "execvp", "execl", "execlp", "posix_spawn", "StdioServerParameters", "MCPServerStdio"}
_OTHER_FILE_APIS = {"__file__", "Path", "importlib", "pkgutil", "pkg_resources", "spec_from_file_location"}
_OTHER_FILE_APIS |= {
    "load_dotenv",
    "dotenv_values",
    "chdir",
    "configparser",
    "fileinput",
    "linecache",
} | TEMPLATE_GETTERS
_FILE_APIS = frozenset(
    w.encode() for w in READERS | LISTERS | IMPORTERS | LOADERS | SPAWNERS | _OTHER_FILE_APIS
)
_LOADS_BY_NAME = frozenset(word.encode() for word in IMPORTERS | LOADERS)
_FILE_HINTS = (b"Loader(", b"Reader(", b"Tool", b"Backend(", b"directory", b"_DIR", b"_dir")


class ModuleScan(Struct, array_like=True, gc=False):
    """What a scan finds in one module."""

    imports: list[str]  # `from .a import b` is ".a.b"
    identifiers: bytes  # separated and surrounded by spaces
    file_names: str  # the last component of each string that could be a path, one a line
    needs_parse: bool  # it may touch files, or have a syntax error
    loads_by_name: bool  # it imports by a computed name, or has a template loader
    edits_sys_path: bool

    def has_identifier(self, word: str) -> bool:
        return f" {word} ".encode() in self.identifiers


def scan_module(source: bytes) -> ModuleScan:
    parts = _STRING_OR_COMMENT.split(
        source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    )
    code, texts = b" ".join(parts[::2]), set(parts[1::2])
    formatted = [text for text in texts if b"{" in text]  # an f-string holds code
    identifiers = set(b" ".join([code, *formatted]).translate(_IDENTIFIERS_ONLY).split())
    names = _FILE_NAME.findall(b"\n".join(text for text in texts if len(text) < 250 and text[:1] != b"#"))
    return ModuleScan(
        _imports(code.replace(b"\\\n", b" ").decode(errors="replace")),
        b" %b " % b" ".join(identifiers),
        b"\n".join(names).decode(errors="replace"),
        not (_FILE_APIS.isdisjoint(identifiers) and _is_balanced(code))
        or any(hint in code for hint in _FILE_HINTS),
        not _LOADS_BY_NAME.isdisjoint(identifiers),
        b"sys.path" in code or b"addsitedir" in identifiers,
    )


def _is_balanced(code: bytes) -> bool:
    """A quick check for syntax errors, on code without its strings and comments."""
    if b'"' in code or b"'" in code or b"\0" in code or b"<<<<<<<" in code:
        return False
    return all(code.count(left) == code.count(right) for left, right in (b"()", b"[]", b"{}"))


def _imports(code: str) -> list[str]:
    if "TYPE_CHECKING" in code:  # what only a type checker imports never runs
        code = _TYPE_CHECKING_BLOCK.sub("", code)
    found = []
    for match in _IMPORT.finditer(code):
        start = match.start()
        before = _BEFORE_IMPORT.search(code[code.rfind("\n", 0, start) + 1 : start])
        if before is None:
            continue
        module = "".join((before[1] or "").split())
        prefix = module if not module or module.endswith(".") else f"{module}."
        found += [prefix + parts[0] for name in match[1].strip("() \t").split(",") if (parts := name.split())]
    return list(dict.fromkeys(found))
