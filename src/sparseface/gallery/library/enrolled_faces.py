"""Agreement between the gallery's enrolled faces and the library's labels.

An enrolled face of an indexed file labels its detection. A few of each person's labeled faces are
enrolled as copies, so that `identify` and `watch` know the person too.
"""

import os
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from sparseface.gallery.library.decisions import DecisionKind, DecisionWriter
from sparseface.gallery.library.locations import match_locations, parse_location
from sparseface.gallery.library.parameters import LIBRARY
from sparseface.gallery.library.results import LabelSource
from sparseface.gallery.library.scan_cache import read_crop
from sparseface.gallery.storage.library_hooks import IDS, encode_ids
from sparseface.gallery.storage.library_schema import LIBRARY_ENROLLMENTS, LIBRARY_FACES
from sparseface.gallery.storage.records import FaceLocation
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.schema import FACES, PEOPLE
from sparseface.io.jpeg import decode_jpeg

CHANGED_PEOPLE = "(SELECT id FROM people WHERE id NOT IN (SELECT person FROM library_templates))"
LABELED_DETECTIONS = (
    "(SELECT detection FROM library_decisions "
    "WHERE person = ?1 AND kind = 'label' AND +detection NOT NULL)"
)
# A cluster that has lost a face is stale. Another qualifies only if the person has no label left.
SELECT_SUCCESSOR = f"""SELECT library_faces.id FROM library_clusters
    CROSS JOIN library_faces ON cluster = library_clusters.id
    CROSS JOIN scan_faces ON scan_faces.id = library_faces.id
    WHERE library_clusters.person = ?1 AND +library_faces.person = ?1
    AND (is_stale OR NOT EXISTS {LABELED_DETECTIONS})
    AND library_clusters.id NOT IN
        (SELECT cluster FROM library_faces WHERE id IN {LABELED_DETECTIONS} AND +cluster NOT NULL)
    ORDER BY is_stale DESC, face_count DESC, quality DESC, pixel_digest LIMIT 1"""


def synchronize_enrolled_faces(repository: GalleryRepository) -> None:
    """Label the detections of enrolled faces, then make the enrolled faces follow the labels."""
    delete_orphaned_copies(repository)
    _withdraw_transferred_labels(repository)
    _follow_labels(repository)
    _link_enrolled_faces(repository)
    rows = repository.connection.execute(
        f"SELECT id, name FROM {PEOPLE.verified} WHERE id IN {CHANGED_PEOPLE} AND EXISTS "
        "(SELECT 1 FROM library_decisions WHERE person = people.id AND kind = 'label')"
    )
    for person_id, name in rows.fetchall():
        _update_copies(repository, person_id, name)


def delete_orphaned_copies(repository: GalleryRepository) -> None:
    """Delete the enrolled copies of detections that are gone, and keep their clusters' names."""
    _transfer_orphaned_labels(repository)
    rows = repository.connection.execute(
        "DELETE FROM library_enrollments WHERE detection IS NULL RETURNING face, is_copy"
    )
    if face_ids := [face_id for face_id, is_copy in rows if is_copy]:
        repository.delete_faces(face_ids)
        repository.request_vacuum()


def update_enrolled_paths(repository: GalleryRepository, former_paths: Container[bytes]) -> None:
    """Give each enrolled face that was at one of `former_paths` the present path of its file."""
    rows = repository.connection.execute(
        "SELECT min(path), faces.id, file_path FROM faces "
        "CROSS JOIN scan_files ON digest = file_digest "
        "CROSS JOIN scan_paths ON file = scan_files.id "
        "GROUP BY faces.id HAVING NOT max(path = file_path)"
    )
    updates = [(path, face_id) for path, face_id, old_path in rows if old_path in former_paths]
    repository.connection.executemany("UPDATE faces SET file_path = ? WHERE id = ?", updates)


def _transfer_orphaned_labels(repository: GalleryRepository) -> None:
    """Label the best remaining face of each cluster whose last labeled file was deleted.

    Automatic names derive from enrolled faces. Without a successor they would be withdrawn, and
    removing the person would then leave those crops in the gallery.
    """
    connection = repository.connection
    rows = connection.execute(
        "SELECT person FROM library_enrollments CROSS JOIN faces ON faces.id = face "
        "WHERE detection IS NULL AND is_copy AND EXISTS (SELECT 1 FROM library_decisions AS label "
        "WHERE label.file_digest = faces.file_digest AND +label.person = faces.person "
        "AND +kind = 'label' AND +label.detection IS NULL "
        "AND NOT EXISTS (SELECT 1 FROM scan_faces WHERE pixel_digest = label.pixel_digest))"
    )
    for (person_id,) in rows.fetchall():
        if successor := connection.execute(SELECT_SUCCESSOR, [person_id]).fetchone():
            writer = DecisionWriter(repository)
            writer.add_decisions(DecisionKind.LABEL, successor, person_id, LabelSource.AUTOMATIC)
            writer.apply_changes()
            connection.execute("DELETE FROM library_undo")


