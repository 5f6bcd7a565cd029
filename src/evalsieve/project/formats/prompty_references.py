"""Prompty's `${file:PATH}` and `${env:NAME}`, and the other files that a `.prompty` names."""

import posixpath
import re
from typing import Any

from evalsieve import limits
from evalsieve.errors import InputError
from evalsieve.project.documents import image_url, parse_if_document, read_text
from evalsieve.project.prompt_file import Source
from evalsieve.project.revision import join

_REFERENCE = re.compile(r"\s*\$\{(env|file):(.*)\}\s*", re.IGNORECASE | re.DOTALL)
IMAGE_ENDINGS = (".png", ".jpg", ".jpeg")


class EnvironmentReference(InputError):
    """A setting takes its value from the environment, which a prompt file may not read."""


class References:
    """Resolves only what it is asked for, so the connection's settings are never looked at."""

    def __init__(self, source: Source) -> None:
        self._revision, self._path = source.revision, source.path
        self.files: list[str] = []  # those read so far

    def follow(self, value: Any) -> Any:
        """Returns what a reference stands for, or else the value. `${env:NAME:default}` is its default."""
        if not isinstance(value, str) or not (match := _REFERENCE.fullmatch(value)):
            return value
        if match[1].lower() == "file":
            path, text = self.text(match[2])
            return parse_if_document(text, path)
        if default := match[2].partition(":")[2]:
            return default
        raise EnvironmentReference(
            f"{self._path}: `{value}` is part of the request, and evalsieve never lets a prompt read the "
            f"environment. Write the value there, or give it a default: `${{env:{match[2]}:VALUE}}`."
        )

    def resolve(self, value: Any, depth: int = 0) -> Any:
        """Follows the references at every depth."""
        if depth > limits.NESTING or len(self.files) > limits.INCLUDES:
            raise limits.too_deep(self._path)
        value = self.follow(value)
        if isinstance(value, dict):
            return {key: self.resolve(item, depth + 1) for key, item in value.items()}
        return [self.resolve(item, depth + 1) for item in value] if isinstance(value, list) else value

    def if_known(self, value: Any) -> Any:
        """Resolves a value that the request can do without: None if it comes from the environment."""
        try:
            return self.resolve(value)
        except EnvironmentReference:
            return None

    def text(self, name: str) -> tuple[str, str]:
        """Returns the path and text of a file that is named from the prompt's folder."""
        self.files.append(path := self.locate(name))
        return path, read_text(self._revision, path, self._path)

    def image_url(self, name: str) -> str:
        """Returns a URL as it is, and a file's content as a `data:` URL."""
        if name.startswith(("http://", "https://", "data:")):
            return name
        if not (
            name.lower().endswith(IMAGE_ENDINGS) and (url := image_url(self._revision, self.locate(name)))
        ):
            raise InputError(
                f"{self._path}: the image `{name:.80}` is no URL, and no PNG or JPEG beside this file."
            )
        return url

    def locate(self, name: str) -> str:
        path, root = join(posixpath.dirname(self._path), name), self._revision.root
        target = (root / path).resolve()  # a link could lead anywhere
        is_inside = target.is_relative_to(root.resolve()) and ".git" not in target.parts[len(root.parts) :]
        if not is_inside or re.search(r"^\.env|\.env$", target.name):
            raise InputError(
                f"{self._path}: `{name}` is an env file or is outside the repository. Name another."
            )
        return path
