"""The photo library's part of each change to the gallery, within the same transaction."""

import json
import sqlite3
from collections.abc import Iterable

from sparseface.gallery.storage.library_schema import LIBRARY_DECISIONS

IDS = "(SELECT value FROM json_each(?))"
_ENROLLED_DETECTIONS = f"SELECT detection FROM library_enrollments WHERE face IN {IDS}"


def encode_ids(ids: Iterable[int]) -> str:
    """Encode the parameter of `IDS`, which has no limit on the number of values."""
    return json.dumps([*map(int, ids)])


def is_library_empty(connection: sqlite3.Connection) -> bool:
    """Check whether the library has no file and no decision."""
    query = "SELECT 1 FROM scan_files UNION ALL SELECT 1 FROM library_decisions"
    return connection.execute(query).fetchone() is None


def is_person_referenced(connection: sqlite3.Connection, person_id: int) -> bool:
    """Check whether any face is labeled as this person, or rejected as them."""
    query = "SELECT 1 FROM library_decisions WHERE person = ?"
    return connection.execute(query, [person_id]).fetchone() is not None


def has_decisions(connection: sqlite3.Connection) -> bool:
    """Check whether the user has decided about any face."""
    return connection.execute("SELECT 1 FROM library_decisions").fetchone() is not None


def is_name_excluded(connection: sqlite3.Connection, pixel_digest: bytes, name: str) -> bool:
    """Check whether the face with this crop was rejected as `name`, or labeled as someone else."""
    row = connection.execute(
        "SELECT kind = 'reject' OR NOT is_same_person FROM (SELECT id, kind, "
        "person IS (SELECT id FROM people WHERE name = ?) AS is_same_person "
        f"FROM {LIBRARY_DECISIONS.verified} WHERE pixel_digest = ?) "
        "WHERE kind = 'label' OR kind = 'reject' AND is_same_person ORDER BY id DESC",
        [name, pixel_digest],
    ).fetchone()
    return bool(row and row[0])


def remove_person(connection: sqlite3.Connection, person_id: int) -> None:
    """Delete a person's indexed faces, and exclude them from later scans."""
    rows = connection.execute(
        "SELECT id FROM library_faces WHERE person = :person UNION SELECT id FROM library_faces "
        "WHERE cluster IN (SELECT id FROM library_clusters WHERE person = :person) "
        "AND person IS NULL UNION SELECT detection FROM library_enrollments "
        "JOIN faces ON faces.id = face WHERE person = :person AND detection NOT NULL",
        {"person": person_id},
    )
    _remove_detections(connection, [detection for (detection,) in rows])
    # The remaining labels are of files that are not indexed now, and may return.
    connection.execute(
        "UPDATE library_decisions SET kind = 'remove', person = NULL, source = NULL "
        "WHERE person = ? AND kind = 'label'",
        [person_id],
    )


def merge_people(connection: sqlite3.Connection, source_id: int, target_id: int) -> None:
    """Transfer a person's faces and decisions to another person."""
    for table in "library_decisions", "library_faces", "library_clusters":
        query = f"UPDATE {table} SET person = ? WHERE person = ?"
        connection.execute(query, [target_id, source_id])
    _delete_contradicted_rejections(connection, target_id)


def remove_faces(connection: sqlite3.Connection, face_ids: Iterable[int]) -> None:
    """Delete the detections of these enrolled faces, and exclude them from later scans."""
    rows = connection.execute(_ENROLLED_DETECTIONS, [encode_ids(face_ids)])
    _remove_detections(connection, [detection for (detection,) in rows if detection])


def move_faces(connection: sqlite3.Connection, face_ids: Iterable[int], person_id: int) -> None:
    """Label the detections of these enrolled faces as the person they are moved to."""
    values = [person_id, encode_ids(face_ids)]
    connection.execute(
        "UPDATE library_decisions SET person = ?, source = 'user' "
        f"WHERE kind = 'label' AND detection IN ({_ENROLLED_DETECTIONS})",
        values,
    )
    connection.execute(
        "UPDATE library_faces SET person = ?, label_source = 'user' "
        f"WHERE id IN ({_ENROLLED_DETECTIONS})",
        values,
    )
    _delete_contradicted_rejections(connection, person_id)


def invalidate_descriptors(connection: sqlite3.Connection) -> None:
    """Discard what was derived from the descriptors. Names stay until the files are rescanned."""
    for statement in (
        "UPDATE library_faces SET is_usable = 0, cluster = NULL",
        "UPDATE scan_files SET version = ''",
        "DELETE FROM library_clusters",
        "DELETE FROM library_templates",
        "UPDATE library_state SET is_stale = EXISTS (SELECT 1 FROM scan_files)",
    ):
        connection.execute(statement)


def delete_detections(connection: sqlite3.Connection, detections: Iterable[int]) -> None:
    """Delete single detections with their crops and descriptors."""
    query = f"DELETE FROM scan_faces WHERE id IN {IDS} RETURNING file"
    files = connection.execute(query, [encode_ids(detections)]).fetchall()
    connection.executemany("UPDATE scan_files SET face_count = face_count - 1 WHERE id = ?", files)


def _remove_detections(connection: sqlite3.Connection, detections: list[int]) -> None:
    ids = [encode_ids(detections)]
    connection.execute(f"DELETE FROM library_decisions WHERE detection IN {IDS}", ids)
    connection.execute(
        "INSERT INTO library_decisions (kind, file_digest, box, time, pixel_digest) "
        "SELECT 'remove', digest, box, time, pixel_digest FROM scan_faces "
        f"JOIN scan_files ON scan_files.id = file WHERE scan_faces.id IN {IDS}",
        ids,
    )
    # A cluster's template is a mean of the removed embeddings.
    connection.execute(
        "DELETE FROM library_clusters "
        f"WHERE id IN (SELECT cluster FROM library_faces WHERE id IN {IDS})",
        ids,
    )
    delete_detections(connection, detections)
    connection.execute("DELETE FROM library_undo")


def _delete_contradicted_rejections(connection: sqlite3.Connection, person_id: int) -> None:
    connection.execute(
        "DELETE FROM library_decisions WHERE person = :person AND kind = 'reject' AND detection IN "
        "(SELECT detection FROM library_decisions WHERE person = :person AND kind = 'label')",
        {"person": person_id},
    )
    connection.execute("DELETE FROM library_templates WHERE person = ?", [person_id])
    connection.execute("UPDATE library_state SET is_stale = EXISTS (SELECT 1 FROM scan_files)")
    connection.execute("DELETE FROM library_undo")
