"""A private SQLite file with atomic creation, migration and one connection per transaction.

Threads and forked processes therefore share no connection, and a replaced file is detected. The
rollback journal is used because a write-ahead log would retain deleted faces in a second file.
"""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote
lazy import tempfile

from sparseface.errors import NotFoundError, StoreError
from sparseface.gallery.storage.connection import (
    execute_when_unlocked,
    is_damage_error,
    open_connection,
)

BUSY_TIMEOUT_SECONDS = 120.0
# For a write that only saves later work, and must not delay a reader for long.
OPTIONAL_WRITE_TIMEOUT_SECONDS = 2.0
PAGES_PER_BACKUP_STEP = 4096
APPLICATION_ID_OFFSET = 68


class DamagedDataError(StoreError):
    """The file's contents are damaged. `table` names the table, if a checksum revealed it."""

    table: str | None = None


@dataclass(frozen=True)
class FileFormat:
    """A file type, identified by SQLite's `application_id` and `user_version`.

    `migrations[n]` converts version `n` to `n + 1`, in a transaction without foreign key actions.
    """

    name: str
    application_id: int
    version: int
    schema: str
    migrations: Mapping[int, Callable[[sqlite3.Connection], None]] = field(default_factory=dict)


class _MemoryCopy:
    """An in-memory database at `uri`, which exists as long as this object."""

    def __init__(self, file_stamp: tuple[int, ...]) -> None:
        self.file_stamp = file_stamp
        self.uri = f"file:sparseface-{os.urandom(16).hex()}?mode=memory&cache=shared"
        weakref.finalize(self, sqlite3.connect(self.uri, uri=True, check_same_thread=False).close)


