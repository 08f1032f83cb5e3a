"""The identification operations of `Gallery`, whose methods document the parameters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sparseface.errors import InputError, NotFoundError, TooLargeError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import Inputs, SkipCallback, Upload, convert_to_uploads
from sparseface.gallery.acquisition.observations import FileDetections
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.identification.aggregation import identify_subject
from sparseface.gallery.identification.identifier import Identifier
from sparseface.gallery.identification.parameters import IDENTIFICATION
from sparseface.gallery.identification.results import Answer
from sparseface.gallery.storage.library_hooks import has_decisions
from sparseface.io.images import ChannelOrder
from sparseface.utils.typing import ProgressCallback
lazy from sparseface.gallery.identification.streaming import identify_tracks
lazy from sparseface.recognition.decision import DEFAULT_FPIR
lazy from sparseface.vision.tracking.tracker import INTERIM_FPIR_FRACTION


def create_identifier(
    context: GalleryContext, reader: FaceReader, false_accept_rate: float, explain: bool = False
) -> Identifier:
    """Return an identifier of the observations of `reader`, for the current snapshot."""
    snapshot = context.get_snapshot(reader.configuration)
    if snapshot.recognizer is None:  # An empty gallery has recorded no embedder to cluster with.
        snapshot = replace(snapshot, configuration=reader.configuration)
    return Identifier(
        snapshot, false_accept_rate, context.store if explain else None, method=context.method
    )


def identify_probe_set(
    context: GalleryContext, inputs: Inputs, *, on_skip: SkipCallback | None, **options: Any
) -> Answer:
    """Implement `Gallery.identify`."""
    uploads = convert_to_uploads(inputs, on_skip)
    if len(uploads) > IDENTIFICATION.max_file_count:
        raise TooLargeError(
            f"one probe set takes at most {IDENTIFICATION.max_file_count:,} files, "
            f"not {len(uploads):,}; identify each face separately, or use find"
        )
    return _run_request(context, identify_subject, uploads, **options)


def identify_each_face(
    context: GalleryContext, inputs: Inputs, *, on_skip: SkipCallback | None, **options: Any
) -> list[Answer]:
    """Implement `Gallery.identify_each`."""
    uploads = convert_to_uploads(inputs, on_skip)
    answers_by_file = _run_request(context, Identifier.identify_faces, uploads, **options)
    return [answer for answers in answers_by_file for answer in answers]


def identify_stream(
    context: GalleryContext,
    frames: Iterable[Any],
    *,
    fps: float,
    false_accept_rate: float,
    channels: ChannelOrder | None,
) -> Iterator[Answer]:
    """Implement `Gallery.watch`."""
    reader = context.create_reader(channels)
    get_identifier = partial(create_identifier, context, reader, false_accept_rate)
    # Validates the rate before the first frame is read.
    replace(get_identifier(), fpir_fraction=INTERIM_FPIR_FRACTION)
    updates = reader.read_tracks(frames, "video", fps=fps, interim=True)
    return identify_tracks(updates, get_identifier)


def _run_request[T](
    context: GalleryContext,
    identify: Callable[[Identifier, list[FileDetections]], T],
    uploads: list[Upload],
    *,
    false_accept_rate: float,
    explain: bool,
    channels: ChannelOrder | None,
    progress: ProgressCallback | None,
) -> T:
    if not uploads:
        raise InputError("there are no images or videos to identify")
    video_progress = progress if len(uploads) == 1 else None
    with context.store.database.begin_read() as connection:
        uses_decisions = has_decisions(connection)  # They are found by the pixels of the crop.
    max_crop_count = None if explain else int(uses_decisions)
    reader = context.create_reader(channels, video_progress, max_crop_count)
    if false_accept_rate != DEFAULT_FPIR:  # Every gallery supports the default.
        create_identifier(context, reader, false_accept_rate)  # Validates it before decoding.
    files = reader.read_files(uploads, progress)
    while True:
        identifier = create_identifier(context, reader, false_accept_rate, explain)
        if uses_decisions:
            identifier = replace(identifier, decision_store=context.store)
        try:
            return identify(identifier, files)
        except NotFoundError:  # A face of the explanation was removed concurrently.
            if context.snapshots.get_snapshot() is identifier.snapshot:
                raise
