"""Identification of every face under a directory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import (
    SkipCallback,
    SkippedFile,
    list_directory_media,
    report_progress,
)
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.identification.overrides import override_answers
from sparseface.gallery.identification.results import Answer
from sparseface.gallery.identification.service import create_identifier
from sparseface.gallery.library.scanner import ScanItem, Scanner, create_scan_item
from sparseface.gallery.storage.library_hooks import has_decisions
from sparseface.reasons import Reason
from sparseface.utils.typing import ProgressCallback, StrPath
lazy from sparseface.gallery.library.cache_file import CacheFile
lazy from sparseface.gallery.library.scan_cache import create_cached_item, get_scan_version
lazy from sparseface.gallery.library.unknown_faces import UnknownFaceWriter


def find_faces_in_directory(
    context: GalleryContext,
    directory: StrPath,
    *,
    false_accept_rate: float,
    cache: StrPath | None,
    unknown: StrPath | None,
    scheduler: str | None,
    n_jobs: int,
    progress: ProgressCallback | None,
    on_skip: SkipCallback | None,
) -> Iterator[Answer]:
    """Implement `Gallery.find`, which documents the parameters."""
    report_skip = on_skip or (lambda _: None)
    paths = list_directory_media(Path(directory), report_skip)
    with context.store.database.begin_read() as connection:
        uses_decisions = has_decisions(connection)  # They are found by the pixels of the crop.
    needs_crops = bool(unknown or uses_decisions)
    reader = context.create_reader(max_crop_count=int(bool(cache or needs_crops)))
    create_identifier(context, reader, false_accept_rate)  # Validates the rate before decoding.
    cache_file = CacheFile(Path(cache), get_scan_version(reader)) if cache else None
    backend = reader.configuration.create_backend()
    writer = UnknownFaceWriter(Path(unknown), backend) if unknown else None
    if cache_file:
        batches = _scan_with_cache(paths, reader, cache_file, needs_crops, scheduler, n_jobs)
    else:
        batches = Scanner(reader).scan_items(map(create_scan_item, paths), scheduler, n_jobs)
    results = _identify_batches(context, reader, false_accept_rate, batches, uses_decisions)
    for item, answers in report_progress(results, len(paths), progress):
        if item.detections and item.detections.error:
            report_skip(SkippedFile(item.name, Reason.UNREADABLE, item.detections.error_details))
        if writer:
            writer.add_file(item, answers)
        yield from answers
    if writer:
        writer.publish_clusters()
    if cache_file:
        cache_file.prune_missing_files(paths, Path(directory))


def _scan_with_cache(
    paths: Sequence[Path],
    reader: FaceReader,
    cache_file: CacheFile,
    with_crops: bool,
    scheduler: str | None,
    n_jobs: int,
) -> Iterator[list[ScanItem]]:
    cached_paths, digests = cache_file.load_state()
    items = (create_cached_item(path, cached_paths) for path in paths)
    for batch in Scanner(reader, digests).scan_items(items, scheduler, n_jobs):
        completed = cache_file.exchange_items(batch, with_crops)
        if None in completed:  # The cache was damaged, and has been rebuilt.
            cached_paths.clear()
            digests.clear()
            scanner = Scanner(reader, set())
            completed = [
                result or scanner.scan_item(replace(item, is_cached=False))
                for item, result in zip(batch, completed, strict=True)
            ]
            cache_file.exchange_items([item for item in completed if item and item.crops], False)
        yield [item for item in completed if item]


def _identify_batches(
    context: GalleryContext,
    reader: FaceReader,
    false_accept_rate: float,
    batches: Iterable[list[ScanItem]],
    uses_decisions: bool,
) -> Iterator[tuple[ScanItem, list[Answer]]]:
    """Answer each file by the gallery as it is when the answer is yielded."""
    database = context.store.database
    for batch in batches:
        while batch:
            stamp = database.get_file_stamp()
            identifier = create_identifier(context, reader, false_accept_rate)
            files = [item.detections for item in batch if item.detections]
            results = identifier.identify_faces(files)
            if uses_decisions:
                with database.begin_read() as connection:
                    results = [
                        override_answers(
                            connection, [crop.pixel_digest for crop in item.crops], row
                        )
                        for item, row in zip(batch, results, strict=True)
                    ]
            for answers in results:
                yield batch.pop(0), answers
                if database.get_file_stamp() != stamp:
                    break
