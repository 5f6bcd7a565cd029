"""Formats an import's findings as text, each with its file, line and key."""

import os
import textwrap
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.error import YAMLError

from evalsieve.onboarding.promptfoo.findings import Findings, Place
from evalsieve.onboarding.promptfoo.sources import DOCUMENTS, Sources
from evalsieve.report.formatter import sentence


class Summary:
    def __init__(self, findings: Findings, sources: Sources) -> None:
        self._findings, self._sources = findings, sources
        self._trees: dict[Path, Any] = {}

    def text(self, folder: Path, most: int | None = None) -> str:
        """Paths start at `folder`. `most` limits the places of each message."""
        sections = []
        for title, found in (("Not converted", self._findings.gaps), ("Notes", self._findings.notes)):
            lines = [f"{title}:"] if found else []
            for message, places in found.items():
                lines += textwrap.wrap(
                    sentence(message),
                    110,
                    initial_indent="  - ",
                    subsequent_indent="    ",
                    break_on_hyphens=False,
                )
                lines += [f"      {self._where(place, folder)}" for place in list(places)[:most]]
                if most and len(places) > most:
                    lines.append(f"      and {len(places) - most:,} more")
            sections.append("".join(f"{line}\n" for line in lines))
        return "\n".join(filter(None, sections))

    def _where(self, place: Place, folder: Path) -> str:
        line = place.line or self._line(place)
        keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place.keys).lstrip(".")
        file = Path(os.path.relpath(place.file, folder)).as_posix()
        return f"{file}{f':{line}' if line else ''}  {keys}".rstrip()

    def _line(self, place: Place) -> int | None:
        """Of the deepest key that is written out; a `$ref` or a merge hides those below it."""
        if not place.keys or place.file.suffix not in DOCUMENTS:
            return None
        if place.file not in self._trees:
            try:
                self._trees[place.file] = YAML(typ="safe", pure=True).compose(self._sources.text(place.file))
            except YAMLError:  # JSON that is indented with tabs
                self._trees[place.file] = None
        node, line = self._trees[place.file], None
        for key in place.keys:
            if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
                start = node = node.value[key]
            elif isinstance(node, MappingNode) and (pairs := [p for p in node.value if p[0].value == key]):
                start, node = pairs[0]
            else:
                break
            line = start.start_mark.line + 1
        return line
