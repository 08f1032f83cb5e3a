"""Finding the detections that stored decisions and enrolled faces refer to."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import groupby

from sparseface.gallery.library.decisions import apply_decisions
from sparseface.gallery.storage.library_hooks import delete_detections
from sparseface.gallery.storage.library_schema import LIBRARY_DECISIONS
from sparseface.gallery.storage.scan_schema import SCAN_DESCRIPTORS, SCAN_FACES
from sparseface.utils.boxes import MIN_MATCH_IOU, Box, match_boxes

# A box, which is None for an aligned crop, and its time in a video.
type BoxLocation = tuple[Box | None, float | None]


def parse_location(box: str | None, time: float | None) -> BoxLocation:
    """Convert the `box` and `time` columns of a row."""
    values = json.loads(box or "null")
    return values and tuple(values), time


def match_locations(
    connection: sqlite3.Connection,
    file_id: int,
    locations: Sequence[BoxLocation],
    min_iou: float = MIN_MATCH_IOU,
) -> dict[BoxLocation, int]:
    """Map those of the `locations` that overlap a detection of the file to its id."""
    rows = connection.execute(
        f"SELECT id, start_time, end_time, details FROM {SCAN_FACES.verified} "
        f"CROSS JOIN {SCAN_DESCRIPTORS.verified} ON face = id WHERE file = ?",
        [file_id],
    ).fetchall()
    matches: dict[BoxLocation, int] = {}
    ordered = sorted(dict.fromkeys(locations), key=lambda location: location[1] or 0)
    for time, group in groupby(ordered, lambda location: location[1]):
        visible = [
            row for row in rows if time is None or row[1] is None or row[1] <= time <= row[2]
        ]
        boxes = [_get_box_at(details, time) for *_, details in visible]
        queries = list(group)
        # The whole image is the face of an aligned crop.
        pairs = match_boxes(
            [box or (0, 0, 1, 1) for box, _ in queries],
            [box or (0, 0, 1, 1) for box in boxes],
            min_iou,
        )
        matches |= {queries[query]: visible[row][0] for query, row in pairs.items()}
    return matches


def attach_decisions(connection: sqlite3.Connection, file_id: int, digest: bytes) -> None:
    """Add a file's new detections to the library, under the decisions made about them before."""
    connection.execute(
        "INSERT INTO library_faces (id, file, is_usable) SELECT id, file, view_count > 0 "
        "FROM scan_faces CROSS JOIN scan_descriptors ON face = id "
        "WHERE file = ? AND id NOT IN (SELECT id FROM library_faces)",
        [file_id],
    )
    # The same face in another content: a copy, or this file before its metadata was edited.
    connection.execute(
        "INSERT INTO library_decisions SELECT NULL, kind, :digest, box, time, pixel_digest, NULL, "
        f"person, source, value FROM {LIBRARY_DECISIONS.verified} "
        "WHERE (pixel_digest, box) IN "
        "(SELECT pixel_digest, box FROM scan_faces WHERE file = :file) "
        "AND file_digest = (SELECT file_digest FROM library_decisions AS newest "
        "WHERE newest.pixel_digest = library_decisions.pixel_digest ORDER BY id DESC) "
        "AND NOT EXISTS (SELECT 1 FROM library_decisions WHERE file_digest = :digest)",
        {"digest": digest, "file": file_id},
    )
    rows = connection.execute(
        f"SELECT id, kind, box, time FROM {LIBRARY_DECISIONS.verified} "
        "WHERE file_digest IS ? AND detection IS NULL",
        [digest],
    ).fetchall()
    if not rows:
        return
    locations = [parse_location(box, time) for _, _, box, time in rows]
    matches = match_locations(connection, file_id, locations)
    attached = [
        (matches[location], decision_id, kind)
        for (decision_id, kind, *_), location in zip(rows, locations, strict=True)
        if location in matches
    ]
    query = "UPDATE library_decisions SET detection = ? WHERE id = ?"
    connection.executemany(query, [row[:2] for row in attached])
    apply_decisions(connection, {detection for detection, *_ in attached})
    delete_detections(connection, [row[0] for row in attached if row[2] == "remove"])


def _get_box_at(details: str, time: float | None) -> Box | None:
    """Return the box of the view that is nearest in time."""
    _, boxes, times, *_ = json.loads(details)
    _, box = min(zip(times, boxes, strict=True), key=lambda view: abs((view[0] or 0) - (time or 0)))
    return box and tuple(box)
