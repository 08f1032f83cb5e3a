"""Tuned constants and limits of identification."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentificationParameters:
    """Tuned constants and limits of identification.

    Attributes
    ----------
    max_file_count : int
        Files in one probe set.
    min_subject_time_fraction : float
        The fraction of all faces' screen time that the subject of a request with videos exceeds.
    image_duration : float
        Seconds of screen time that one image counts for.
    max_support_faces : int
        Enrolled faces listed in an explanation.
    max_named_tracks : int
        Named tracks that a stream retains, to keep their names unique.
    min_likely_subject_ratio : float
        The prominence, over the next face's, of a face that `verify` tries as the subject.
    """

    max_file_count: int = 1000
    min_subject_time_fraction: float = 2 / 3
    image_duration: float = 1.0
    max_support_faces: int = 12
    max_named_tracks: int = 256
    min_likely_subject_ratio: float = 1.25


IDENTIFICATION = IdentificationParameters()
