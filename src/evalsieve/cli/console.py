"""Prints to the terminal, whatever its width and encoding."""

import os
import shutil
import sys

import click

_ASCII = str.maketrans(
    dict(zip("−–·↵“”▁▂▃▄▅▆▇█≈└├│─…→≥κ", [*'--|/""_.:-=+*#~`||-', "...", "->", ">=", "kappa"], strict=True))
)


def wants_color() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def echo(text: str, color: bool = False) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_ASCII).encode(encoding, "replace").decode(encoding)
    click.echo(text, nl=False, color=color)
