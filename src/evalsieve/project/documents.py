"""Reads a revision's files as text, and parses JSON and YAML into plain lists and dicts."""

import base64
import json
import posixpath
from collections.abc import Iterable
from typing import Any

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.project.encoding import decode
from evalsieve.project.lfs import refuse_pointer
from evalsieve.project.revision import Commit, Revision
from evalsieve.providers.media import MEDIA_TYPES

DOCUMENT_ENDINGS = (".json", ".yaml", ".yml")


def read_text(revision: Revision, path: str, named_by: str) -> str:
    """Returns a file's text. If there is no such file, the error names `named_by`, which refers to it."""
    return decode(read_bytes(revision, path, named_by), path)


def read_bytes(revision: Revision, path: str, named_by: str) -> bytes:
    """Returns a file's content. A missing file and a Git LFS pointer are errors."""
    data = revision.read(path)
    if data is None:
        raise InputError(f"{named_by}: there is no file {path}. Paths are relative to the config's folder.")
    return _content(revision, data, path)


def text_of(revision: Revision, data: bytes, path: str) -> str:
    """Returns the text of a file that was read from a revision. A Git LFS pointer is an error."""
    return decode(_content(revision, data, path), path)


def image_url(revision: Revision, path: str) -> str | None:
    """Returns a file as a `data:` URL, or None if it is missing, empty or not named as an image is."""
    media_type = MEDIA_TYPES.get(posixpath.splitext(path)[1].lower(), "")
    if not (media_type.startswith("image/") and (data := revision.read(path))):
        return None
    return f"data:{media_type};base64,{base64.b64encode(_content(revision, data, path)).decode()}"


def _content(revision: Revision, data: bytes, path: str) -> bytes:
    refuse_pointer(data, path, revision.commit if isinstance(revision, Commit) else None)
    return data


def parse_if_document(text: str, path: str) -> Any:
    """Parses the text of a JSON or YAML file, and returns any other as it is."""
    return parse_document(text, path) if path.endswith(DOCUMENT_ENDINGS) else text


def read_document(revision: Revision, path: str, named_by: str) -> Any:
    """Reads and parses a JSON or YAML file."""
    return parse_document(read_text(revision, path, named_by), path)


def parse_document(text: str, path: str) -> Any:
    """Parses text as JSON if `path` ends in .json, and otherwise as YAML."""
    if path.lower().endswith(".json"):
        return parse_json(text, path)
    from evalsieve.project.yaml_text import parse_yaml

    return parse_yaml(text, path)


def parse_json(text: str, path: str, first_line: int = 1) -> Any:
    """Parses JSON, refusing repeated keys and deep nesting. `first_line` is the text's line in its file."""
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(data, ensure_ascii=False).encode()  # raises for half of a surrogate pair
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}). Check the commas and quotes.") from None
    except UnicodeEncodeError:
        raise InputError(f"{path} has half of a surrogate pair, such as a cut emoji. Remove it.") from None
    except RecursionError:
        raise limits.too_deep(path) from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    _refuse_if_deep(data, path)
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a JSON object. Raises ValueError for a repeated key."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):  # the second `checks` would silently replace the first
        keys = [key for key, _ in pairs]
        repeated = next(key for key in keys if keys.count(key) > 1)
        owner = f" of case {mapping['id']!r}" if "id" in mapping else ""
        raise ValueError(f"the key `{repeated}`{owner} appears twice. Keep one.")
    return mapping


def _refuse_if_deep(data: Any, path: str) -> None:
    level: Iterable[Any] = [data]
    for _ in range(limits.NESTING + 1):
        containers = [
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        ]
        if not containers:
            return
        level = [item for container in containers for item in container]
    raise limits.too_deep(path)
