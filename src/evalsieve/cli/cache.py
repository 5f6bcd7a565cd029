"""`evalsieve cache`."""

import math
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

import click

from evalsieve.cli.config_option import config_option
from evalsieve.project.project import find_config
from evalsieve.project.revision import STATE_FOLDER
from evalsieve.report.figures import count
from evalsieve.sampling import pruning
from evalsieve.sampling.store import FILE_NAME, LIFETIME, store_files
from evalsieve.targets.code.packages.cache import EnvironmentCache

_UNITS = {"d": 86400, "h": 3600, "m": 60}


def _seconds(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([dhm]?)", text)):
        raise click.BadParameter(f"{text!r} is not an age. Write it as 3d, 12h or 30m.")
    return float(match[1]) * _UNITS[match[2] or "d"]


@click.command("cache")
@click.option("--prune", is_flag=True, help="Remove expired entries, and damaged stores that were set aside.")
@click.option(
    "--older-than", metavar="AGE", callback=_seconds, help="Prune, also what is older: 3d, 12h, 30m."
)
@click.option("--all", "everything", is_flag=True, help="Prune everything.")
@config_option
def command(prune: bool, older_than: float | None, everything: bool, config: Path | None) -> None:
    """Show the sample store and the built environments, or prune them. Snapshots, labels and the history stay."""
    path = find_config(config).parent / STATE_FOLDER / FILE_NAME
    environments = EnvironmentCache(os.environ)
    if everything or prune or older_than is not None:
        age = -math.inf if everything else math.inf if older_than is None else older_than
        _prune(path, time.time() - min(LIFETIME, age))
        if removed := environments.prune(time.time() - min(environments.lifetime, age)):
            click.echo(f"Removed {count(removed, 'environment')}.")
    _show(path)
    _show_environments(environments)


def _show_environments(cache: EnvironmentCache) -> None:
    if entries := cache.entries():
        click.echo(f"{cache.folder}: {count(len(entries), 'environment')}")
    for entry, used in entries.items():
        size = _bytes(file for file in entry.rglob("*") if not file.is_symlink() and file.is_file())
        click.echo(f"{entry.name:<28}{_size(size):>12}   used {_age(time.time() - used)} ago")


def _prune(path: Path, moment: float) -> None:
    damaged = pruning.damaged_files(path)
    before, removed = _bytes(store_files(path) + damaged), 0
    try:
        removed = pruning.remove_until(path, moment) if path.exists() else 0
    except pruning.DamagedStore:
        if moment != math.inf:
            raise
        damaged += store_files(path)
    for file in damaged:
        file.unlink()
    freed = max(before - _bytes(store_files(path)), 0)
    files = f" and {count(len(damaged), 'damaged file')}" if damaged else ""
    click.echo(f"Removed {count(removed, 'entry', 'entries')}{files}, which freed {_size(freed)}.")


def _show(path: Path) -> None:
    if path.exists():
        now = time.time()
        tables = pruning.entries(path, now - LIFETIME)
        click.echo(f"{os.path.relpath(path)}: {_size(_bytes(store_files(path)))}")
        click.echo(f"{'':<12}{'Entries':>10}{'Expired':>10}{'Oldest':>10}{'Newest':>10}")
        for name, found in tables.items():
            ages = "".join(
                f"{'-' if at is None else _age(now - at):>10}" for at in (found.oldest, found.newest)
            )
            click.echo(f"{name:<12}{found.count:>10,}{found.expired:>10,}{ages}")
    else:
        click.echo(f"Nothing is stored in {os.path.relpath(path.parent)}.")
    if damaged := pruning.damaged_files(path):
        click.echo(
            f"{count(len(damaged), 'damaged file')} set aside ({_size(_bytes(damaged))}); --prune removes them."
        )


def _bytes(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"


def _age(seconds: float) -> str:
    unit = next((unit for unit, length in _UNITS.items() if seconds >= length), "m")
    return f"{max(seconds, 0) // _UNITS[unit]:.0f}{unit}"
