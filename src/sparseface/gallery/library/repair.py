"""Discarding the library's damaged derived data, so that it is computed again."""

import sqlite3

from sparseface.gallery.library.decisions import apply_decisions
from sparseface.gallery.storage.library_schema import (
    DERIVED_TABLES,
    INSERT_INITIAL_STATE,
    LIBRARY_DECISIONS,
    LIBRARY_FACES,
)
from sparseface.gallery.storage.scan_schema import SCAN_PATHS, SCAN_TABLES
from sparseface.gallery.storage.tables import ChecksumError

REPAIRABLE_TABLES = {table.name: table for table in [*SCAN_TABLES, *DERIVED_TABLES]}


def verify_library(connection: sqlite3.Connection) -> None:
    """Raise if a decision or a face is lost, which no query of single rows can detect."""
    LIBRARY_DECISIONS.verify_rows(connection)
    LIBRARY_DECISIONS.verify_indexes(connection)
    LIBRARY_FACES.verify_references(connection)
    SCAN_PATHS.verify_indexes(connection)
    query = "SELECT count(*) = (SELECT count(*) FROM scan_faces) FROM library_faces NOT INDEXED"
    if not connection.execute(query).fetchone()[0]:
        raise ChecksumError(LIBRARY_FACES.name)


def discard_damaged_rows(connection: sqlite3.Connection) -> bool:
    """Delete what is damaged or incomplete. Returns whether files must be scanned again."""
    connection.execute("REINDEX scan_paths")
    row_counts = {
        name: table.delete_damaged_rows(connection)
        for name, table in sorted(
            REPAIRABLE_TABLES.items(), key=lambda item: "state" not in item[0]
        )
    }
    if row_counts["library_state"]:
        connection.execute(INSERT_INITIAL_STATE)
    incomplete_count = connection.execute(
        "DELETE FROM scan_files WHERE face_count != (SELECT count(*) FROM scan_faces "
        "JOIN library_faces USING (id) JOIN scan_crops ON scan_crops.face = id "
        "JOIN scan_descriptors ON scan_descriptors.face = id WHERE scan_faces.file = scan_files.id)"
    ).rowcount
    connection.execute("DELETE FROM library_templates")
    rows = connection.execute("SELECT id FROM library_faces WHERE label_source != 'automatic'")
    apply_decisions(connection, [detection for (detection,) in rows])
    connection.execute("UPDATE library_state SET is_stale = 1")
    return bool(incomplete_count or row_counts["scan_files"] or row_counts["scan_paths"])
