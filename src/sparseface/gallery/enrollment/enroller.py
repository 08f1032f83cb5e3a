"""Incremental enrollment of labeled files that preserves earlier corrections."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from sparseface.gallery.acquisition.inputs import Upload, compute_file_digest
from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.enrollment.face_selection import (
    FaceSelection,
    SelectionFailure,
    select_face_by_index,
    select_faces,
)
from sparseface.gallery.enrollment.results import Remark
from sparseface.gallery.storage.crops import compute_pixel_digest
from sparseface.gallery.storage.enrollment_history import compute_enrollment_key
from sparseface.gallery.storage.records import EnrolledFace, EnrollmentRecord, FaceLocation
from sparseface.gallery.storage.repository import GalleryRepository
from sparseface.gallery.storage.snapshot import load_descriptors
from sparseface.gallery.storage.store import GalleryStore
from sparseface.io.directories import is_video
from sparseface.reasons import Reason
from sparseface.utils.typing import Array, ProgressCallback, UInt8Array

COMMIT_INTERVAL_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class LabeledFile:
    """A file submitted under `label`. `detections` is None if `key` was already stored."""

    label: str
    file: str
    path: str | None
    digest: bytes | None
    key: bytes | None
    detections: FileDetections | None

    def make_remark(self, reason: Reason, **details: str | float) -> Remark:
        return Remark(self.file, self.label, reason, details)

    def make_skip_remark(self, record: EnrollmentRecord | None, name: str) -> Remark:
        """Report the earlier enrollment `record`, when the file is now submitted for `name`."""
        if record is None or record.name == name:
            return self.make_remark(Reason.ALREADY_ENROLLED)
        if record.name is None:
            return self.make_remark(Reason.FACE_REMOVED)
        return self.make_remark(Reason.FACE_MOVED, name=record.name)


@dataclass
class Enroller:
    """The state of one enrollment.

    `face_index` selects a face explicitly, and `restore_removed` restores removed faces. With
    `is_single_person`, the label restores a removed person. With `follow_renames`, labels are
    directory names, and stand for the person that the directory was enrolled as.
    """

    store: GalleryStore
    reader: FaceReader
    face_index: int | None = None
    restore_removed: bool = False
    is_single_person: bool = False
    follow_renames: bool = False
    skipped: list[Remark] = field(default_factory=list)
    refused: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    new_faces: list[tuple[str, EnrolledFace]] = field(default_factory=list)
    _salt: bytes = field(default=b"", init=False)
    _stored_keys: set[bytes] = field(default_factory=set, init=False)
    _is_restoring: bool = field(default=False, init=False)

    def enroll_files(
        self, uploads: Sequence[tuple[str, Upload]], progress: ProgressCallback | None
    ) -> None:
        """Enroll (label, upload) pairs, grouped by label. Each label is committed atomically."""
        with self.store.begin_read() as repository:
            self._salt = repository.history.salt
            can_restore = self._can_restore(repository, uploads[0][0]) if uploads else False
            self._stored_keys = set() if can_restore else repository.history.load_keys()
        pending_count = len(uploads)

        def report_reading(completed_count: int, total_count: int) -> None:
            if progress and completed_count < total_count:
                progress(completed_count, total_count)

        files = self.reader.map_files(self._read_file, uploads, report_reading)
        for batch in _batch_by_time(files):
            with self.store.begin_write() as repository:
                repository.ensure_configuration(self.reader.configuration)
                for identity_files in batch:
                    self._enroll_identity(repository, identity_files)
                    pending_count -= len(identity_files)
                # The final report precedes the commit, so that raising from it still cancels.
                if progress and not pending_count:
                    progress(len(uploads), len(uploads))

    def _can_restore(self, repository: GalleryRepository, name: str) -> bool:
        return self.restore_removed or (self.is_single_person and not repository.has_person(name))

    def _read_file(self, labeled_upload: tuple[str, Upload]) -> LabeledFile:
        label, upload = labeled_upload
        digest, key = compute_file_digest(upload), None
        if digest and self.face_index is None:
            key = compute_enrollment_key(self._salt, digest, label)
        detections = None if key in self._stored_keys else self.reader.read_file(upload)
        if detections and len(detections.observations) == 1:
            # The face is already known, so its conditions are embedded here, in parallel.
            face = self._add_conditions(detections.observations[0])
            detections = replace(detections, observations=(face,))
        # An upload's path is a temporary file, unless the upload is named after it.
        is_file = (
            isinstance(upload.data, str | os.PathLike) and os.fspath(upload.data) == upload.name
        )
        path = str(Path(upload.name).resolve()) if is_file and digest else None
        return LabeledFile(label, upload.name, path, digest, key, detections)

    def _enroll_identity(self, repository: GalleryRepository, files: Sequence[LabeledFile]) -> None:
        records = [repository.history.find_record(file.key) for file in files]
        name = _resolve_name(files[0].label, records) if self.follow_renames else files[0].label
        self._is_restoring = self._can_restore(repository, name)
        has_removed_face = any(record and record.name is None for record in records)
        is_removed = has_removed_face and not repository.has_person(name)
        pending = []
        for file, record in zip(files, records, strict=True):
            # A video's key refers to its last view only, so each view is checked separately.
            check_views = self._is_restoring and is_video(file.file)
            if not file.detections or (self._should_skip(record) and not check_views):
                self.skipped.append(file.make_skip_remark(record, name))
            elif is_removed and not self._is_restoring:
                self.skipped.append(file.make_remark(Reason.PERSON_REMOVED))
            elif file.key and self._is_excluded(repository, name, file.digest):
                self.skipped.append(file.make_remark(Reason.FACE_REMOVED))
            else:
                pending.append((file, file.detections))
                for reason, details in file.detections.warnings:
                    self.warnings.append(file.make_remark(reason, **details))
        selections = self._select_faces(repository, name, [detections for _, detections in pending])
        for (file, _), selection in zip(pending, selections, strict=True):
            if isinstance(selection, SelectionFailure):
                self.refused.append(file.make_remark(selection.reason, **selection.details))
                continue
            for crop, descriptor, box, time_seconds in zip(
                selection.crops,
                self._add_conditions(selection).descriptors,
                selection.boxes,
                selection.times,
                strict=True,
            ):
                location = FaceLocation(file.path, file.digest, box, time_seconds)
                self._add_face(repository, file, name, crop, descriptor, location)

    def _add_conditions(self, face: FaceObservation) -> FaceObservation:
        if face.quality_failure:
            return face
        backend = self.reader.configuration.create_backend()
        descriptors = backend.add_conditions(face.descriptors, face.crops, self.reader.networks)
        return replace(face, descriptors=descriptors)

    def _is_excluded(self, repository: GalleryRepository, name: str, digest: bytes | None) -> bool:
        """Check whether the file or crop with `digest` was removed from `name`, and stays out."""
        if self._is_restoring or not digest or not (person_id := repository.find_person_id(name)):
            return False
        return repository.history.was_removed_from(person_id, digest)

    def _should_skip(self, record: EnrollmentRecord | None) -> bool:
        return record is not None and (record.name is not None or not self._is_restoring)

    def _select_faces(
        self, repository: GalleryRepository, name: str, files: Sequence[FileDetections]
    ) -> list[FaceSelection]:
        if self.face_index is not None:
            return [select_face_by_index(file, self.face_index) for file in files]
        backend = self.reader.configuration.create_backend()

        def load_enrolled_descriptors() -> list[Array]:
            if not repository.has_person(name) or not repository.list_faces(name, limit=1):
                return []
            return [load_descriptors(repository, backend, self.reader.networks, name)]

        return select_faces(files, backend, load_enrolled_descriptors)

    def _add_face(
        self,
        repository: GalleryRepository,
        file: LabeledFile,
        name: str,
        crop: UInt8Array,
        descriptor: Array,
        location: FaceLocation,
    ) -> None:
        # A second key, of the pixels, matches a file that was saved again with other metadata.
        pixel_digest = compute_pixel_digest(crop)
        crop_key = compute_enrollment_key(self._salt, pixel_digest, file.label)
        if self._should_skip(record := repository.history.find_record(crop_key)):
            self.skipped.append(file.make_skip_remark(record, name))
            return
        face = repository.find_face_by_crop(crop)
        if not face and self._is_excluded(repository, name, pixel_digest):
            self.skipped.append(file.make_remark(Reason.FACE_REMOVED))
            return
        if face and face.name != name:
            reason = Reason.ENROLLED_UNDER_OTHER_NAME
            self.refused.append(file.make_remark(reason, face_id=face.id, name=face.name))
            return
        if face:
            self.skipped.append(file.make_remark(Reason.ALREADY_ENROLLED))
        else:
            face = repository.add_face(name, Path(file.file).name, crop, location)
            version = self.reader.configuration.create_backend().descriptor_version
            repository.set_descriptor(face.id, version, descriptor)
            self.new_faces.append((file.file, face))
        for key in filter(None, (file.key, crop_key)):
            repository.history.add_key(key, face.id)


def _batch_by_time(files: Iterator[LabeledFile]) -> Iterator[list[list[LabeledFile]]]:
    """Group whole identities into timed batches, because each commit waits for the disk."""
    batch, start_time = [], time.monotonic()
    for _, identity_files in groupby(files, key=lambda file: file.label):
        batch.append(list(identity_files))
        if time.monotonic() - start_time >= COMMIT_INTERVAL_SECONDS:
            yield batch
            batch, start_time = [], time.monotonic()
    if batch:
        yield batch


def _resolve_name(label: str, records: Sequence[EnrollmentRecord | None]) -> str:
    """Find the current name of the faces enrolled under `label`, which may have been renamed."""
    counts = Counter(
        record.name for record in filter(None, records) if record.name and not record.is_moved
    )
    return counts.most_common(1)[0][0] if counts else label
