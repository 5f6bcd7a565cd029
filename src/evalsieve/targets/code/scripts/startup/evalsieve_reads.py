"""Logs what a Python process of a target loads. `targets/code/trace.py` describes the events."""

from __future__ import annotations

import json  # noqa: F401 - the log needs it, and must not import it from within a hook
import os
import sys
import time

from evalsieve_log import append  # type: ignore[import-not-found]

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# pathlib would call the hooks from within the hooks.
# ruff: noqa: PTH100, PTH112, PTH117, PTH118, PTH205

_IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata")
_SPAWNS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"}
_SYSTEM_PROBES = {"platform", "uuid", "ctypes.util", "distro", "distro.distro"}  # SDKs run `uname` this way
_FILE_HELPERS = ("pathlib", "shutil", "codecs", "configparser", "gzip", "zipfile", "dbm", "shelve")
_ENV_LOADERS = {"dotenv.main", "decouple", "environ.environ", "starlette.config"}
_SPEED_UPS = {
    "pydantic_core",
    "jiter",
    "orjson",
    "ormsgpack",
    "msgspec",
    "yaml",
    "rpds",
    "regex",
    "markupsafe",
}
_SPEED_UPS |= {"aiohttp", "multidict", "yarl", "frozenlist", "propcache", "charset_normalizer", "zstandard"}
_SPEED_UPS |= {"_brotli", "websockets", "tiktoken", "xxhash", "uuid_utils", "greenlet", "wrapt"}
_SCRIPTS = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
_INSTALLED = ("site-packages", "dist-packages")


class ImportWatcher:
    """An import finder that finds nothing. The first finder sees every import, and the last only failed ones."""

    def __init__(self, note: Any) -> None:
        self._note = note

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        self._note(name, path)


class Reads:
    def __init__(self, log: str, copy: str, checkout: str) -> None:
        self._log, self._copy, self._roots = log, copy, (copy, checkout)
        self._seen: set[tuple[str, str]] = set()
        self._started = time.time()
        self._watches_variables = bool(os.environ.get("EVALSIEVE_WATCH_VARIABLES"))

    def watch(self) -> None:
        self._emit("start", "python")
        for entry in sys.path:
            if entry.endswith(_INSTALLED):
                self._emit("installed", entry)
        sys.addaudithook(self._audit)
        sys.meta_path[:] = [ImportWatcher(self._imported), *sys.meta_path, ImportWatcher(self._not_found)]
        _watch_stat(lambda path: self._note("look", path))
        if self._watches_variables:
            self._watch_variables()

    def _imported(self, name: str, path: Any) -> None:
        if path is None:
            self._emit("package", f"python:{name}")

    def _not_found(self, name: str, path: Any) -> None:
        """Notes the places where a new file would make one of the repository's imports succeed."""
        importer = _caller(sys._getframe(2), ("importlib", "_frozen", "sitecustomize")).f_code.co_filename
        if importer.startswith(self._copy) and not _is_installed(importer):
            for folder in path or sys.path:
                stem = os.path.join(folder, name.rpartition(".")[2])
                self._note("look", stem)
                self._note("look", stem + ".py")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & (os.O_TRUNC | os.O_EXCL):
                self._note("write", arguments[0])
                self._note_outside("outside write", arguments[0])
            elif arguments[2] & os.O_WRONLY:
                self._note_outside("outside change", arguments[0])
            else:
                self._note("read", arguments[0])
                opener = sys._getframe().f_back  # none for the main script
                self._note_outside("outside read", arguments[0], opener)
                if opener and _module(opener) in _ENV_LOADERS and not isinstance(arguments[0], int):
                    self._emit("env file", os.path.abspath(os.fsdecode(arguments[0])))
        elif event == "os.rename":
            self._note_outside("outside write", arguments[1])
        elif event in ("tempfile.mkstemp", "tempfile.mkdtemp"):
            self._note_outside("temporary", arguments[0])
        elif event == "exec":  # a module's source is not opened when its bytecode is cached
            if os.path.isabs(file := getattr(arguments[0], "co_filename", "")):
                self._note("read", file)
        elif event in ("os.listdir", "os.scandir"):
            if not _module(sys._getframe(1)).startswith((*_IMPORT_MACHINERY, "pkg_resources")):
                self._note("list", "." if arguments[0] is None else arguments[0])
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self._note("read", arguments[0])
            if event == "sqlite3.connect":
                self._note_outside("outside read", arguments[0], sys._getframe(1))
            if arguments[0] is not None:  # importing ctypes opens the interpreter itself
                self._emit("native", "")
        elif event == "ctypes.dlsym" or (event == "import" and _may_open_files(arguments[0], arguments[1])):
            self._emit("native", "")
        elif event == "evalsieve.stop" and self._watches_variables:
            for name in _imports_within_functions():
                self._emit("deferred", f"python:{name}")
        elif event == "socket.connect":
            self._emit("online", "")
        elif event in _SPAWNS and _module(_caller(sys._getframe(1), ("subprocess",))) not in _SYSTEM_PROBES:
            self._emit("spawn", "")

    def _watch_variables(self) -> None:
        """A copy of the whole environment, as for a child process, reads no variable in particular."""
        kind = type(os.environ)
        get = kind.__getitem__

        def getitem(environ: Any, name: Any) -> Any:
            frame = sys._getframe(1)
            if frame.f_code.co_name not in ("__iter__", "copy"):
                self._emit("variable", os.fsdecode(name))
            return get(environ, name)

        kind.__getitem__ = getitem  # type: ignore[method-assign]

    def _note(self, kind: str, file: Any) -> None:
        try:
            path = os.path.abspath(os.fsdecode(file))
        except (TypeError, ValueError, OSError):  # a descriptor, or no path at all
            return
        is_ours = os.path.join(path, "").startswith(self._roots) or ".env" in os.path.basename(path)  # noqa: PTH119
        if "__pycache__" in path or path.startswith(_SCRIPTS):
            return
        if not _is_installed(path):
            if is_ours:
                self._emit(kind, path)
        elif kind == "read":
            self._emit("installed file", path)

    def _note_outside(self, kind: str, file: Any, opener: FrameType | None = None) -> None:
        """A library's files, such as a model's weights, are not made from the repository."""
        try:
            path = os.path.abspath(os.fsdecode(file))
        except (TypeError, ValueError, OSError):
            return
        if path.startswith(self._roots) or "__pycache__" in path or _is_installed(path):
            return
        if kind == "outside read":
            code = _caller(opener, _FILE_HELPERS).f_code.co_filename if opener else ""
            if not code.startswith(self._copy) or _is_installed(code) or os.path.isdir(path):
                return
            try:
                if os.path.getctime(path) >= self._started:
                    self._emit("outside change", path)
            except (OSError, ValueError):
                kind = "outside write"
        self._emit(kind, path)

    def _emit(self, kind: str, subject: str) -> None:
        if (kind, subject) not in self._seen:
            self._seen.add((kind, subject))
            append(self._log, (kind, subject))


