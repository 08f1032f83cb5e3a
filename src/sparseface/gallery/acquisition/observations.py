"""The faces detected in a file, with their descriptors."""

from dataclasses import dataclass, replace

from sparseface.reasons import Reason, ReasonDetails
from sparseface.utils.boxes import Box
from sparseface.utils.typing import Array, UInt8Array

type TimeInterval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class FaceObservation:
    """One person in one file: a face in an image, or the selected views of a track in a video.

    Attributes
    ----------
    file : str
        The file's name.
    face_index : int
        The index among the file's observations.
    crops : tuple of arrays
        The aligned crops, best first. The reader may retain fewer crops than there are views.
    descriptors : array of shape (view_count, descriptor_size)
        Empty if `quality_failure` is set.
    boxes, times : tuple
        Each view's box in pixels, and its time in seconds.
    interval : (float, float) or None
        A track's start and end, in seconds.
    is_dominant : bool
        Whether the face is much more prominent than any other in its image.
    quality_failure : Reason or None
        Why the face cannot be identified.
    input_index : int
        The file's index among the inputs of a request.
    quality : float
        Of the best view, from 0 to 1.
    """

    file: str
    face_index: int
    crops: tuple[UInt8Array, ...]
    descriptors: Array
    boxes: tuple[Box | None, ...] = (None,)
    times: tuple[float | None, ...] = (None,)
    interval: TimeInterval | None = None
    is_dominant: bool = False
    quality_failure: Reason | None = None
    input_index: int = 0
    quality: float = 1.0


@dataclass(frozen=True, eq=False)
class FileDetections:
    """The observations in one file, or the `error` that prevented reading it.

    `image_size` is a photo's upright width and height. `warnings` say why a video was read in part.
    """

    file: str
    observations: tuple[FaceObservation, ...] = ()
    error: str | None = None
    input_index: int = 0
    image_size: tuple[int, int] | None = None
    warnings: tuple[tuple[Reason, ReasonDetails], ...] = ()

    @property
    def empty_reason(self) -> Reason:
        """The reason to report if there are no observations."""
        return Reason.NO_FACE if self.error is None else Reason.UNREADABLE

    @property
    def error_details(self) -> ReasonDetails:
        """The details of `empty_reason`."""
        return {} if self.error is None else {"error": self.error}

    def with_input_index(self, input_index: int) -> FileDetections:
        """Return a copy with `input_index`, which distinguishes inputs that have the same name."""
        observations = tuple(replace(face, input_index=input_index) for face in self.observations)
        return replace(self, observations=observations, input_index=input_index)


def intervals_overlap(first: TimeInterval | None, second: TimeInterval | None) -> bool:
    """Return whether two faces of one file are visible at the same time.

    Faces in an image have no interval, and always are.
    """
    return not first or not second or (first[0] <= second[1] and second[0] <= first[1])
