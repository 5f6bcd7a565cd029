"""A module's imports and vocabulary, in a fraction of the time of a parse. Most files need no more."""

import re

from msgspec import Struct

_TEXT = re.compile(
    rb"(#[^\n]*+"
    rb'|"""[^"\\]*+(?:(?:\\.|"(?!""))[^"\\]*+)*+"""|"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
    rb"|'''[^'\\]*+(?:(?:\\.|'(?!''))[^'\\]*+)*+'''|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+')",
    re.DOTALL,
)
_IMPORT = re.compile(r"import\b[ \t]*(\([^()]*\)|[^\n;]*)")
_FOR_TYPES = re.compile(
    r"^([ \t]*)if (?:\w+\.)?TYPE_CHECKING:[ \t]*\n(?:\1[ \t].*\n|[ \t]*\n)*+", re.MULTILINE
)
_BEFORE_IMPORT = re.compile(r"(?:^|[;:])\s*(?:from\b([\w. \t]+))?$")
_WORDS_ONLY = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))
_LAST_NAME = re.compile(rb"""(?:^["']|[/\\}*]|%s)([^\n"'/\\{}%*]+)[/*]*["']$""", re.MULTILINE)

READERS = {"open", "read_text", "read_bytes", "read_csv", "read_json", "read_parquet", "read_excel", "FileIO"}
READERS |= {"load_prompt", "run_path", "SourceFileLoader", "TextLoader", "from_file", "from_template_file"}
TEMPLATE_GETTERS = {"get_template", "select_template", "get_or_select_template", "TemplateResponse"}
LISTERS = {"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk"}
IMPORTERS = {"import_module", "__import__", "run_module", "resolve_name", "import_string"}
LOADERS = {"FileSystemLoader", "PackageLoader"}
SPAWNERS = {"subprocess", "system", "popen", "create_subprocess_exec", "create_subprocess_shell", "exec"}
SPAWNERS |= {"execv", "execvp", "execl", "execlp", "posix_spawn", "StdioServerParameters", "MCPServerStdio"}
_OTHERS = {"__file__", "Path", "importlib", "pkgutil", "pkg_resources", "spec_from_file_location"}
_OTHERS |= {
    "load_dotenv",
    "dotenv_values",
    "chdir",
    "configparser",
    "fileinput",
    "linecache",
} | TEMPLATE_GETTERS
_TOUCHES_FILES = frozenset(w.encode() for w in READERS | LISTERS | IMPORTERS | LOADERS | SPAWNERS | _OTHERS)
_LOADS = frozenset(word.encode() for word in IMPORTERS | LOADERS)
_HINTS = (b"Loader(", b"Reader(", b"directory", b"_DIR", b"_dir")


class Outline(Struct, array_like=True, gc=False):
    imports: list[str]  # `from .a import b` is ".a.b"
    words: bytes  # each identifier, between spaces
    names: str  # the last part of each string that could be a path, a line each
    needs_parse: bool  # it may touch files, or it is not well formed
    loads: bool  # it imports by a computed name, or has a template loader
    edits_path: bool  # `sys.path`

    def has(self, word: str) -> bool:
        return f" {word} ".encode() in self.words


def outline(source: bytes) -> Outline:
    parts = _TEXT.split(source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    code, texts = b" ".join(parts[::2]), set(parts[1::2])
    formatted = [text for text in texts if b"{" in text]  # an f-string holds code
    words = set(b" ".join([code, *formatted]).translate(_WORDS_ONLY).split())
    names = _LAST_NAME.findall(b"\n".join(text for text in texts if len(text) < 250 and text[:1] != b"#"))
    return Outline(
        _imports(code.replace(b"\\\n", b" ").decode(errors="replace")),
        b" %b " % b" ".join(words),
        b"\n".join(names).decode(errors="replace"),
        not (_TOUCHES_FILES.isdisjoint(words) and _is_balanced(code)) or any(hint in code for hint in _HINTS),
        not _LOADS.isdisjoint(words),
        b"sys.path" in code or b"addsitedir" in words,
    )


def _is_balanced(code: bytes) -> bool:
    if b'"' in code or b"'" in code or b"\0" in code or b"<<<<<<<" in code:
        return False
    return all(code.count(left) == code.count(right) for left, right in (b"()", b"[]", b"{}"))


def _imports(code: str) -> list[str]:
    if "TYPE_CHECKING" in code:  # what only a type checker imports never runs
        code = _FOR_TYPES.sub("", code)
    found = []
    for match in _IMPORT.finditer(code):
        start = match.start()
        before = _BEFORE_IMPORT.search(code[code.rfind("\n", 0, start) + 1 : start])
        if before is None:
            continue
        module = "".join((before[1] or "").split())
        prefix = module if not module or module.endswith(".") else f"{module}."
        found += [prefix + words[0] for name in match[1].strip("() \t").split(",") if (words := name.split())]
    return list(dict.fromkeys(found))
