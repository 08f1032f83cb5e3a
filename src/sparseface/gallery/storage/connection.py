"""SQLite connections that verify checksums, keep data private and respond to Ctrl-C."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sparseface.gallery.storage.tables import ChecksumError

# Python handles no signal while SQLite waits or runs, so both are done in short steps.
BUSY_POLL_SECONDS = 0.1
INSTRUCTIONS_PER_SIGNAL_CHECK = 20_000

ENVIRONMENT_ERROR_CODES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_INTERRUPT,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}


@contextmanager
def open_connection(uri: str) -> Iterator[sqlite3.Connection]:
    """Connect in autocommit mode. Closing the connection rolls back an open transaction."""
    damaged_tables = []

    def report_damage(table: str) -> None:
        damaged_tables.append(table)
        raise ChecksumError(table)

    connection = sqlite3.connect(uri, uri=True, timeout=BUSY_POLL_SECONDS, autocommit=True)
    with closing(connection):
        connection.create_function("crc32", 2, zlib.crc32, deterministic=True)
        connection.create_function("report_damage", 1, report_damage)
        connection.set_progress_handler(lambda: 0, INSTRUCTIONS_PER_SIGNAL_CHECK)
        # With temp_store, sorting and statement journals write no faces to another directory.
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA recursive_triggers = ON; PRAGMA secure_delete = ON;"
            "PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = ON;"
        )
        try:
            yield connection
        except sqlite3.OperationalError as error:
            # The sqlite3 module replaces an exception from a callback with this one.
            if get_error_code(error) == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            if damaged_tables and is_damage_error(error):
                raise ChecksumError(damaged_tables[-1]) from None
            raise


def execute_when_unlocked(
    connection: sqlite3.Connection, statement: str, timeout: float
) -> sqlite3.Cursor:
    """Execute a statement that takes a file lock, waiting up to `timeout` seconds for it."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if get_error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def get_error_code(error: Exception) -> int:
    """Return SQLite's primary result code, or 0 for an error that SQLite did not raise."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage_error(error: Exception) -> bool:
    """Check whether the file's contents caused `error`, rather than a lock or the disk."""
    return get_error_code(error) not in ENVIRONMENT_ERROR_CODES
