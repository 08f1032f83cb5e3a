"""One-to-one verification, without a gallery."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from sparseface.errors import InputError
from sparseface.gallery.acquisition.clustering import cluster_observations
from sparseface.gallery.acquisition.inputs import Inputs, convert_to_uploads
from sparseface.gallery.acquisition.observations import FaceObservation, FileDetections
from sparseface.gallery.acquisition.reader import FaceReader
from sparseface.gallery.acquisition.subject_selection import select_subject
from sparseface.gallery.identification.cohort_cache import load_configuration
from sparseface.gallery.identification.parameters import IDENTIFICATION
from sparseface.io.images import ChannelOrder
from sparseface.recognition.backend import FeatureBackend
from sparseface.utils.typing import Array
from sparseface.vision.embedder import EmbedderSource
from sparseface.vision.faces import compute_prominence
from sparseface.vision.networks import get_networks


@dataclass(frozen=True)
class Verification:
    """Whether two inputs show one person.

    Attributes
    ----------
    is_match : bool
        Whether `score` reaches `threshold`.
    score : float
        The similarity of the two subjects. Its scale depends on the embedder.
    threshold : float
        The score that different people reach at the requested false match rate.
    """

    is_match: bool
    score: float
    threshold: float


def verify(
    first: Inputs,
    second: Inputs,
    false_match_rate: float = 0.001,
    embedder: EmbedderSource = None,
    *,
    channels: ChannelOrder | None = None,
) -> Verification:
    """Decide whether two images, videos or directories show the same person.

    Parameters
    ----------
    first, second : path, bytes, PIL image, array or a list of them
        Each shows one subject, from one or several views. Bystanders are ignored.
    false_match_rate : float
        The fraction of pairs of different people that may match.
    embedder : path-like or Embedder, optional
        An ONNX embedding network. SFace by default.
    channels : {"rgb", "bgr"}, optional
        The channel order of color arrays.

    Returns
    -------
    Verification

    Raises
    ------
    InputError
        If an input is unreadable, has no usable face, or has several people and no clear subject.
        A photo's somewhat more prominent face counts as its subject only if it matches.
    """
    if not isinstance(false_match_rate, Real) or not 0 < false_match_rate < 1:
        raise InputError(f"false_match_rate={false_match_rate!r} must be between 0 and 1")
    networks = get_networks(embedder)
    configuration = load_configuration(networks)
    reader = FaceReader(configuration, networks, channels, max_crop_count=0)
    backend = configuration.create_backend()
    subjects = [_read_subject(reader, backend, inputs) for inputs in (first, second)]
    score, threshold = backend.verify_descriptors(
        subjects[0].descriptors, subjects[1].descriptors, false_match_rate
    )
    is_match = bool(score >= threshold)
    for subject in subjects:
        if subject.ambiguity and not is_match:  # The intended person may be the other one.
            raise InputError(subject.ambiguity)
    return Verification(is_match, float(score), float(threshold))


@dataclass(frozen=True)
class _Subject:
    descriptors: Array
    ambiguity: str | None = None  # the error message, if another face may be the subject


def _read_subject(reader: FaceReader, backend: FeatureBackend, inputs: Inputs) -> _Subject:
    """Select the one person whom `inputs` show."""
    if not (uploads := convert_to_uploads(inputs)):
        raise InputError(f"there are no images or videos in {inputs!r}")
    source_name = uploads[0].name + (f" and {len(uploads) - 1:,} more" if uploads[1:] else "")
    files = [
        file
        for file in reader.read_files(uploads, None)
        if any(not face.quality_failure for face in file.observations)
    ]
    if not files:
        raise InputError(f"{source_name}: no face is large, sharp and complete enough to verify")
    clusters = cluster_observations(files, backend)
    for strict in (False, True):  # Only the strict selection finds the subject of a video.
        subject = select_subject(files, clusters, strict=strict)
        if descriptors := [face.descriptors for face in subject if not face.quality_failure]:
            return _Subject(np.concatenate(descriptors))
    message = f"{source_name}: several people appear, and none is the clear subject"
    if len(files) == 1 and (face := _find_likely_subject(files[0])):
        return _Subject(face.descriptors, message)
    raise InputError(message)


def _find_likely_subject(file: FileDetections) -> FaceObservation | None:
    """Return a photo's most prominent face, if it is usable and leads the next one."""
    if file.image_size is None or len(file.observations) < 2:
        return None
    boxes = [face.boxes[0] for face in file.observations]
    prominences = [compute_prominence(box, file.image_size) if box else 0.0 for box in boxes]
    *_, runner_up, best = np.argsort(prominences)
    if prominences[best] < IDENTIFICATION.min_likely_subject_ratio * prominences[runner_up]:
        return None
    face: FaceObservation = file.observations[best]
    return None if face.quality_failure else face
