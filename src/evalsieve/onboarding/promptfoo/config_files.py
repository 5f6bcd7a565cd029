"""Reads the files that make up a promptfoo config, following `file://` and `$ref`."""

import glob
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.onboarding.promptfoo.findings import Findings, Place, Unconvertible
from evalsieve.project.documents import parse_document
from evalsieve.project.encoding import decode
from evalsieve.project.lfs import refuse_pointer
from evalsieve.project.renderer import map_strings, strings
from evalsieve.project.revision import WorkingTree
from evalsieve.project.variable_files import FILE_KEY, with_files_read
from evalsieve.schema import as_dict

T = TypeVar("T")

FILE = "file://"
DOCUMENTS = (".yaml", ".yml", ".json")
_CODE = (".py", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".rb", ".go", ".sh", ".bash", ".pl", ".ps1")
SECRET = re.compile(r"(key|token|secret|password|authorization|credentials?|^sig|^code)$", re.IGNORECASE)
FROM_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_SHAPES: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}


def find_config(given: Path | None) -> Path:
    if given is not None and given.is_file():
        return given.resolve()
    for suffix in (*DOCUMENTS, ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"):
        if (file := (given or Path()) / f"promptfooconfig{suffix}").is_file():
            return file.resolve()
    raise InputError(f"Found no promptfooconfig.yaml at {given or Path.cwd()}. Give the config's path.")


def is_file(value: object) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def is_code(reference: str) -> bool:
    """Whether it names a script, with or without a `:function` after it."""
    path = reference.removeprefix(FILE)
    return path.endswith(_CODE) or path.rpartition(":")[0].endswith(_CODE)


def expect(value: Any, shape: type[T], place: Place) -> T:
    """Returns the value if it has the type, or an empty one if it is None. Raises otherwise."""
    if value is None:
        return shape()
    if not isinstance(value, shape):
        raise Unconvertible(f"expected {_SHAPES[shape]} here. Check the indentation.", place)
    return value


def number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Unconvertible(f"`{name}` needs a number. Give it one.")
    return value


def entries(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    """Yields each item of a list with its place. A single value counts as a list of one."""
    if isinstance(value, list):
        yield from ((item, place / index) for index, item in enumerate(value))
    elif value is not None:
        yield value, place


def refuse_secrets(value: Any) -> None:
    """Raises if a setting seems to hold a key. `{{ env.NAME }}` is allowed."""
    for name, item in enumerate(value) if isinstance(value, list) else as_dict(value).items():
        is_plain = isinstance(item, str) and not FROM_ENVIRONMENT.search(item)
        if is_plain and name != "prompt_cache_key" and SECRET.search(str(name)):
            raise Unconvertible("its settings seem to hold a key, which an import never copies. Remove it.")
        refuse_secrets(item)


class ConfigFiles:
    def __init__(self, config: Path, output: Path) -> None:
        self.top, self.folder, self.output = Place(Findings(), config), config.parent, output
        self.tree = WorkingTree(config.parent)
        self.root = self.tree.root
        self._parsed = cache(lambda file: parse_document(self.text(file), self.name(file)))
        self._resolved: dict[tuple[Path, str], Any] = {}

    def name(self, file: Path) -> str:
        return os.path.relpath(file, self.folder)

    def is_reachable(self, path: Path) -> bool:
        """Whether the new config can use the path. Without git, a project ends at its config's folder."""
        root = self.root if self.tree.in_git else self.output
        return path.is_relative_to(root) and self.output.is_relative_to(root)

    def reference(self, file: Path) -> str | None:
        """Returns the path from the new config to one of the user's files, or None if a suite cannot read it."""
        if self.is_reachable(file):
            return os.path.relpath(file, self.output)
        self.top.in_file(file).note("it is outside the new config's repository, so it was copied.")
        return None

    def script(self, reference: str) -> tuple[Path, dict[str, Any]]:
        """Returns a script's file, and its `function` if the reference names one."""
        path, _, name = (reference, "", "") if reference.endswith(_CODE) else reference.rpartition(":")
        file = self.files(path if is_code(reference) else reference)[0]
        if not is_code(reference) or not self.is_reachable(file):
            raise Unconvertible(f"{reference} must be a script in the new config's git repository. Move it.")
        return file, {"function": name} if name else {}

    def code(self, written: str) -> tuple[Path | None, dict[str, Any]]:
        """Like `script`, but inline code gives no file and a `code` setting."""
        return self.script(written) if is_file(written) else (None, {"code": written})

    def files(self, reference: str, folder: Path | None = None) -> list[Path]:
        """Returns the files that a path or a glob matches. Raises if there is none."""
        pattern, folder = reference.removeprefix(FILE), folder or self.folder
        names = [pattern]
        if not os.path.isfile(folder / pattern):  # noqa: PTH113 - pathlib raises on an overlong name
            names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 - may be absolute
        if found := [Path(os.path.normpath(folder / name)) for name in names if (folder / name).is_file()]:
            return found
        path, _, rest = pattern.strip().partition("\n")
        if rest:
            raise Unconvertible(
                f"{FILE}{path:.200} has more text after it, which promptfoo too reads as part of the path. "
                "Put the file and the text in separate variables."
            )
        raise Unconvertible(f"there is no file {pattern:.200}. Paths are relative to the config's folder.")

    def text(self, file: Path) -> str:
        try:
            if file.stat().st_size > limits.FILE_BYTES:
                raise InputError(f"{self.name(file)} has over {limits.FILE_BYTES >> 20} MB. Split it.")
            refuse_pointer(data := file.read_bytes(), self.name(file))
            return decode(data, self.name(file))
        except OSError as error:
            raise InputError(f"{self.name(file)} cannot be read: {error.strerror}.") from None

    def document(self, file: Path) -> Any:
        """Parses a YAML or JSON file, and resolves each `$ref`."""
        return self._dereference(self._parsed(file), file)

    def load(self, value: Any, place: Place) -> tuple[Any, Place]:
        """Returns the content of a `file://` reference and its place. Any other value is returned as it is."""
        if not is_file(value):
            return value, place
        if is_code(value):
            raise Unconvertible(f"{value} is code, which cannot give this value. Write it out.", place)
        files = self.files(value)
        loaded = [self.document(f) if f.suffix in DOCUMENTS else self.text(f).strip() for f in files]
        if len(files) == 1:
            return loaded[0], place.in_file(files[0])
        return [item for part in loaded for item, _ in entries(part, place)], place

    def load_nested(self, value: Any, place: Place) -> Any:
        """Replaces each `file://` reference, at any depth, with its content."""
        return map_strings(value, lambda text: self.load(text, place)[0])

    def to_file_keys(self, value: Any, place: Place) -> Any:
        """Replaces each `file://` reference with a `$file`, which a suite reads from its own revision."""

        def link(text: str) -> Any:
            if not is_file(text):
                return text
            loaded, files = self.load(text, place)[0], self.files(text)
            if len(files) > 1 or any(map(is_file, strings(loaded))):
                raise Unconvertible(f"{text} is several files, or names others. List each one.", place)
            return {FILE_KEY: path} if (path := self.reference(files[0])) else loaded

        return map_strings(value, link)

    def read_file_keys(self, value: Any) -> Any:
        """Replaces each `$file` that names a YAML or JSON file with its content."""

        def read(path: str) -> Any:
            file = Path(os.path.normpath(self.output / path))
            return self.document(file) if file.suffix in DOCUMENTS else path

        return with_files_read(value, read)

    def _dereference(self, value: Any, file: Path) -> Any:
        if isinstance(value, list):
            return [self._dereference(item, file) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._dereference(item, file) for key, item in value.items()}
        # One that points nowhere stays: it may belong to a JSON Schema.
        if not isinstance(own.get("$ref"), str) or (target := self._target(own["$ref"], file)) is None:
            return own
        del own["$ref"]
        return target | own if isinstance(target, dict) else target

    def _target(self, reference: str, file: Path) -> Any:
        if (file, reference) not in self._resolved:
            self._resolved[file, reference] = None  # ends a cycle
            path, _, pointer = reference.partition("#")
            if "://" in path.removeprefix(FILE) or not (path or pointer):
                return None
            home = self.files(path, file.parent)[0] if path else file
            target = self._parsed(home)
            try:
                for key in pointer.split("/")[1:]:
                    name = key.replace("~1", "/").replace("~0", "~")
                    target = target[int(key) if isinstance(target, list) else name]
            except (LookupError, TypeError, ValueError):
                return None
            self._resolved[file, reference] = self._dereference(target, home)
        return self._resolved[file, reference]
