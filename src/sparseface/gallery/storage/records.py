"""The record types of a gallery."""

from dataclasses import dataclass

lazy from sparseface.utils.boxes import Box


@dataclass(frozen=True)
class Person:
    """An enrolled identity.

    Attributes
    ----------
    name : str
        The unique name.
    n_faces : int
        The number of enrolled faces.
    """

    name: str
    n_faces: int


@dataclass(frozen=True)
class EnrolledFace:
    """A stored face.

    Attributes
    ----------
    id : int
        A stable identifier, which is never reused.
    name : str
        The name of its person.
    source : str
        The name of the file that it was enrolled from, without the directory.
    file : str or None
        The absolute path of that file at the time. None for an upload or an array, and for a face
        enrolled in format 1.
    box : (left, top, width, height) or None
        The face's box in that file, in pixels. None for an aligned crop, and in format 1.
    time : float or None
        The time of the face's frame in a video, in seconds.
    """

    id: int
    name: str
    source: str
    file: str | None = None
    box: Box | None = None
    time: float | None = None


@dataclass(frozen=True)
class FaceLocation:
    """Where a face was detected: its file's absolute path and SHA-256, its box and its time."""

    file_path: str | None = None
    file_digest: bytes | None = None
    box: Box | None = None
    time: float | None = None


@dataclass(frozen=True)
class GalleryStatus:
    """The configuration and size of a gallery.

    Attributes
    ----------
    revision : str
        Changes with every write, by any process.
    snapshot_revision : str
        Changes only with the people, their enrolled faces or the configuration.
    person_count, face_count : int
        The number of people and of enrolled faces.
    aligned : bool
        Whether the gallery holds aligned crops.
    features : {"network", "gradients"}
        The feature backend.
    network : str or None
        The name of the embedder, once one is recorded.
    """

    revision: str
    snapshot_revision: str
    person_count: int
    face_count: int
    aligned: bool
    features: str
    network: str | None


@dataclass(frozen=True)
class EnrollmentRecord:
    """The current state of a previously enrolled image. `name` is None if its face was removed."""

    name: str | None
    is_moved: bool
