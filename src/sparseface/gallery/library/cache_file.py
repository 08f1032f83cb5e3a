"""The scan cache of `find`: a disposable file, which is rebuilt if it is damaged."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

from sparseface.gallery.library.scan_cache import CachedPath, ScanCache, is_inside
from sparseface.gallery.library.scanner import ScanItem
from sparseface.gallery.storage.database import DamagedDataError, Database, FileFormat
from sparseface.gallery.storage.scan_schema import SCAN_CACHE_SCHEMA


def _discard_format_1(connection: sqlite3.Connection) -> None:
    connection.executescript(f"DROP TABLE faces; DROP TABLE files; {SCAN_CACHE_SCHEMA}")


CACHE_FORMAT = FileFormat(
    name="scan cache",
    application_id=int.from_bytes(b"SPFS"),
    version=2,
    schema=SCAN_CACHE_SCHEMA,
    migrations={1: _discard_format_1},
)


class CacheFile:
    """The scan cache at `path`, for observations of the scan `version`."""

    def __init__(self, path: Path, version: str) -> None:
        self._database = Database(path, CACHE_FORMAT)
        self._database.create()
        self._version = version

    def load_state(self) -> tuple[dict[bytes, CachedPath], set[bytes]]:
        """Return the stored paths, and the contents that need no scan."""
        return self._run_transaction(lambda cache: (cache.load_paths(), cache.load_digests()))

    def exchange_items(self, items: Sequence[ScanItem], with_crops: bool) -> list[ScanItem | None]:
        """Store the scanned items and complete the others. None marks one that the cache lost."""

        def exchange(cache: ScanCache) -> list[ScanItem | None]:
            for item in items:
                if not item.is_cached:
                    cache.write_item(item)
            return [
                item if item.detections else cache.read_item(item, with_crops=with_crops)
                for item in items
            ]

        return self._run_transaction(exchange, is_write=not all(item.is_cached for item in items))

    def prune_missing_files(self, paths: Sequence[Path], directory: Path) -> None:
        """Delete the entries under `directory` that are not in `paths`."""
        listed_paths = {os.fsencode(path.absolute()) for path in paths}
        directory = directory.absolute()

        def delete_unlisted_paths(cache: ScanCache) -> int:
            unlisted_paths = cache.load_paths().keys() - listed_paths
            return cache.delete_paths(path for path in unlisted_paths if is_inside(path, directory))

        if self._run_transaction(delete_unlisted_paths, is_write=True):
            try:
                self._database.vacuum()
            except DamagedDataError:
                self._database.recreate()

    def _run_transaction[T](self, action: Callable[[ScanCache], T], is_write: bool = False) -> T:
        begin = self._database.begin_write if is_write else self._database.begin_read
        try:
            with begin() as connection:
                return action(ScanCache(connection, self._version))
        except DamagedDataError:
            self._database.recreate()
        with begin() as connection:
            return action(ScanCache(connection, self._version))
