"""The enrollment operations of `Gallery`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparseface.errors import InputError
from sparseface.gallery.acquisition.context import GalleryContext
from sparseface.gallery.acquisition.inputs import Inputs
from sparseface.gallery.enrollment.enroller import Enroller
from sparseface.gallery.enrollment.manifest import EnrollmentManifest
from sparseface.gallery.enrollment.results import Enrolment
from sparseface.gallery.enrollment.review import review_labels
from sparseface.io.images import ChannelOrder
from sparseface.utils.typing import ProgressCallback, StrPath


def enroll_person(
    context: GalleryContext, name: str, inputs: Inputs, *, face_index: int | None, **options: Any
) -> Enrolment:
    """Implement `Gallery.enroll`."""
    manifest = EnrollmentManifest.from_mapping({name: inputs})
    if face_index is not None and (file_count := len(manifest.labeled_uploads)) > 1:
        raise InputError(f"face={face_index} selects a face in one file, not in {file_count}")
    return _enroll_manifest(
        context, manifest, face_index=face_index, is_single_person=True, **options
    )


def enroll_people(
    context: GalleryContext, people: StrPath | Mapping[str, Inputs], **options: Any
) -> Enrolment:
    """Implement `Gallery.enroll_people`."""
    if isinstance(people, Mapping):
        return _enroll_manifest(context, EnrollmentManifest.from_mapping(people), **options)
    manifest = EnrollmentManifest.from_directory(Path(people))
    return _enroll_manifest(context, manifest, follow_renames=True, **options)


def _enroll_manifest(
    context: GalleryContext,
    manifest: EnrollmentManifest,
    channels: ChannelOrder | None,
    progress: ProgressCallback | None,
    **enroller_options: Any,
) -> Enrolment:
    uploads = manifest.labeled_uploads
    reader = context.create_reader(channels, progress if len(uploads) == 1 else None)
    enroller = Enroller(context.store, reader, **enroller_options)
    enroller.enroll_files(uploads, progress)
    return Enrolment(
        added=tuple(face for _, face in enroller.new_faces),
        skipped=(*dict.fromkeys(enroller.skipped), *manifest.skipped),
        refused=(*manifest.refused, *enroller.refused),
        warnings=(*enroller.warnings, *review_labels(context, enroller.new_faces)),
    )
