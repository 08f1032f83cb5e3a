"""Detections that come from a box of the user or of an XMP region."""

import os
from pathlib import Path

from sparseface.errors import InputError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.observations import FaceObservation
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.library.decisions import apply_decisions
from sparseface.gallery.library.locations import parse_location
from sparseface.gallery.library.scan_cache import ScanCache
from sparseface.gallery.library.scanner import EncodedCrop, create_scan_item
from sparseface.gallery.storage.library_schema import LIBRARY_DECISIONS
from sparseface.gallery.storage.repository import GalleryRepository


def add_detection(repository: GalleryRepository, file_id: int, face: FaceObservation) -> int:
    """Add a face to an indexed file, and return the detection's id."""
    connection = repository.connection
    detection = ScanCache(connection, "").add_face(
        file_id, face, EncodedCrop.from_observation(face)
    )
    connection.execute(
        "INSERT INTO library_faces (id, file, is_usable) SELECT ?, id, ? AND version != '' "
        "FROM scan_files WHERE id = ?",
        [detection, not face.quality_failure, file_id],
    )
    return detection


def extract_labeled_regions(context: GalleryContext, reader: FaceReader) -> None:
    """Make a detection for each label in an indexed file where the detector finds no face."""
    with context.store.begin_read() as repository:
        rows = repository.connection.execute(
            "SELECT scan_files.id, digest, path, stamp, box, time "
            f"FROM {LIBRARY_DECISIONS.verified} CROSS JOIN scan_files ON digest = file_digest "
            "CROSS JOIN scan_paths ON file = scan_files.id "
            "WHERE detection IS NULL AND kind IS 'label' GROUP BY digest, box, time"
        ).fetchall()
    for file_id, digest, stored_path, stamp, box_text, time in rows:
        path, (box, _) = Path(os.fsdecode(stored_path)), parse_location(box_text, time)
        if box is None or create_scan_item(path).stamp != stamp:
            continue
        try:
            face = reader.read_region(path, box, time)
        except InputError:  # The region lies outside the image.
            face = None
        condition = "file_digest = ? AND box = ? AND time IS ? AND detection IS NULL"
        with context.store.begin_write() as repository:
            connection, key = repository.connection, [digest, box_text, time]
            query = f"SELECT person FROM library_decisions WHERE {condition} AND kind = 'label'"
            people = [person_id for (person_id,) in connection.execute(query, key)]
            if face is None:
                connection.execute(f"DELETE FROM library_decisions WHERE {condition}", key)
                repository.delete_unused_people(people)
            elif people:
                detection = add_detection(repository, file_id, face)
                query = f"UPDATE library_decisions SET detection = ? WHERE {condition}"
                connection.execute(query, [detection, *key])
                apply_decisions(connection, [detection])
