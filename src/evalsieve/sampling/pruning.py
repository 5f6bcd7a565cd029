"""Inspects and prunes the store, for `evalsieve cache`. Unlike a run, it never sets a damaged file aside."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from evalsieve.errors import EvalsieveError
from evalsieve.sampling.store import FORMAT, TABLES, Table, is_damage


class NewerStore(EvalsieveError):
    """A newer evalsieve wrote the store, so this one must not touch it."""


class DamagedStore(EvalsieveError):
    """SQLite cannot read the store."""


class Entries(Struct):
    count: int
    expired: int
    oldest: float | None  # when it was stored
    newest: float | None


def entries(path: Path, expiry: float) -> dict[Table, Entries]:
    query = "SELECT count(*), coalesce(sum(created <= ?), 0), min(created), max(created) FROM {}"
    with _opened(path) as db:
        return {table: Entries(*db.execute(query.format(table), (expiry,)).fetchone()) for table in TABLES}


def remove_until(path: Path, moment: float) -> int:
    """Removes what was stored up to then, and returns how many entries that was."""
    with _opened(path) as db:
        with db:
            removed = sum(
                db.execute(f"DELETE FROM {t} WHERE created <= ?", (moment,)).rowcount for t in TABLES
            )
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return removed


def damaged_files(path: Path) -> list[Path]:
    """The damaged stores that runs have set aside."""
    return sorted(path.parent.glob(f"{path.name}.damaged-*"))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level="IMMEDIATE")) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise NewerStore(
                    f"{path} has format {version}, from a newer evalsieve, and was left untouched. Upgrade to use it."
                )
            yield db
    except sqlite3.Error as error:
        if not is_damage(error):
            raise EvalsieveError(f"{path} cannot be used now: {error}.") from None
        raise DamagedStore(f"{path} is damaged ({error}). Remove it with `evalsieve cache --all`.") from None
