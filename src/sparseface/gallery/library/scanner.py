"""Parallel hashing and scanning of files, for `index` and `find`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, groupby
from pathlib import Path
from typing import Any, Self

from sparseface.errors import ModelError
from sparseface.gallery.acquisition.inputs import Upload, compute_file_digest
from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.library.parameters import LIBRARY
from sparseface.gallery.storage.crops import compute_pixel_digest
from sparseface.io.directories import is_video
from sparseface.io.jpeg import encode_jpeg
from sparseface.utils.parallel import map_tasks


@dataclass(frozen=True)
class EncodedCrop:
    """A face's best crop as it is stored, and the digest of its pixels before compression."""

    jpeg: bytes
    pixel_digest: bytes

    @classmethod
    def from_observation(cls, face: FaceObservation) -> Self:
        """Encode the first crop of `face`."""
        crop = face.crops[0]
        return cls(encode_jpeg(crop, LIBRARY.jpeg_quality), compute_pixel_digest(crop))


@dataclass(frozen=True)
class ScanItem:
    """A file on its way through the scanner.

    Attributes
    ----------
    name : str
        The path as the results report it.
    path : Path
        The absolute path, because Dask workers have other working directories.
    stamp, device : str
        The file's state before it is read.
    is_cached : bool
        Whether the cache has this path with this stamp, so that the file is not read at all.
    digest : bytes or None
        The SHA-256 of the content.
    detections : FileDetections or None
        None if the content was scanned before.
    crops : tuple of EncodedCrop
        One for each observation.
    """

    name: str
    path: Path
    stamp: str = ""
    device: str = ""
    is_cached: bool = False
    digest: bytes | None = None
    detections: FileDetections | None = None
    crops: tuple[EncodedCrop, ...] = ()


@dataclass(frozen=True)
class Scanner:
    """Scans files with `reader`, except the contents in `known_digests`.

    Without `known_digests` nothing is hashed. Crops are encoded if the reader retains them.
    """

    reader: FaceReader
    known_digests: set[bytes] | None = None

    def scan_items(
        self,
        items: Iterable[ScanItem],
        scheduler: str | None,
        n_jobs: int,
        on_wait: Callable[[], None] | None = None,
    ) -> Iterator[list[ScanItem]]:
        """Yield the completed items in order, in batches. The caller stores each batch."""
        is_aligned = self.reader.configuration.aligned
        batch_size = LIBRARY.crops_per_task if is_aligned else LIBRARY.images_per_task
        batches = (
            batch
            for (is_cached, is_slow), run in groupby(items, _classify_item)
            for batch in batched(
                run,
                LIBRARY.crops_per_task if is_cached else 1 if is_slow else batch_size,
                strict=False,
            )
        )
        options: dict[str, Any] = {"scheduler": scheduler, "n_jobs": n_jobs, "on_wait": on_wait}
        results = map_tasks(_scan_batch, batches, shared=self, is_streamed=True, **options)
        try:
            for batch in results:
                yield batch
                if self.known_digests is not None:  # Later duplicates then need no decoding.
                    self.known_digests.update(item.digest for item in batch if item.digest)
        except BaseException:
            self.reader.cancel_reads()
            results.close()
            raise

    def scan_item(self, item: ScanItem) -> ScanItem:
        """Hash and scan one file. A failure is reported in its detections."""
        if item.is_cached:
            return item
        upload, digest = Upload(item.name, item.path), None
        if self.known_digests is not None:
            digest = compute_file_digest(upload)
            if digest in self.known_digests:
                return replace(item, digest=digest)
        try:
            detections = self.reader.read_file(upload)
        except ModelError:
            raise
        except Exception as error:  # A defect that one file triggers must not end a long run.
            detections = FileDetections(item.name, error=f"{type(error).__name__}: {error}")
        faces = detections.observations
        return replace(
            item,
            digest=None if detections.error else digest,
            detections=replace(detections, observations=tuple(replace(f, crops=()) for f in faces)),
            crops=tuple(EncodedCrop.from_observation(face) for face in faces if face.crops),
        )


def create_scan_item(path: Path) -> ScanItem:
    """Stamp a file. The inode and the change time reveal a swap that keeps size and mtime."""
    try:
        status = path.stat()
    except OSError:  # Reading the file reports the cause.
        return ScanItem(str(path), path.absolute())
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    return ScanItem(str(path), path.absolute(), stamp, str(status.st_dev))


def _classify_item(item: ScanItem) -> tuple[bool, bool]:
    return item.is_cached, not item.is_cached and is_video(item.path)


def _scan_batch(scanner: Scanner, items: Sequence[ScanItem]) -> list[ScanItem]:
    return [scanner.scan_item(item) for item in items]
