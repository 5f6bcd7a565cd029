"""Formats an import's findings as text, each with its file, line and key."""

import os
from functools import cache
from pathlib import Path
from textwrap import TextWrapper
from typing import Any

from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.error import YAMLError

from evalsieve.onboarding.promptfoo.config_files import DOCUMENTS
from evalsieve.onboarding.promptfoo.findings import Findings, Place
from evalsieve.report.formatter import sentence

_BULLET = TextWrapper(110, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False)


def summary(findings: Findings, folder: Path, most: int | None = None) -> str:
    """Lists losses and notes, with paths from `folder` and at most `most` places for each."""
    sections, tree = [], cache(_tree)
    for title, found in (("Not converted", findings.losses), ("Notes", findings.notes)):
        lines = [f"{title}:"] if found else []
        for message, places in found.items():
            lines += _BULLET.wrap(sentence(message))
            for place in list(places)[:most]:
                lines.append(f"      {_where(place, folder, place.keys and tree(place.file))}")
            if most and len(places) > most:
                lines.append(f"      and {len(places) - most:,} more")
        sections.append("".join(f"{line}\n" for line in lines))
    return "\n".join(filter(None, sections))


def _tree(file: Path) -> Any:
    try:
        return YAML(typ="safe", pure=True).compose(file.read_bytes()) if file.suffix in DOCUMENTS else None
    except YAMLError:  # JSON that is indented with tabs
        return None


def _where(place: Place, folder: Path, node: Any) -> str:
    """Formats a place as `file:line  keys`. Below a `$ref` or a merge, the line is that of the reference."""
    line = place.line
    for key in place.keys:
        if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
            start = node = node.value[key]
        elif isinstance(node, MappingNode) and (pairs := [p for p in node.value if p[0].value == key]):
            start, node = pairs[0]
        else:
            break
        line = start.start_mark.line + 1
    keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place.keys).lstrip(".")
    return f"{os.path.relpath(place.file, folder)}{f':{line}' if line else ''}  {keys}".rstrip()
