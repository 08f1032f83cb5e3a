"""Import of names from XMP face regions, and export to sidecars."""

import json
import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import batched
from pathlib import Path

from sparseface.errors import InputError, SparsefaceError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import SkippedFile, report_progress
from sparseface.gallery.library.decisions import DecisionKind, DecisionWriter
from sparseface.gallery.library.file_access import is_unchanged
from sparseface.gallery.library.locations import match_locations, parse_location
from sparseface.gallery.library.queries import LibraryQueries
from sparseface.gallery.library.results import ExportReport, LabelSource, LibraryFace
from sparseface.gallery.library.scan_cache import ScanCache
from sparseface.gallery.library.scanner import create_scan_item
from sparseface.gallery.storage.library_schema import LIBRARY_DECISIONS
from sparseface.gallery.storage.names import normalize_name
from sparseface.io.directories import is_video
from sparseface.io.xmp import FaceRegion, list_sidecars, read_face_regions, write_face_regions
from sparseface.reasons import Reason
from sparseface.utils.boxes import MIN_MATCH_IOU, Box, compute_iou
from sparseface.utils.typing import ProgressCallback

FILES_PER_TRANSACTION = 256
# Only rounding separates a region from the box that it was written from.
MIN_ROUND_TRIP_IOU = 0.995
UPDATE_SIDECAR_STAMP = "UPDATE scan_paths SET sidecar_stamp = ? WHERE path = ?"


def import_names(
    context: GalleryContext, files: Iterable[tuple[Path, str | None]]
) -> tuple[int, list[SkippedFile]]:
    """Label faces after the regions of the photos whose XMP may have changed.

    Parameters
    ----------
    context : GalleryContext
        The gallery.
    files : iterable of (Path, str or None)
        Indexed files, each with the sidecar stamp of its last import.

    Returns
    -------
    label_count : int
        The new labels.
    warnings : list of SkippedFile
        The files whose XMP could not be read.
    """
    label_count, warnings, exported_boxes = 0, [], None
    stamped = ((path, old, _stamp_sidecars(path)) for path, old in files if not is_video(path))
    changed = ((path, stamp) for path, old_stamp, stamp in stamped if stamp != old_stamp)
    for batch in batched(changed, FILES_PER_TRANSACTION, strict=False):
        with context.store.begin_write() as repository:
            writer = DecisionWriter(repository)
            if exported_boxes is None:
                exported_boxes = _load_exported_boxes(repository.connection)
            for path, stamp in batch:
                try:
                    label_count += _import_file(writer, path, exported_boxes)
                except InputError as error:
                    warnings.append(_describe_error(path, Reason.XMP_UNREADABLE, error))
                    continue
                repository.connection.execute(UPDATE_SIDECAR_STAMP, [stamp, os.fsencode(path)])
            writer.apply_changes()
    return label_count, warnings


def export_names(context: GalleryContext, progress: ProgressCallback | None) -> ExportReport:
    """Implement `Library.export_xmp`."""
    faces_by_path: dict[str, list[LibraryFace]] = defaultdict(list)
    with context.store.begin_write() as repository:
        cached_paths = ScanCache(repository.connection, "").load_paths()
        detections_by_name = defaultdict(set)
        for face in LibraryQueries(repository).search_faces([]):
            if face.name and face.box and face.start is None:
                faces_by_path[face.file].append(face)
                detections_by_name[face.name, face.label_source].add(face.id)
        # Other programs drop the marker of an automatic name, so each exported name is recorded.
        writer = DecisionWriter(repository)
        for (name, source), detections in detections_by_name.items():
            origin = source if source is LabelSource.AUTOMATIC else LabelSource.XMP
            _record_xmp_name(writer, detections, _hash_name(name), origin)
        automatic_hashes = defaultdict(set)
        query = (
            "SELECT file_digest, value FROM library_decisions "
            "WHERE kind = 'xmp' AND source = 'automatic'"
        )
        for digest, name_hash in repository.connection.execute(query):
            automatic_hashes[digest].add(name_hash)
    photos = {
        path: cached
        for stored_path, cached in cached_paths.items()
        if not is_video(path := os.fsdecode(stored_path))
    }
    written, skipped, stamps = [], [], []
    for path in report_progress(photos, len(photos), progress):
        regions = [
            FaceRegion(face.name, face.box, face.label_source is LabelSource.AUTOMATIC)
            for face in faces_by_path[path]
            if face.name and face.box
        ]
        if not regions and not list_sidecars(path):
            continue
        if not is_unchanged(Path(path), photos[path].stamp, photos[path].digest):
            skipped.append(SkippedFile(path, Reason.FILE_CHANGED))
            continue
        is_imported = _stamp_sidecars(Path(path)) == photos[path].sidecar_stamp
        try:
            hashes = automatic_hashes[photos[path].digest] - {_hash_name(r.name) for r in regions}
            stored = read_face_regions(path) if hashes and is_imported else []
            withdrawn = [region.name for region in stored if _hash_name(region.name) in hashes]
            if sidecar := write_face_regions(path, regions, withdrawn):
                written.append(str(sidecar))
                stamps += [(_stamp_sidecars(Path(path)), os.fsencode(path))] * is_imported
        except (SparsefaceError, OSError) as error:
            skipped.append(_describe_error(Path(path), Reason.XMP_UNWRITABLE, error))
    with context.store.begin_write() as repository:
        repository.connection.executemany(UPDATE_SIDECAR_STAMP, stamps)
    return ExportReport(tuple(written), len(photos) - len(written) - len(skipped), tuple(skipped))


