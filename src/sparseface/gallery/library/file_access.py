"""Access to the crops and the original files of the library."""

import os
from pathlib import Path

from sparseface.errors import NotFoundError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import Upload, compute_file_digest
from sparseface.gallery.library.queries import LibraryQueries
from sparseface.gallery.library.scan_cache import read_crop
from sparseface.gallery.library.scanner import create_scan_item
from sparseface.gallery.storage.scan_schema import SCAN_FILES, SCAN_PATHS


def read_detection_crop(context: GalleryContext, detection: int) -> bytes:
    """Implement `Library.get_crop`."""
    with context.store.database.begin_read() as connection:
        if not connection.execute("SELECT 1 FROM scan_faces WHERE id = ?", [detection]).fetchone():
            raise NotFoundError(f"the library has no detection {detection}")
        return read_crop(connection, detection)


def resolve_file_path(context: GalleryContext, file_id: int) -> Path:
    """Implement `Library.get_file_path`."""
    with context.store.begin_read() as repository:
        directories = LibraryQueries(repository).list_directories()
        rows = repository.connection.execute(
            f"SELECT path, stamp, digest FROM {SCAN_FILES.verified} "
            f"CROSS JOIN {SCAN_PATHS.verified} ON file = id WHERE id = ?",
            [file_id],
        ).fetchall()
    for stored_path, stamp, digest in rows:
        path = Path(os.path.realpath(os.fsdecode(stored_path)))
        if any(map(path.is_relative_to, directories)) and is_unchanged(path, stamp, digest):
            return path
    raise NotFoundError(f"file {file_id} is changed, missing, or outside the indexed directories")


def is_unchanged(path: Path, stamp: str, digest: bytes) -> bool:
    """Check whether `path` is a regular file with the content that was indexed."""
    if not path.is_file():
        return False
    upload = Upload(str(path), path)
    return create_scan_item(path).stamp == stamp or compute_file_digest(upload) == digest
