"""The facts that a language finds in one source file: where it touches files, and what it passes to functions."""

import re
from enum import StrEnum

from msgspec import Struct

# The names under which libraries offer to read files of any kind, like `ReadFileTool` and `SimpleDirectoryReader`
FILE_TOOL = re.compile(
    r"(?:Director|File(?!SystemLoader)|Git(?![Hh]ub|[Ll]ab)|Markdown|Text|Generic|Shell|Bash|Terminal|REPL)"
    r"\w*(?:Tool|Loader|Reader|Backend)"
)


class UseKind(StrEnum):
    READ = "read"  # certainly a file
    MENTION = "mention"  # a file, if there is one of that name
    FOLDER = "folder"  # handed to a library, if there is a folder of that name
    PROMPT = "prompt"  # a prompt's name without its extension
    IMPORT = "import"
    LOADER = "loader"  # a template loader's root
    TEMPLATE = "template"  # a name under such a root
    FILE_TOOL = "file tool"  # a file or folder from which a library may read anything
    COMMAND = "command"  # a program's arguments, or code to run, whose output comes back
    OPAQUE = "opaque"  # cannot be followed, as with a subprocess; its one pattern is the reason


class Use(Struct, array_like=True):
    """One such place, with the path patterns that it may refer to."""

    kind: UseKind
    patterns: list[str]
    line: int
    callee: str = ""  # the function called; if it is the project's own, its source is analysed instead
    is_module: bool = False  # what it reads is run as code, and not taken for data


class Call(Struct, array_like=True):
    """A call of a function. A function that is passed as a value counts as a call with unknown arguments."""

    callee: str | None  # where it is imported from, if it is
    arguments: dict[str, list[str]]  # path patterns, by position and by keyword
    has_unknown_arguments: bool  # as with *args; they may be any that `arguments` lacks


UNSEEN_CALL = Call(None, {}, True)  # one that analysis cannot find, so it may pass anything
