"""The stored observations of scanned files, in a gallery or in the cache file of `find`.

Files are known by content. The tables hold no names.
"""

import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.library.scanner import EncodedCrop, ScanItem, create_scan_item
from sparseface.gallery.storage.scan_schema import (
    SCAN_CROPS,
    SCAN_DESCRIPTORS,
    SCAN_FACES,
    SCAN_FILES,
    SCAN_PATHS,
)
from sparseface.gallery.storage.tables import ChecksumError
from sparseface.io.directories import is_video
from sparseface.reasons import Reason
from sparseface.utils.typing import Array

# Increment when the reader's own processing or the stored form of an observation changes.
SCAN_VERSION = 2


def get_scan_version(reader: FaceReader) -> str:
    """Return the version of everything that determines the reader's observations."""
    configuration = reader.configuration
    detector_version = "aligned" if configuration.aligned else reader.networks.detector_version
    return f"{SCAN_VERSION} {detector_version} {configuration.create_backend().descriptor_version}"


@dataclass(frozen=True)
class CachedPath:
    """What is stored about a path. `is_current` is false if another version scanned its content."""

    stamp: str
    device: str
    sidecar_stamp: str | None
    digest: bytes
    is_current: bool


def create_cached_item(path: Path, cached_paths: dict[bytes, CachedPath]) -> ScanItem:
    """Stamp a file, and mark it as cached if it is unchanged."""
    item = create_scan_item(path)
    cached = cached_paths.get(os.fsencode(item.path))
    if cached and cached.is_current and cached.stamp == item.stamp:
        return replace(item, is_cached=True, digest=cached.digest)
    return item


