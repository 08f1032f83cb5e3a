"""Selection of the enrolled person's face in each file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sparseface.gallery.acquisition.clustering import cluster_observations, compute_log_fmr
from sparseface.gallery.acquisition.observations import (
    FaceObservation,
    FileDetections,
    intervals_overlap,
)
from sparseface.gallery.acquisition.parameters import ACQUISITION
from sparseface.gallery.acquisition.subject_selection import select_subject
from sparseface.gallery.enrollment.parameters import ENROLLMENT
from sparseface.reasons import Reason, ReasonDetails
from sparseface.utils.typing import Array
lazy from sparseface.recognition.backend import FeatureBackend


@dataclass(frozen=True)
class SelectionFailure:
    """The reason why no face was selected in a file."""

    reason: Reason
    details: ReasonDetails = field(default_factory=dict)


type FaceSelection = FaceObservation | SelectionFailure


def select_face_by_index(file: FileDetections, face_index: int) -> FaceSelection:
    """Select the face that an answer numbers `face_index`."""
    if file.error:
        return SelectionFailure(file.empty_reason, file.error_details)
    if not 0 <= face_index < len(file.observations):
        return SelectionFailure(Reason.FACE_INDEX_OUT_OF_RANGE, {"face": face_index})
    observation = file.observations[face_index]
    failure = observation.quality_failure
    return SelectionFailure(failure) if failure else observation


def select_faces(
    files: Sequence[FileDetections],
    backend: FeatureBackend,
    load_enrolled_descriptors: Callable[[], list[Array]],
) -> list[FaceSelection]:
    """Select one person's face in each of their files.

    Parameters
    ----------
    files : sequence of FileDetections
        The files that have the person's label.
    backend : FeatureBackend
        Compares descriptors.
    load_enrolled_descriptors : callable
        Returns the person's stored descriptors. Called only if a file shows several faces.

    Returns
    -------
    list
        An observation or a failure for each file.
    """
    selections = [_select_single_face(file) for file in files]
    references: list[Array] = []
    if None in selections:
        references = load_enrolled_descriptors() + [
            face.descriptors for face in selections if isinstance(face, FaceObservation)
        ]
        group_files = [file for file, face in zip(files, selections, strict=True) if face is None]
        references = references or _find_subject_descriptors(group_files, backend)
    return [
        selection or _select_matching_face(file, references, backend)
        for file, selection in zip(files, selections, strict=True)
    ]


def _select_single_face(file: FileDetections) -> FaceSelection | None:
    """Resolve a file without references. Returns None if it shows several faces."""
    if not file.observations:
        return SelectionFailure(file.empty_reason, file.error_details)
    is_unusable = all(observation.quality_failure for observation in file.observations)
    return select_face_by_index(file, 0) if is_unusable or len(file.observations) == 1 else None


def _find_subject_descriptors(
    files: Sequence[FileDetections], backend: FeatureBackend
) -> list[Array]:
    files = [file.with_input_index(index) for index, file in enumerate(files)]
    subject = select_subject(files, cluster_observations(files, backend), strict=True)
    return [observation.descriptors for observation in subject]


def _select_matching_face(
    file: FileDetections, references: list[Array], backend: FeatureBackend
) -> FaceSelection:
    details: ReasonDetails = {"face_count": len(file.observations)}
    if not references:
        return SelectionFailure(Reason.NO_REFERENCE_FACE, details)
    descriptors = backend.concatenate_descriptors(references)
    stride = len(descriptors) // ENROLLMENT.max_selection_reference_count + 1
    vectors = backend.compute_vectors(descriptors[::stride])
    faces = [face for face in file.observations if not face.quality_failure]
    log_fmrs = [
        np.median(compute_log_fmr(backend, backend.compute_vectors(face.descriptors), vectors))
        for face in faces
    ]
    best_index, *other_indices = map(int, np.argsort(log_fmrs))
    best_face = faces[best_index]
    max_fmr = ENROLLMENT.dominant_face_fmr if best_face.is_dominant else ACQUISITION.clustering_fmr
    if log_fmrs[best_index] > np.log(max_fmr):
        return SelectionFailure(Reason.NO_MATCHING_FACE, details)
    # One person may have several tracks in a video, so only simultaneous faces compete.
    margins = [
        log_fmrs[index] - log_fmrs[best_index]
        for index in other_indices
        if intervals_overlap(best_face.interval, faces[index].interval)
    ]
    if margins and margins[0] < np.log(ENROLLMENT.min_fmr_ratio):
        return SelectionFailure(Reason.MULTIPLE_MATCHING_FACES, details)
    return best_face
