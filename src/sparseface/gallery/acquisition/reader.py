"""Reading a file into face observations under a gallery's feature backend."""

import math
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sparseface.errors import InputError
from sparseface.gallery.acquisition.exported_crops import read_exported_crop
from sparseface.gallery.acquisition.inputs import Upload, report_progress
from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.parameters import ACQUISITION
from sparseface.gallery.storage.configuration import GalleryConfiguration
from sparseface.io.directories import is_video
from sparseface.io.images import ChannelOrder, read_grayscale
from sparseface.reasons import Reason, ReasonDetails
from sparseface.utils.boxes import Box
from sparseface.utils.typing import Array, ProgressCallback, UInt8Array
from sparseface.vision.faces import CROP_SIZE, Face, find_dominant_face
lazy from sparseface.gallery.acquisition.regions import extract_region
lazy from sparseface.io.videos import Frame, VideoSource, read_video, read_video_duration
lazy from sparseface.utils.parallel import map_tasks
lazy from sparseface.vision.extraction import add_embedding, extract_faces
lazy from sparseface.vision.networks import Networks
lazy from sparseface.vision.tracking.tracker import Track, track_faces


@dataclass(frozen=True)
class FaceReader:
    """Detects faces and extracts their descriptors.

    Parameters
    ----------
    configuration : GalleryConfiguration
        Determines the feature backend, and whether inputs are aligned crops.
    networks : Networks
        The detector and the embedder.
    channels : {"rgb", "bgr"}, optional
        The channel order of color arrays.
    video_progress : callable, optional
        Called with the seconds read and the duration of a video.
    max_crop_count : int, optional
        The number of crops that an observation retains. Crops are most of its memory.
    """

    configuration: GalleryConfiguration
    networks: Networks
    channels: ChannelOrder | None = None
    video_progress: ProgressCallback | None = None
    max_crop_count: int | None = None
    _cancel: threading.Event | None = field(default_factory=threading.Event, init=False)

    def __post_init__(self) -> None:
        self.configuration.prepare_networks(self.networks)

    def __getstate__(self) -> dict[str, Any]:
        # A pickled `Networks` contains the model files, which aligned crops do not need.
        networks = None if self.configuration.aligned else self.networks
        return vars(self) | {"networks": networks, "_cancel": None}

    def cancel_reads(self) -> None:
        """Stop the videos that worker threads are reading. The reader is unusable afterwards."""
        if self._cancel:
            self._cancel.set()

    def read_file(self, upload: Upload) -> FileDetections:
        """Read one file.

        Parameters
        ----------
        upload : Upload
            An image or a video.

        Returns
        -------
        FileDetections
            The observations, or the error if the file is unreadable.
        """
        try:
            if is_video(upload.name) and isinstance(upload.data, str | bytes | os.PathLike):
                return self._read_video(upload.data, upload.name)
            if self.configuration.aligned:
                return FileDetections(upload.name, (self._read_aligned_crop(upload),))
            return self._read_photo(upload)
        except InputError as error:
            return FileDetections(upload.name, error=str(error).removeprefix(f"{upload.name}: "))

    def read_files(
        self, uploads: Sequence[Upload], progress: ProgressCallback | None
    ) -> list[FileDetections]:
        """Read the files of one request. Raises `InputError` only if all are unreadable.

        Parameters
        ----------
        uploads : sequence of Upload
            At least one file.
        progress : callable or None
            Called with the number of files read and their total.

        Returns
        -------
        list of FileDetections
            One for each upload, with its `input_index`.
        """
        results = self.map_files(self.read_file, uploads, progress)
        files = [file.with_input_index(index) for index, file in enumerate(results)]
        if all(file.error for file in files):
            suffix = f" (and {len(files) - 1} more cannot be read)" if files[1:] else ""
            raise InputError(f"{files[0].file}: {files[0].error}{suffix}")
        return files

    def map_files[T, R](
        self, function: Callable[[T], R], files: Sequence[T], progress: ProgressCallback | None
    ) -> Iterator[R]:
        """Apply `function` to `files` in order, on every core.

        `progress` is also called during a long wait, so that an exception from it cancels promptly.
        """
        # Decoding aligned crops never releases the GIL.
        if self.configuration.aligned or len(files) == 1:
            yield from report_progress(map(function, files), len(files), progress)
            return
        completed_count = 0
        on_wait = (lambda: progress(completed_count, len(files))) if progress else None
        results = map_tasks(operator.call, files, shared=function, on_wait=on_wait)
        try:
            for result in report_progress(results, len(files), progress):
                completed_count += 1
                yield result
        except BaseException:
            self.cancel_reads()
            results.close()
            raise

    def read_region(self, path: Path, box: Box, time: float | None) -> FaceObservation:
        """Observe the face in a `box` of a photo, or of a video's frame at `time` seconds."""
        face = self._observe_face(str(path), extract_region(path, box, time, self.networks))
        return face if time is None else replace(face, interval=(time, time))

    def read_tracks(
        self, frames: Iterable[Any], file: str, **options: Any
    ) -> Iterator[tuple[Track, FaceObservation]]:
        """Track the faces in a sequence of frames.

        Parameters
        ----------
        frames : iterable
            Frames in any form that `track_faces` accepts.
        file : str
            The name that the observations report.
        **options
            Passed to `track_faces`.

        Yields
        ------
        (Track, FaceObservation)
            Each track update, with its observation.
        """
        if self.configuration.aligned:
            raise InputError("video needs a gallery of photos, but this one holds aligned crops")
        for track in track_faces(
            frames, self.networks, channels=self.channels, embed=self._uses_embedder, **options
        ):
            observation = self._build_observation(file, track.id, track.views)
            yield track, replace(observation, interval=(track.start, track.end))

    @property
    def _uses_embedder(self) -> bool:
        return self.configuration.embedder_fingerprint is not None

    def _read_photo(self, upload: Upload) -> FileDetections:
        if (crop := read_exported_crop(upload)) is not None:
            face = Face((0, 0, CROP_SIZE, CROP_SIZE), np.zeros((5, 2), np.float32), 1.0, crop, 1.0)
            observation = replace(self._observe_face(upload.name, face), is_dominant=True)
            return FileDetections(upload.name, (observation,), image_size=(CROP_SIZE, CROP_SIZE))
        image = extract_faces(
            upload.data,
            self.networks,
            channels=self.channels,
            name=upload.name,
            embed=self._uses_embedder,
        )
        dominant_face = find_dominant_face(image.faces, image.image_size)
        observations = tuple(
            replace(
                self._build_observation(upload.name, index, [face]),
                is_dominant=face is dominant_face,
            )
            for index, face in enumerate(image.faces)
        )
        return FileDetections(upload.name, observations, image_size=image.image_size)

    def _read_video(self, video: VideoSource, name: str) -> FileDetections:
        warnings: list[tuple[Reason, ReasonDetails]] = []
        frames = read_video(
            video, name=name, on_warning=lambda *args: warnings.append(args), cancel=self._cancel
        )
        updates = self.read_tracks(self._report_frames(frames, video, name), name)
        tracks = sorted((face for _, face in updates), key=lambda face: face.interval or ())
        observations = tuple(replace(face, face_index=index) for index, face in enumerate(tracks))
        return FileDetections(name, observations, warnings=tuple(warnings))

    def _report_frames(
        self, frames: Iterable[Frame], video: VideoSource, name: str
    ) -> Iterator[Frame]:
        progress = self.video_progress
        duration = math.ceil(read_video_duration(video, name=name) or 0) if progress else 0
        for frame in frames:
            if progress and frame.time < duration:
                progress(int(frame.time), duration)
            yield frame

    def _observe_face(self, file: str, face: Face) -> FaceObservation:
        face = add_embedding(face, self.networks) if self._uses_embedder else face
        return self._build_observation(file, 0, [face])

    def _build_observation(
        self, file: str, face_index: int, views: Sequence[Face]
    ) -> FaceObservation:
        crops = tuple(view.crop for view in views)
        if quality_failure := views[0].quality_failure:
            descriptors: Array = np.empty((0, 0))
        elif self._uses_embedder:
            embeddings = np.array([view.embedding for view in views])
            backend = self.configuration.create_backend()
            descriptors = backend.build_probe_descriptors(embeddings, crops, self.networks)
        else:
            descriptors = self._extract_descriptors(crops)
        return FaceObservation(
            file,
            face_index,
            crops[: self.max_crop_count],
            descriptors,
            boxes=tuple(view.box for view in views),
            times=tuple(view.time for view in views),
            quality_failure=quality_failure,
            quality=views[0].quality,
        )

    def _read_aligned_crop(self, upload: Upload) -> FaceObservation:
        crop = read_grayscale(upload.data, channels=self.channels, name=upload.name)
        if max(crop.shape) > ACQUISITION.max_aligned_side:
            image = Image.fromarray(crop)
            image.thumbnail((ACQUISITION.max_aligned_side, ACQUISITION.max_aligned_side))
            crop = np.asarray(image)
        quality_failure = None
        if min(crop.shape) < ACQUISITION.min_aligned_side:
            quality_failure = Reason.FACE_TOO_SMALL
        elif crop.min() == crop.max():
            quality_failure = Reason.BLANK_IMAGE
        return FaceObservation(
            upload.name,
            0,
            (crop,)[: self.max_crop_count],
            np.empty((0, 0)) if quality_failure else self._extract_descriptors([crop]),
            is_dominant=True,
            quality_failure=quality_failure,
        )

    def _extract_descriptors(self, crops: Sequence[UInt8Array]) -> Array:
        return self.configuration.create_backend().extract_descriptors(crops, self.networks)