@dataclass(frozen=True)
class ScanCache:
    """The scan tables, as seen by the transaction on `connection`, under a scan `version`."""

    connection: sqlite3.Connection
    version: str

    def load_paths(self) -> dict[bytes, CachedPath]:
        """Map every stored path to its state."""
        rows = self.connection.execute(
            "SELECT path, stamp, device, sidecar_stamp, digest, version = ? "
            f"FROM {SCAN_PATHS.verified} CROSS JOIN {SCAN_FILES.verified} ON id = file",
            [self.version],
        )
        return {path: CachedPath(*values) for path, *values in rows}

    def load_digests(self) -> set[bytes]:
        """Return the contents that need no scan."""
        query = "SELECT CAST(digest AS BLOB) FROM scan_files WHERE version = ?"
        return {digest for (digest,) in self.connection.execute(query, [self.version])}

    def write_item(self, item: ScanItem) -> int | None:
        """Store a scanned file. Returns the id of its content if its faces were stored anew."""
        path = os.fsencode(item.path)
        # A sidecar that is older than its file's content may describe other faces: it is not read.
        query = "DELETE FROM scan_paths WHERE path = ? RETURNING nullif(sidecar_stamp, '')"
        (sidecar_stamp,) = self.connection.execute(query, [path]).fetchone() or [None]
        if item.digest is None:
            return None
        query = f"SELECT id, version FROM {SCAN_FILES.verified} WHERE digest = ?"
        file_id, version = self.connection.execute(query, [item.digest]).fetchone() or (None, None)
        is_new = version != self.version and item.detections is not None
        if is_new:
            file_id = self._write_detections(item)
        if file_id:  # Otherwise another process has just deleted the content.
            values = [path, file_id, item.stamp, item.device, sidecar_stamp]
            self.connection.execute("INSERT INTO scan_paths VALUES (?, ?, ?, ?, ?)", values)
        return file_id if is_new else None

    def add_face(self, file_id: int, face: FaceObservation, crop: EncodedCrop) -> int:
        """Store one observation of a file, and return its id."""
        start, end = face.interval or (None, None)
        box, descriptors = json.dumps(face.boxes[0]), face.descriptors
        (face_id,) = self.connection.execute(
            "INSERT INTO scan_faces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            [file_id, box, face.times[0], start, end, face.quality, crop.pixel_digest],
        ).fetchone()
        details = [face.face_index, face.boxes, face.times, face.is_dominant, face.quality_failure]
        self.connection.execute(
            "INSERT INTO scan_descriptors VALUES (?, ?, ?, ?, ?)",
            [
                face_id,
                descriptors.dtype.str,
                len(descriptors),
                descriptors.tobytes(),
                json.dumps(details),
            ],
        )
        self.connection.execute("INSERT INTO scan_crops VALUES (?, ?)", [face_id, crop.jpeg])
        query = "UPDATE scan_files SET face_count = face_count + 1 WHERE id = ?"
        self.connection.execute(query, [file_id])
        return int(face_id)

    def read_item(self, item: ScanItem, *, with_crops: bool) -> ScanItem | None:
        """Complete an item with the stored detections of its content, if there are any."""
        row = self.connection.execute(
            f"SELECT id, face_count, warnings FROM {SCAN_FILES.verified} "
            "WHERE +digest = :digest AND digest = :digest AND version IS :version",
            {"digest": item.digest, "version": self.version},
        ).fetchone()
        if row is None:
            return None
        file_id, face_count, warnings = row
        rows = self.connection.execute(
            "SELECT id, pixel_digest, start_time, end_time, quality, dtype, view_count, data, "
            f"details FROM {SCAN_FACES.verified} CROSS JOIN {SCAN_DESCRIPTORS.verified} "
            "ON face = id WHERE file = :file AND +file = :file ORDER BY id",
            {"file": file_id},
        ).fetchall()
        if len({row[0] for row in rows}) != face_count:
            raise ChecksumError(SCAN_FACES.name)
        detections = FileDetections(
            item.name,
            tuple(_parse_observation(item.name, *row[2:]) for row in rows),
            warnings=tuple((Reason(code), details) for code, details in json.loads(warnings)),
        )
        crops = [EncodedCrop(read_crop(self.connection, r[0]), r[1]) for r in rows if with_crops]
        return replace(item, detections=detections, crops=tuple(crops))

    def delete_paths(self, paths: Iterable[bytes]) -> int:
        """Delete paths, then every content that has no path. Returns the number of contents."""
        self.connection.executemany("DELETE FROM scan_paths WHERE path = ?", zip(paths))
        query = "DELETE FROM scan_files WHERE id NOT IN (SELECT file FROM scan_paths)"
        return self.connection.execute(query).rowcount

    def _write_detections(self, item: ScanItem) -> int:
        assert item.detections is not None
        width, height = item.detections.image_size or (None, None)
        warnings = json.dumps(item.detections.warnings)
        (file_id,) = self.connection.execute(
            "INSERT INTO scan_files VALUES (NULL, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO UPDATE "
            "SET version = excluded.version, face_count = 0, warnings = excluded.warnings "
            "RETURNING id",
            [item.digest, self.version, is_video(item.path), width, height, warnings],
        ).fetchone()
        self.connection.execute("DELETE FROM scan_faces WHERE file = ?", [file_id])
        for face, crop in zip(item.detections.observations, item.crops, strict=True):
            self.add_face(file_id, face, crop)
        return int(file_id)


def is_inside(path: bytes, directory: Path) -> bool:
    """Check whether a stored path is under the absolute `directory`."""
    separator = os.fsencode(os.sep)
    return path.startswith(os.fsencode(directory).rstrip(separator) + separator)


def read_crop(connection: sqlite3.Connection, face_id: int) -> bytes:
    """Read the JPEG crop of an existing detection."""
    query = f"SELECT jpeg FROM {SCAN_CROPS.verified} WHERE face = ?"
    if (row := connection.execute(query, [face_id]).fetchone()) is None:
        raise ChecksumError(SCAN_CROPS.name)
    return bytes(row[0])


def parse_descriptors(dtype: str, view_count: int, data: bytes) -> Array:
    """Restore the descriptors of a row of `scan_descriptors`."""
    return np.frombuffer(data, dtype).reshape(view_count, -1 if view_count else 0)


def _parse_observation(
    file: str,
    start: float | None,
    end: float,
    quality: float,
    dtype: str,
    view_count: int,
    data: bytes,
    details: str,
) -> FaceObservation:
    face_index, boxes, times, is_dominant, quality_failure = json.loads(details)
    return FaceObservation(
        file=file,
        face_index=face_index,
        crops=(),
        descriptors=parse_descriptors(dtype, view_count, data),
        boxes=tuple(box and tuple(box) for box in boxes),
        times=tuple(times),
        interval=None if start is None else (start, end),
        is_dominant=is_dominant,
        quality_failure=quality_failure and Reason(quality_failure),
        quality=quality,
    )
