"""Transactions on a gallery file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from sparseface.errors import ConflictError, SparsefaceError, StoreError
from sparseface.gallery.storage.configuration import FeatureName, GalleryConfiguration
from sparseface.gallery.storage.database import Database
from sparseface.gallery.storage.migrations import GALLERY_FORMAT
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.utils.paths import expand_path
lazy from sparseface.vision.networks import Networks


class GalleryStore:
    """The gallery file at `path`."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path, GALLERY_FORMAT)

    @contextmanager
    def begin_read(self) -> Iterator[GalleryRepository]:
        """Open a read transaction."""
        with self.database.begin_read() as connection:
            yield GalleryRepository(connection)

    @contextmanager
    def begin_write(self) -> Iterator[GalleryRepository]:
        """Open a write transaction. A change renews the revision, and a removal vacuums."""
        with self.database.begin_write() as connection:
            initial_change_count = connection.total_changes
            yield (repository := GalleryRepository(connection))
            if connection.total_changes > initial_change_count:
                connection.execute("UPDATE state SET revision = randomblob(16)")
            revision = repository.get_revision()
            needs_vacuum = connection.execute("SELECT 1 FROM state WHERE needs_vacuum").fetchone()
        if needs_vacuum:
            self._vacuum_database(revision)

    def apply_options(
        self, aligned: bool | None, features: FeatureName | None, networks: Networks | None
    ) -> None:
        """Apply the options to an empty gallery; raise if a populated one does not match them.

        `networks` has the embedder that the caller named, if any.
        """
        with self.begin_read() as repository:
            stored = repository.get_configuration()
            requested = self._resolve_options(repository, aligned, features, networks)
        if requested == stored:
            return
        # A new path of the same embedder is optional, so that a read-only gallery still opens.
        is_optional = requested.has_same_extractor(stored)
        with (
            suppress(StoreError) if is_optional else nullcontext(),
            self.begin_write() as repository,
        ):
            repository.set_configuration(
                self._resolve_options(repository, aligned, features, networks)
            )

    def _resolve_options(
        self,
        repository: GalleryRepository,
        aligned: bool | None,
        features: FeatureName | None,
        networks: Networks | None,
    ) -> GalleryConfiguration:
        stored = repository.get_configuration()
        is_empty = repository.is_empty()
        if networks:
            features = "network"
            aligned = False if is_empty else aligned
        if not stored.matches_options(aligned, features):
            aligned = stored.aligned if aligned is None else aligned
            requested = GalleryConfiguration.from_options(aligned, features)
            if not is_empty and aligned != stored.aligned:
                contents = "aligned crops" if stored.aligned else "faces detected in photos"
                raise ConflictError(
                    f"{self.database.path}: the gallery holds {contents}, and cannot mix in others"
                )
            if not is_empty:
                raise ConflictError(
                    f"{self.database.path}: the gallery uses {stored.features!r} features; "
                    f"rebuild it with features={features} to change them"
                )
            stored = requested
        if networks is None:
            return stored
        if not is_empty:
            stored.validate_embedder(networks)
        return stored.bind_embedder(networks)

    def _vacuum_database(self, revision: str) -> None:
        """Erase stale copies of removed rows. If interrupted, the next write retries."""
        try:
            self.database.vacuum()
            with self.database.begin_write() as connection:
                query = "UPDATE state SET needs_vacuum = 0 WHERE hex(revision) = ?"
                connection.execute(query, [revision])
        except StoreError as error:
            cause = error.__cause__ or error
            raise StoreError(
                f"{self.database.path}: the change is committed, but the file could not be "
                f"rewritten to erase the removed faces ({cause}); the next change retries"
            ) from error


@contextmanager
def discard_if_unused(path: Path) -> Iterator[None]:
    """On exit, delete the gallery at `path` if it was created in the block and is still empty."""
    path = expand_path(path)
    is_new = not os.path.lexists(path)
    try:
        yield
    finally:
        if is_new:
            database = GalleryStore(path).database
            with suppress(SparsefaceError, OSError), database.begin_write(0) as connection:
                if GalleryRepository(connection).is_empty():
                    path.unlink()
