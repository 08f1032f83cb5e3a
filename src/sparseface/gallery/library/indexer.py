"""Incremental indexing of directories. Every step commits its work, so a kill loses little."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sparseface.errors import InputError, NotFoundError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import SkippedFile, list_directory_media
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.library.enrolled_faces import delete_orphaned_copies, update_enrolled_paths
from sparseface.gallery.library.locations import attach_decisions
from sparseface.gallery.library.missed_faces import extract_labeled_regions
from sparseface.gallery.library.missing_files import find_deleted_paths, find_moved_paths
from sparseface.gallery.library.queries import LibraryQueries
from sparseface.gallery.library.repair import verify_library
from sparseface.gallery.library.results import IndexReport
from sparseface.gallery.library.scan_cache import (
    CachedPath,
    ScanCache,
    create_cached_item,
    get_scan_version,
    is_inside,
)
from sparseface.gallery.library.scanner import ScanItem, Scanner
from sparseface.gallery.library.updating import ensure_descriptor_version, update_library
from sparseface.gallery.library.xmp_exchange import import_names
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.reasons import Reason
from sparseface.utils.typing import ProgressCallback


@dataclass
class Indexer:
    """One run of `Library.index`, which documents the fields."""

    context: GalleryContext
    again: bool
    scheduler: str | None
    n_jobs: int
    progress: ProgressCallback | None
    _skipped: list[SkippedFile] = field(default_factory=list)
    _warnings: list[SkippedFile] = field(default_factory=list)
    _scanned_count: int = 0

    def index_directories(self, requested: Sequence[Path]) -> IndexReport:
        """Index the absolute directories in `requested`, or else all the known ones."""
        store = self.context.store
        with store.begin_read() as repository:
            verify_library(repository.connection)
            known = list(map(Path, LibraryQueries(repository).list_directories()))
        if not (directories := list(dict.fromkeys(requested or known))):
            raise InputError("directories is empty, and no directory has been indexed before")
        paths = self._list_files(directories, known)
        reader = self.context.create_reader(max_crop_count=1)
        version = get_scan_version(reader)
        with store.begin_write() as repository:
            self._prepare_gallery(repository, reader, directories)
            cache = ScanCache(repository.connection, version)
            cached_paths, digests = cache.load_paths(), cache.load_digests()
        items = [create_cached_item(path, cached_paths) for path in paths.values()]
        seen_digests = self._scan_files(items, Scanner(reader, digests), version)

        deleted_paths, offline = find_moved_paths(seen_digests, cached_paths), []
        for directory in directories:
            deleted, is_offline = find_deleted_paths(directory, paths, cached_paths)
            deleted_paths += deleted
            offline += [str(directory)] * is_offline
        with store.begin_write() as repository:
            removed_count = _delete_paths(repository, deleted_paths)
            _forget_moved_directories(repository, known, cached_paths.keys() - set(deleted_paths))
            if seen_digests:
                update_enrolled_paths(repository, cached_paths)
            needs_update = _needs_update(repository)
        label_count = 0
        if not reader.configuration.aligned:
            label_count = self._import_names(items, cached_paths)
            extract_labeled_regions(self.context, reader)
        if needs_update or seen_digests or label_count:
            update_library(self.context, may_recluster=True)
        with store.begin_read() as repository:
            summary = LibraryQueries(repository).get_summary()
        return IndexReport(
            len(paths),
            self._scanned_count,
            removed_count,
            label_count,
            tuple(dict.fromkeys(self._skipped)),
            tuple(self._warnings),
            tuple(directory for directory in offline if directory in summary.directories),
            summary,
        )

    def _list_files(self, directories: Iterable[Path], known: Sequence[Path]) -> dict[bytes, Path]:
        paths: dict[bytes, Path] = {}
        for directory in directories:
            try:
                files = list_directory_media(directory, self._skipped.append)
            except NotFoundError, InputError:
                if directory not in known:
                    raise
            else:
                paths |= {os.fsencode(path): path for path in files}
        return paths

    def _prepare_gallery(
        self, repository: GalleryRepository, reader: FaceReader, directories: Iterable[Path]
    ) -> None:
        connection = repository.connection
        repository.ensure_configuration(reader.configuration)
        ensure_descriptor_version(connection, reader.configuration.create_backend())
        query = "INSERT OR IGNORE INTO library_directories VALUES (?)"
        connection.executemany(query, [[os.fsencode(directory)] for directory in directories])
        if self.again:
            connection.execute(
                "UPDATE scan_files SET version = '' WHERE digest IN "
                "(SELECT file_digest FROM library_decisions WHERE kind = 'remove')"
            )
            connection.execute("DELETE FROM library_decisions WHERE kind = 'remove'")

    def _scan_files(self, items: Sequence[ScanItem], scanner: Scanner, version: str) -> set[bytes]:
        """Scan and store the new and changed files, and return their digests."""
        changed_items = [item for item in items if not item.is_cached]
        completed_count, digests = len(items) - len(changed_items), set[bytes]()

        def report_progress() -> None:
            if self.progress:
                self.progress(completed_count, len(items))

        report_progress()
        for batch in scanner.scan_items(
            changed_items, self.scheduler, self.n_jobs, report_progress
        ):
            with self.context.store.begin_write() as repository:
                repository.ensure_configuration(scanner.reader.configuration)
                cache = ScanCache(repository.connection, version)
                for item in batch:
                    if (file_id := cache.write_item(item)) and item.digest:
                        attach_decisions(repository.connection, file_id, item.digest)
            for item in batch:
                self._record_outcome(item)
            digests.update(item.digest for item in batch if item.digest)
            completed_count += len(batch)
            report_progress()
        return digests

    def _record_outcome(self, item: ScanItem) -> None:
        if (detections := item.detections) and detections.error:
            self._skipped.append(
                SkippedFile(item.name, Reason.UNREADABLE, detections.error_details)
            )
        elif detections:
            self._scanned_count += 1
            self._warnings += [SkippedFile(item.name, *warning) for warning in detections.warnings]

    def _import_names(
        self, items: Iterable[ScanItem], cached_paths: dict[bytes, CachedPath]
    ) -> int:
        files = []
        for item in items:
            cached = cached_paths.get(os.fsencode(item.path))
            stamp = cached.sidecar_stamp if cached else None
            # Without a sidecar, the regions are in the file itself.
            files.append((item.path, stamp if item.is_cached else stamp or None))
        label_count, warnings = import_names(self.context, files)
        self._warnings += warnings
        return label_count


def remove_directory(context: GalleryContext, directory: Path) -> None:
    """Implement `Library.remove_directory`."""
    with context.store.begin_write() as repository:
        query = "DELETE FROM library_directories WHERE path = ?"
        if not repository.connection.execute(query, [os.fsencode(directory)]).rowcount:
            raise NotFoundError(f"{directory}: not an indexed directory")
        remaining = list(map(Path, LibraryQueries(repository).list_directories()))
        paths = ScanCache(repository.connection, "").load_paths()
        _delete_paths(
            repository,
            [path for path in paths if not any(is_inside(path, other) for other in remaining)],
        )
    update_library(context)


def _delete_paths(repository: GalleryRepository, paths: Iterable[bytes]) -> int:
    if removed_count := ScanCache(repository.connection, "").delete_paths(paths):
        # Before the vacuum, so that one rewrite erases the enrolled copies too.
        delete_orphaned_copies(repository)
        repository.connection.execute(
            "DELETE FROM library_clusters WHERE is_stale AND face_count < 2"
        )
        repository.request_vacuum()
    return removed_count


def _forget_moved_directories(
    repository: GalleryRepository, directories: Iterable[Path], paths: set[bytes]
) -> None:
    """Forget each directory that no longer exists and has no file left in the library."""
    for directory in directories:
        if not directory.exists() and not any(is_inside(path, directory) for path in paths):
            query = "DELETE FROM library_directories WHERE path = ?"
            repository.connection.execute(query, [os.fsencode(directory)])


def _needs_update(repository: GalleryRepository) -> bool:
    query = (
        "SELECT 1 FROM library_state WHERE is_stale "
        "UNION ALL SELECT 1 FROM library_faces WHERE cluster IS NULL AND is_usable"
    )
    return repository.connection.execute(query).fetchone() is not None