class Database:
    """The SQLite file at `path`, of `file_format`. An older version is migrated on first use."""

    def __init__(self, path: Path, file_format: FileFormat) -> None:
        self.path = path
        self.file_format = file_format
        self._migration_lock = threading.Lock()
        self._migrated_copy: _MemoryCopy | None = None

    def create(self) -> None:
        """Create the file atomically with mode 0600, unless it exists."""
        try:
            if os.path.lexists(self.path):
                return
            with open_connection(":memory:") as connection:
                connection.executescript(
                    f"PRAGMA application_id = {self.file_format.application_id};"
                    f"PRAGMA user_version = {self.file_format.version};{self.file_format.schema}"
                )
                _create_file_atomically(self.path, connection.serialize())
        except OSError as error:
            raise StoreError(f"{self.path}: cannot be created: {error.strerror}") from error

    def recreate(self) -> None:
        """Replace a damaged file that holds only derived data with an empty one."""
        path = self.path.resolve()
        try:
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"{self.path}: cannot be replaced: {error.strerror}") from error
        Database(path, self.file_format).create()

    @contextmanager
    def begin_read(self) -> Iterator[sqlite3.Connection]:
        """Open a read transaction. An older file that cannot be written is migrated in memory."""
        with self._connect() as connection:
            if self._begin(connection, "BEGIN", BUSY_TIMEOUT_SECONDS):
                self._migrated_copy = None
                yield connection
                return
        copy = self._migrate_for_reading()
        with self._connect(copy.uri) if copy else self.begin_read() as connection:
            yield connection

    @contextmanager
    def begin_write(self, timeout: float = BUSY_TIMEOUT_SECONDS) -> Iterator[sqlite3.Connection]:
        """Open a write transaction, waiting up to `timeout` seconds for the lock."""
        with self._connect() as connection:
            while not self._begin(connection, "BEGIN IMMEDIATE", timeout):
                connection.execute("ROLLBACK")
                self._migrate(connection, timeout)
            yield connection
            execute_when_unlocked(connection, "COMMIT", timeout)

    def vacuum(self) -> None:
        """Rewrite the file from its live rows.

        `secure_delete` zeroes a deleted row, but not the stale copies that page splits left. A
        plain VACUUM would build its copy in the system's temporary directory, or in memory.
        """
        path = self.path.resolve()
        copy_path = path.with_name(f".{path.name}.sparseface-vacuum")
        with self._connect() as connection:
            self._begin(connection, "BEGIN EXCLUSIVE", BUSY_TIMEOUT_SECONDS)
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; COMMIT;")
            try:
                copy_path.unlink(missing_ok=True)
                copy_path.touch(mode=0o600, exist_ok=False)
                connection.execute("VACUUM INTO ?", [_format_uri(copy_path)])
                with closing(sqlite3.connect(copy_path)) as copy:
                    _copy_database(copy, connection)
            except OSError as error:
                raise StoreError(f"{copy_path}: {error.strerror}") from error
            finally:
                with suppress(OSError):
                    copy_path.unlink()

    @contextmanager
    def _connect(self, uri: str | None = None) -> Iterator[sqlite3.Connection]:
        name = self.file_format.name
        if not self.path.exists():
            cause = f" (a broken link to {self.path.readlink()})" if self.path.is_symlink() else ""
            raise NotFoundError(f"{self.path}: there is no such {name}{cause}")
        if not self.path.is_file():
            raise self._make_format_error()
        try:
            with open_connection(uri or _format_uri(self.path)) as connection:
                yield connection
        except sqlite3.ProgrammingError:
            raise
        # SQLite's message about a damaged schema quotes it, and may not be valid UTF-8.
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if not is_damage_error(error):
                raise StoreError(f"{self.path}: {error}; committed data is unchanged") from error
            damage = DamagedDataError(f"{self.path}: the {name} is damaged: {error}")
            damage.table = getattr(error, "table", None)
            raise damage from error

    def _begin(self, connection: sqlite3.Connection, statement: str, timeout: float) -> bool:
        """Begin a transaction, and return whether the file is of the current version."""
        try:
            execute_when_unlocked(connection, statement, timeout)
            cursor = execute_when_unlocked(connection, "PRAGMA application_id", timeout)
        except sqlite3.DatabaseError as error:
            if is_damage_error(error) and not self._has_application_id():
                raise self._make_format_error() from error
            raise
        if cursor.fetchone()[0] != self.file_format.application_id:
            raise self._make_format_error()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > self.file_format.version:
            raise StoreError(
                f"{self.path}: a {self.file_format.name} of format {version}, but this release "
                f"reads up to format {self.file_format.version}; upgrade sparseface"
            )
        if version < self.file_format.version and version not in self.file_format.migrations:
            raise sqlite3.DatabaseError(f"format {version} is not supported")
        return bool(version == self.file_format.version)

    def _migrate(self, connection: sqlite3.Connection, timeout: float) -> None:
        """Apply every pending migration in one transaction, so that a kill loses nothing."""
        connection.execute("PRAGMA foreign_keys = OFF")
        self._begin(connection, "BEGIN IMMEDIATE", timeout)
        (stored_version,) = connection.execute("PRAGMA user_version").fetchone()
        for version in range(stored_version, self.file_format.version):
            self.file_format.migrations[version](connection)
            connection.execute(f"PRAGMA user_version = {version + 1}")
        execute_when_unlocked(connection, "COMMIT", timeout)
        connection.execute("PRAGMA foreign_keys = ON")

    def _migrate_for_reading(self) -> _MemoryCopy | None:
        """Migrate the file. If it is read-only, locked or on a full disk, migrate a copy."""
        with self._migration_lock:
            if (copy := self._migrated_copy) and copy.file_stamp == self.get_file_stamp():
                return copy
            with suppress(StoreError), self.begin_write(OPTIONAL_WRITE_TIMEOUT_SECONDS):
                return None
            with self._connect() as source:
                self._begin(source, "BEGIN", BUSY_TIMEOUT_SECONDS)
                copy = _MemoryCopy(self.get_file_stamp())
                with open_connection(copy.uri) as target:
                    _copy_database(source, target)
                    self._migrate(target, 0)
            self._migrated_copy = copy
            return copy

    def get_file_stamp(self) -> tuple[int, ...]:
        """Return a value that changes with each commit, and costs less than a transaction."""
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _has_application_id(self) -> bool:
        # Closing a file releases the POSIX locks of every connection in this process, so the
        # header is read only once SQLite has rejected the file.
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(APPLICATION_ID_OFFSET)
            return int.from_bytes(file.read(4)) == self.file_format.application_id
        return False

    def _make_format_error(self) -> StoreError:
        return StoreError(f"{self.path}: not a sparseface {self.file_format.name}")


def _format_uri(path: Path) -> str:
    return f"file:{quote(os.fsencode(path), safe='')}?mode=rw"


def _copy_database(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    # The callback lets Python handle Ctrl-C between steps.
    source.backup(target, pages=PAGES_PER_BACKUP_STEP, progress=lambda *_: None)


def _create_file_atomically(path: Path, contents: bytes) -> None:
    file_descriptor, temporary_name = tempfile.mkstemp(prefix=".sparseface-", dir=path.parent)
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(file_descriptor, "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file_descriptor)
        # Unlike a rename, a hard link cannot replace a file that a concurrent writer created.
        with suppress(OSError):
            path.hardlink_to(temporary_path)
        if not path.exists(follow_symlinks=False):  # FAT file systems have no hard links.
            temporary_path.rename(path)
    finally:
        temporary_path.unlink(missing_ok=True)