def _watch_stat(note: Any) -> None:
    """Wraps `os.stat`, since `exists()` raises no audit event."""
    original = os.stat

    class Stat:  # unlike a function, it does not become a method when stored in a class
        __name__ = "stat"

        def __call__(self, path: Any, *args: Any, **options: Any) -> os.stat_result:
            if _module(sys._getframe(1)) not in ("linecache", "sitecustomize"):
                note(path)
            return original(path, *args, **options)

    os.stat = Stat()
    if accessor := getattr(sys.modules.get("pathlib"), "_NormalAccessor", None):  # before Python 3.11
        accessor.stat = os.stat
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in able:
            able.add(os.stat)


def _imports_within_functions() -> set[str]:
    """Returns the top-level modules that a loaded library would import when one of its functions is called."""
    import dis
    import gc
    from types import FunctionType

    found, opcode = set(), dis.opmap["IMPORT_NAME"]
    for code in {each.__code__ for each in gc.get_objects() if type(each) is FunctionType}:
        if _is_installed(code.co_filename) and opcode in code.co_code[::2]:
            steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
            for at, step in enumerate(steps):
                if step.opcode == opcode and steps[at - 2].argval == 0:  # the level of an absolute import
                    found.add(step.argval.partition(".")[0])
    return found


def _may_open_files(module: str, extension: str | None) -> bool:
    """Whether an import loads native code, other than Python's own and the speed-ups that model SDKs use."""
    return (
        extension is not None
        and "lib-dynload" not in extension
        and module.partition(".")[0] not in _SPEED_UPS
    )


def _is_installed(path: str) -> bool:
    return _INSTALLED[0] in path or _INSTALLED[1] in path


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _caller(frame: FrameType, skipped: tuple[str, ...]) -> FrameType:
    while frame.f_back and _module(frame).startswith(skipped):
        frame = frame.f_back
    return frame
