"""The sample store: one SQLite file. It saves calls and decides nothing, so no fault in it stops a run."""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

T = TypeVar("T")

FORMAT = 1
FILE_NAME = "store.sqlite"
LIFETIME = 7 * 24 * 3600  # seconds

# answers: a request's samples. comparisons: one case's screen and pairs. verdicts: the judge's. memos: the rest.
Table = Literal["answers", "comparisons", "verdicts", "memos"]
TABLES: tuple[Table, ...] = ("answers", "comparisons", "verdicts", "memos")


class Store:
    def __init__(
        self, path: Path | None, warn: Callable[[str], None], is_usable: Callable[[str], bool] = bool
    ) -> None:
        """Nothing is kept if `path` is None. `read` leaves out each value whose JSON is not `is_usable`."""
        self.path, self._warn, self._is_usable = path, warn, is_usable
        self._pending: list[tuple[str, tuple[Any, ...]]] = []
        self._oldest = time.time() - LIFETIME
        self._db = self._open()

    def read(self, table: Table, key: bytes, kind: type[T]) -> list[T]:
        """The unexpired values under a key, oldest first, as of the last flush."""
        query = f"SELECT body FROM {table} WHERE key = ? AND created > ? ORDER BY created, rowid"
        try:
            return [
                msgspec.json.decode(body, type=kind)
                for (body,) in self._db.execute(query, (key, self._oldest))
                if self._is_usable(body if isinstance(body, str) else str(body, "utf-8"))
            ]
        except (sqlite3.Error, ValueError, TypeError) as error:
            self._db.close()
            self._db = self._recover(error)
            return []

    def add(self, table: Table, key: bytes, value: object, created: float | None = None) -> None:
        row = (key, created or time.time(), msgspec.json.encode(value))
        self._pending.append((f"INSERT INTO {table} VALUES (?, ?, ?)", row))

    def clear(self, table: Table, key: bytes) -> None:
        self._pending.append((f"DELETE FROM {table} WHERE key = ?", (key,)))

    def put(self, table: Table, key: bytes, value: object, created: float | None = None) -> None:
        self.clear(table, key)
        self.add(table, key, value, created)

    def put_compressed(self, key: bytes, value: object) -> None:
        """Keeps a large memo."""
        packer = zlib.compressobj(1)
        self.put("memos", key, b"".join([*map(packer.compress, _json_pieces(value)), packer.flush()]))

    def read_compressed(self, key: bytes, kind: type[T]) -> T | None:
        """It is not held to `is_usable`, so the caller redacts what it shows."""
        query = "SELECT body FROM memos WHERE key = ? AND created > ?"
        try:
            for (body,) in self._db.execute(query, (key, self._oldest)).fetchall():
                return msgspec.json.decode(zlib.decompress(msgspec.json.decode(body, type=bytes)), type=kind)
        except (sqlite3.Error, ValueError, TypeError, zlib.error):
            pass
        return None

    def flush(self) -> None:
        """Commits the pending writes together."""
        if not self._pending:
            return
        pending, self._pending = self._pending, []
        try:
            with self._db:
                for statement, values in pending:
                    self._db.execute(statement, values)
        except sqlite3.OperationalError as error:  # full or locked: what it holds can still be read
            self._warn(f"Some samples could not be stored ({error}), so a rerun will draw them again.")
        except sqlite3.Error as error:
            self._db.close()
            self._db = self._recover(error)

    def close(self) -> None:
        if self._pending or self._db.total_changes:
            self._pending += [
                (f"DELETE FROM {table} WHERE created <= ?", (self._oldest,)) for table in TABLES
            ]
        self.flush()
        self._db.close()

    def _open(self) -> sqlite3.Connection:
        db = None
        try:
            db = sqlite3.connect(self.path or ":memory:", timeout=30, isolation_level="IMMEDIATE")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise sqlite3.OperationalError(f"it has format {version}, from a newer evalsieve")
            if version < FORMAT:
                _create(db)
            db.execute("PRAGMA synchronous = NORMAL")  # with WAL, only a power cut can lose a commit
            return db
        except sqlite3.Error as error:
            if db is not None:
                db.close()
            return self._recover(error)

    def _recover(self, error: Exception) -> sqlite3.Connection:
        """Starts a new store in place of a damaged one, or works in memory if the file must stay as it is."""
        if (path := self.path) is None:
            raise error
        try:
            if not is_damage(error):
                raise OSError(error)
            aside = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
            for file in store_files(path):
                file.rename(f"{aside}{file.name.removeprefix(path.name)}")
            self._warn(f"The sample store was damaged ({error}). It was set aside as {aside.name}.")
        except OSError as cause:
            self.path = None
            self._warn(f"The sample store was left untouched and not used: {cause}.")
        return self._open()


def store_files(path: Path) -> list[Path]:
    return [file for suffix in ("", "-wal", "-shm") if (file := Path(f"{path}{suffix}")).exists()]


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, and not a lock, the disk or a newer format."""
    is_operational = isinstance(error, sqlite3.OperationalError)
    return not is_operational or getattr(error, "sqlite_errorname", None) == "SQLITE_ERROR"


def _create(db: sqlite3.Connection) -> None:
    tables = "".join(
        f"CREATE TABLE IF NOT EXISTS {table} (key BLOB NOT NULL, created REAL NOT NULL, body BLOB NOT NULL);"
        f"CREATE INDEX IF NOT EXISTS {table}_by_key ON {table} (key);"
        for table in TABLES
    )
    for attempts_left in reversed(range(50)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # this pragma does not wait for another new run's lock
            if error.sqlite_errorname != "SQLITE_BUSY" or not attempts_left:
                raise
            time.sleep(0.02)
    db.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {FORMAT}; COMMIT;")


class Memos:
    """Small facts that later runs should share, such as which provider serves a model."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, str | None] = {}

    def get(self, name: str, /) -> str | None:
        if name not in self._known:
            self._known[name] = next(iter(self._store.read("memos", name.encode(), str)), None)
        return self._known[name]

    def __setitem__(self, name: str, value: str, /) -> None:
        self._known[name] = value
        self._store.put("memos", name.encode(), value)


def _json_pieces(value: object) -> Iterator[bytes]:
    """Yields the value's JSON. A dict goes entry by entry, so that the whole text is never in memory."""
    if not (value and isinstance(value, dict)):
        yield msgspec.json.encode(value)
        return
    for number, (key, entry) in enumerate(value.items()):
        yield b"%b%b:%b" % (b"," if number else b"{", msgspec.json.encode(key), msgspec.json.encode(entry))
    yield b"}"