def _import_file(writer: DecisionWriter, path: Path, exported_boxes: dict[int, list[Box]]) -> int:
    repository = writer.repository
    connection = repository.connection
    rows = connection.execute(
        "SELECT scan_files.id, digest, box FROM scan_paths CROSS JOIN scan_files "
        "ON scan_files.id = scan_paths.file "
        "LEFT JOIN scan_faces ON scan_faces.file = scan_files.id WHERE path = ?",
        [os.fsencode(path)],
    ).fetchall()
    boxes = [box for row in rows if (box := parse_location(row[2], None)[0])]
    regions = [r for r in read_face_regions(path, boxes) if not r.is_automatic] if rows else []
    if not regions:
        return 0
    file_id, digest, _ = rows[0]
    matches = match_locations(connection, file_id, [(region.box, None) for region in regions])
    label_count = 0
    for region in regions:
        # A region that this gallery wrote may be of another photo, if files were renamed since.
        overlaps = compute_iou([region.box], exported_boxes.get(_hash_name(region.name), []))
        if overlaps.max(initial=0) >= MIN_ROUND_TRIP_IOU:
            continue
        with suppress(InputError):  # Its name is blank or invalid.
            name, detection = normalize_name(region.name), matches.get((region.box, None))
            label_count += _import_region(writer, digest, region, name, detection)
    return label_count


def _import_region(
    writer: DecisionWriter, digest: bytes, region: FaceRegion, name: str, detection: int | None
) -> bool:
    """Label one face, unless the user has decided about it or its name was seen before."""
    repository = writer.repository
    name_hash, existing_name = _hash_name(name), repository.find_name(name)
    existing_id = existing_name and repository.find_person_id(existing_name)
    rows = repository.connection.execute(
        f"SELECT detection, box, kind, person, source, value FROM {LIBRARY_DECISIONS.verified} "
        "WHERE file_digest = ?",
        [digest],
    )
    for other_detection, box, kind, person_id, source, value in rows.fetchall():
        if other_detection:
            is_same_face = other_detection == detection
        else:
            overlap = compute_iou([region.box], [json.loads(box)]).item()
            is_same_face = overlap >= MIN_MATCH_IOU and not (detection and kind == "remove")
        if is_same_face and (
            kind in (DecisionKind.IGNORE, DecisionKind.REMOVE)
            or source == LabelSource.USER
            or (kind == DecisionKind.XMP and value == name_hash)
            or (kind in (DecisionKind.LABEL, DecisionKind.REJECT) and person_id == existing_id)
        ):
            return False
    person_id = existing_id or repository.ensure_person(name)
    if detection:
        writer.label_faces([detection], person_id, LabelSource.XMP)
        _record_xmp_name(writer, [detection], name_hash)
    else:  # `extract_labeled_regions` makes its detection.
        repository.connection.executemany(
            "INSERT INTO library_decisions (file_digest, box, kind, person, source, value) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [
                (digest, json.dumps(region.box), *values)
                for values in [("label", person_id, "xmp", None), ("xmp", None, None, name_hash)]
            ],
        )
    return True


def _record_xmp_name(
    writer: DecisionWriter,
    detections: Collection[int],
    value: int,
    source: LabelSource | None = None,
) -> None:
    """Replace the record of the last name. That of an exported automatic name is permanent.

    `source` is None for an imported name, and `XMP` for an exported label.
    """
    if source is LabelSource.AUTOMATIC:
        writer.delete_decisions(detections, "kind = 'xmp' AND value = ?", value)
    else:
        writer.delete_decisions(detections, "kind = 'xmp' AND source IS NOT 'automatic'")
    writer.add_decisions(DecisionKind.XMP, detections, source=source, value=value)


def _load_exported_boxes(connection: sqlite3.Connection) -> dict[int, list[Box]]:
    """Map the hash of each exported name to the boxes that it was exported with."""
    boxes = defaultdict(list)
    query = "SELECT value, box FROM library_decisions WHERE kind = 'xmp' AND source NOT NULL"
    for name_hash, box in connection.execute(query):
        boxes[name_hash].append(tuple(json.loads(box)))
    return boxes


def _hash_name(name: str) -> int:
    # Too short to reveal a name that has been removed since.
    return zlib.crc32(name.encode(errors="replace")) & 0xFFFF


def _stamp_sidecars(path: Path) -> str:
    return ",".join(create_scan_item(sidecar).stamp for sidecar in list_sidecars(path))


def _describe_error(path: Path, reason: Reason, error: Exception) -> SkippedFile:
    return SkippedFile(str(path), reason, {"error": str(error).removeprefix(f"{path}: ")})
