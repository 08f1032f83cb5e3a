"""The result types of the photo library."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any

from sparseface.gallery.acquisition.inputs import SkippedFile
from sparseface.reasons import Reason
lazy from sparseface.utils.boxes import Box


class LabelSource(StrEnum):
    """Where a face's name comes from."""

    USER = auto()
    XMP = auto()
    AUTOMATIC = auto()


@dataclass(frozen=True)
class LibraryFace:
    """A detection: a face in a photo, or a track in a video.

    Attributes
    ----------
    id : int
        The detection's id.
    file : str
        The absolute path.
    box : (left, top, width, height) or None
        In pixels of the upright image, or of the frame at `time`. None for an aligned crop.
    start, end : float or None
        A track's interval, in seconds.
    name : str or None
        The person.
    label_source : LabelSource or None
        Where `name` comes from.
    cluster : int or None
        The id of its cluster. None if it is alone.
    file_id : int
        The id of the file's content.
    time : float or None
        The time of a track's best frame, in seconds.
    suggested_name : str or None
        For an unnamed face, the person whom its cluster nearly matches.
    """

    id: int
    file: str
    box: Box | None
    start: float | None
    end: float | None
    name: str | None
    label_source: LabelSource | None
    cluster: int | None
    file_id: int
    time: float | None
    suggested_name: str | None


@dataclass(frozen=True)
class LibraryFile:
    """An indexed photo or video. Duplicates are one file.

    Attributes
    ----------
    id : int
        The id of the content.
    path : str
        The first of its absolute paths.
    is_video : bool
        Whether it is a video.
    width, height : int or None
        A photo's upright size, in pixels.
    faces : tuple of LibraryFace
        The faces that are not ignored.
    """

    id: int
    path: str
    is_video: bool
    width: int | None
    height: int | None
    faces: tuple[LibraryFace, ...]


@dataclass(frozen=True)
class FaceCluster:
    """Unnamed faces that appear to show one person.

    Attributes
    ----------
    id : int
        Never reused. It changes when most of the cluster's faces do.
    face_count : int
        The faces that are not ignored.
    suggested_name : str or None
        The person whom the cluster nearly matches.
    detections : tuple of int
        A few of its faces, best first.
    """

    id: int
    face_count: int
    suggested_name: str | None
    detections: tuple[int, ...]


@dataclass(frozen=True)
class LibraryPerson:
    """A person's `name`, their `face_count` in the library, and one representative `detection`."""

    name: str
    face_count: int
    detection: int


@dataclass(frozen=True)
class LibrarySummary:
    """The size and state of a library.

    Attributes
    ----------
    directories : tuple of str
        The indexed directories.
    file_count : int
        Files with distinct contents.
    face_count, named_face_count : int
        The faces that are not ignored, and those of them that have a name.
    cluster_count : int
        Unnamed clusters of several faces.
    suggestion_count : int
        Clusters of any size with a suggested name.
    can_undo : bool
        Whether there is a decision to undo.
    revision : str
        Changes with every write to the gallery.
    """

    directories: tuple[str, ...]
    file_count: int
    face_count: int
    named_face_count: int
    cluster_count: int
    suggestion_count: int
    can_undo: bool
    revision: str


@dataclass(frozen=True)
class IndexReport:
    """The result of `Library.index`.

    Attributes
    ----------
    file_count : int
        The photos and videos in the directories.
    scanned_count : int
        Those that were decoded, because their content was new.
    removed_count : int
        The contents that have left the library.
    imported_label_count : int
        The names that were read from XMP.
    skipped, warnings : tuple of SkippedFile
        The files that were not read, and those that were read in part.
    offline_directories : tuple of str
        Directories that are missing, empty or unmounted. Their files stay in the library.
    summary : LibrarySummary
        The library afterwards.
    """

    file_count: int
    scanned_count: int
    removed_count: int
    imported_label_count: int
    skipped: tuple[SkippedFile, ...]
    warnings: tuple[SkippedFile, ...]
    offline_directories: tuple[str, ...]
    summary: LibrarySummary

    @property
    def skipped_counts(self) -> dict[Reason, int]:
        """The number of skipped files, by reason."""
        return dict(Counter(file.reason for file in self.skipped))

    def to_dict(self) -> dict[str, Any]:
        """Convert the fields and `skipped_counts` to JSON-serializable values."""
        return asdict(self) | {"skipped_counts": self.skipped_counts}


@dataclass(frozen=True)
class ExportReport:
    """The sidecars `written`, the number of photos with current ones, and the photos `skipped`."""

    written: tuple[str, ...]
    unchanged_count: int
    skipped: tuple[SkippedFile, ...]

    def to_dict(self) -> dict[str, Any]:
        """Convert the report to JSON-serializable values."""
        return asdict(self)


class Page[T](list[T]):
    """A list whose `next_cursor` is the `after` of the following page, or None at the end."""

    def __init__(self, items: Iterable[T], next_cursor: str | None = None) -> None:
        super().__init__(items)
        self.next_cursor = next_cursor
