"""Finds promptfoo's prompts. A suite reads them as they are, with `template: promptfoo`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalsieve.onboarding.names import slug, unused
from evalsieve.onboarding.promptfoo.config_files import (
    DOCUMENTS,
    ConfigFiles,
    entries,
    expect,
    is_code,
    is_file,
)
from evalsieve.onboarding.promptfoo.findings import Place, Unconvertible
from evalsieve.project.formats import nunjucks
from evalsieve.project.formats.promptfoo import prompts_in

_TEMPLATES = (".txt", ".md", ".j2", ".jsonl", *DOCUMENTS)
_ELSEWHERE = ("exec:", "portkey://", "langfuse://", "helicone://")


class Prompt(Struct):
    place: Place
    name: str
    labels: list[str]  # what `prompts:` filters may call it; for a function, the first is its reference
    template: str | None  # None for a function
    file: Path | None = None
    position: str = ""  # such as "#2", in a file of several prompts
    function: dict[str, Any] = {}  # its name, unless that is the default
    config: dict[str, Any] = {}  # overrides the provider's

    def reference(self, sources: ConfigFiles) -> str | None:
        """Returns the path of the user's own file, if a suite can read the template there."""
        return path + self.position if self.file and (path := sources.reference(self.file)) else None


def read_prompts(written: Any, place: Place, sources: ConfigFiles) -> list[Prompt]:
    if isinstance(written, dict):  # from path to label
        listed = [({"raw": path, "label": label}, place / path) for path, label in written.items()]
    else:
        listed = list(entries("{{prompt}}" if written is None else written, place))
    if not listed:
        place.loss("it names no prompt. Add one.")
    prompts: dict[str, Prompt] = {}
    for entry, at in listed:
        with at.attempt():
            entry = {"raw": entry} if isinstance(entry, str) else expect(entry, dict, at)
            raw = expect(entry.get("function") or entry.get("raw") or entry.get("id"), str, at)
            for prompt in _prompts(raw, at, sources):
                words = re.sub(r"\{%.*?%\}", " ", str(entry.get("label") or prompt.name))
                prompt.name = unused(slug(words, 30) or "prompt", prompts)
                prompt.labels += [str(entry[key]) for key in ("label", "id") if entry.get(key)]
                prompt.config = expect(entry.get("config"), dict, at / "config")
                with at.attempt():
                    _compile(prompt.template or "")
                    prompts[prompt.name] = prompt
    return list(prompts.values())


def is_selected(labels: list[str], references: Any) -> bool:
    """Whether a `prompts:` or `providers:` filter, if there is one, names any of the labels."""
    return not isinstance(references, list) or any(
        label == name or label.startswith(name[:-1] if name.endswith("*") else f"{name}:")
        for name in map(str, references)
        for label in labels
    )


def _compile(template: str) -> None:
    """Raises if no test could fill in the template, so that this prompt is lost and not every test."""
    try:
        json.loads(template)  # its strings are rendered one by one, with each test
    except (ValueError, RecursionError):
        if not nunjucks.is_unclosed(template):
            nunjucks.variables_of(template)


def _prompts(raw: str, place: Place, sources: ConfigFiles) -> Iterator[Prompt]:
    is_path = is_file(raw) or not re.search(r"\s|\{\{", raw)
    if raw.startswith(_ELSEWHERE) or not raw.strip():
        raise Unconvertible("this prompt is empty, or from a service or a program. Save it as a template.")
    if is_path and is_code(raw):
        file, function = sources.script(raw)
        label = ":".join([sources.name(file), *function.values()])
        yield Prompt(place, function.get("function", file.stem), [label], None, file, function=function)
    elif not (is_file(raw) or (is_path and (raw.endswith((*_TEMPLATES, ".csv")) or "/" in raw))):
        yield Prompt(place, raw, [raw], raw)
    else:
        for file in sources.files(raw):
            path = sources.name(file)
            texts = prompts_in(path, sources.text(file), lambda part: sources.text(sources.files(part)[0]))
            if file.suffix not in _TEMPLATES or not texts:
                raise Unconvertible(f"{path} is empty, or not read. Save each prompt as a .txt file.")
            for number, text in enumerate(texts, 1):
                name, position = (text, f"#{number}") if len(texts) > 1 else (file.stem, "")
                yield Prompt(place, name, [f"{path}: {text}"], text, file, position)