def _withdraw_transferred_labels(repository: GalleryRepository) -> None:
    """Delete a transferred label once the lost ones are back, or its cluster has a real one.

    The user does not see it as a label, and so would never correct it.
    """
    real_labels = (
        "library_decisions WHERE person = label.person AND kind = 'label' AND source != 'automatic'"
    )
    rows = repository.connection.execute(
        "SELECT detection FROM library_decisions AS label "
        "CROSS JOIN library_faces AS successor ON successor.id = label.detection "
        f"WHERE label.person IN {CHANGED_PEOPLE} AND kind = 'label' AND source = 'automatic' "
        f"AND (NOT EXISTS (SELECT 1 FROM {real_labels} AND +detection IS NULL) "
        f"OR EXISTS (SELECT 1 FROM {real_labels} AND successor.cluster = "
        "(SELECT cluster FROM library_faces WHERE id = detection)))"
    )
    if detections := [detection for (detection,) in rows]:
        writer = DecisionWriter(repository)
        writer.delete_decisions(detections, "kind IS 'label'")
        writer.apply_changes()


def _link_enrolled_faces(repository: GalleryRepository) -> None:
    connection, writer = repository.connection, DecisionWriter(repository)
    rows = connection.execute(
        "SELECT * FROM (SELECT faces.id, person, box, time, "
        "(SELECT id FROM scan_faces WHERE pixel_digest = faces.pixel_digest) AS detection, "
        "(SELECT id FROM scan_files WHERE digest = file_digest) AS file "
        f"FROM {FACES.verified} WHERE faces.id NOT IN (SELECT face FROM library_enrollments)) "
        "WHERE detection OR file"
    )
    detections_by_person = defaultdict(list)
    for face_id, person_id, box, time, same_crop, file_id in rows.fetchall():
        location = parse_location(box, time)
        matches = match_locations(connection, file_id, [location]) if file_id else {}
        if detection := matches.get(location, same_crop):
            query = "INSERT INTO library_enrollments VALUES (?, ?, 0)"
            connection.execute(query, [face_id, detection])
            detections_by_person[person_id].append(detection)
    for person_id, detections in detections_by_person.items():
        writer.label_faces(set(detections), person_id, LabelSource.USER)
    writer.apply_changes()


def _follow_labels(repository: GalleryRepository) -> None:
    """Move or delete each enrolled face whose detection has lost its label.

    A face that the user enrolled is deleted only if it is rejected as its person.
    """
    rows = repository.connection.execute(
        "SELECT face, (SELECT name FROM people WHERE id = label.person), is_copy, "
        "EXISTS (SELECT 1 FROM library_decisions WHERE detection = library_enrollments.detection "
        "AND +kind = 'reject' AND +person = faces.person) "
        f"FROM {LIBRARY_ENROLLMENTS.verified} CROSS JOIN faces ON faces.id = face "
        "LEFT JOIN library_decisions AS label "
        "ON label.detection = library_enrollments.detection AND +label.kind = 'label' "
        f"WHERE faces.person IN {CHANGED_PEOPLE} AND label.person IS NOT faces.person"
    )
    for face_id, name, is_copy, is_rejected in rows.fetchall():
        if is_copy or (is_rejected and name is None):
            repository.delete_faces([face_id])
        elif name:
            repository.move_faces([face_id], name, updates_library=False)


def _update_copies(repository: GalleryRepository, person_id: int, name: str) -> None:
    connection = repository.connection
    # The best faces of each cluster in turn, so that every appearance of the person is covered.
    rows = connection.execute(
        "SELECT id FROM (SELECT scan_faces.id, quality, max(quality) OVER () AS best_quality, "
        "row_number() OVER (PARTITION BY cluster ORDER BY quality DESC, pixel_digest) AS rank "
        f"FROM {LIBRARY_FACES.verified} CROSS JOIN scan_faces ON scan_faces.id = library_faces.id "
        f"WHERE library_faces.id IN {LABELED_DETECTIONS} AND is_usable) "
        "WHERE rank <= ?2 AND quality >= ?3 * best_quality ORDER BY rank, quality DESC LIMIT ?4",
        [
            person_id,
            LIBRARY.max_copies_per_cluster,
            LIBRARY.min_relative_copy_quality,
            LIBRARY.max_copy_count,
        ],
    )
    if not (expected := [detection for (detection,) in rows]):
        return
    enrolled = connection.execute(
        "SELECT detection, face, is_copy FROM faces "
        "CROSS JOIN library_enrollments ON face = faces.id WHERE person = ?",
        [person_id],
    ).fetchall()
    originals = {detection for detection, _, is_copy in enrolled if not is_copy}
    repository.delete_faces(
        face_id
        for detection, face_id, is_copy in enrolled
        if is_copy and (detection not in expected or detection in originals)
    )
    rows = connection.execute(
        "SELECT scan_faces.id, box, time, digest, "
        "(SELECT min(path) FROM scan_paths WHERE file = scan_files.id) "
        "FROM scan_faces CROSS JOIN scan_files ON scan_files.id = file "
        f"WHERE scan_faces.id IN {IDS}",
        [encode_ids(set(expected) - {row[0] for row in enrolled})],
    )
    for detection, box, time, digest, path in rows.fetchall():
        crop = decode_jpeg(read_crop(connection, detection))
        if path and not repository.find_face_by_crop(crop):
            location = FaceLocation(os.fsdecode(path), digest, *parse_location(box, time))
            # The next snapshot extracts its descriptor, outside the write lock.
            face = repository.add_face(name, Path(os.fsdecode(path)).name, crop, location)
            query = "INSERT INTO library_enrollments VALUES (?, ?, 1)"
            connection.execute(query, [face.id, detection])
