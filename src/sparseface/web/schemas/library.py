"""Bodies of the routes that list and label the library's faces."""

from typing import Literal

from pydantic import Field

from sparseface.web.limits import MAX_THUMBNAIL_SIDE
from sparseface.web.schemas.common import (
    PageOptions,
    Rectangle,
    RequestSchema,
    ResponseSchema,
    RowId,
)


class LibrarySummary(ResponseSchema):
    """The size of the library."""

    directories: list[str]
    """The indexed directories."""
    file_count: int
    """The number of photos and videos."""
    face_count: int
    """The number of faces in them."""
    named_face_count: int
    """The number of faces that have a name."""
    cluster_count: int
    """The number of unnamed clusters of two or more faces."""
    suggestion_count: int
    """The number of unnamed clusters that have a suggested name."""
    can_undo: bool
    """Whether there is a decision to undo."""


class FaceCluster(ResponseSchema):
    """Unnamed faces that probably show one person."""

    id: int
    """Identifies the cluster. An ID is never reused for other faces."""
    face_count: int
    """The number of its faces."""
    suggested_name: str | None
    """A person whom it resembles, though not enough to be named automatically."""
    detections: list[int]
    """The IDs of up to six of its faces, best first."""


class LibraryFace(ResponseSchema):
    """One face in a photo, or one track in a video."""

    id: int
    """The detection ID, as in `/api/library/faces/{detection_id}`."""
    file: str
    """The absolute path of its file."""
    file_id: int
    """Identifies the file in `/api/library/files/{file_id}`."""
    box: Rectangle
    """Left, top, width and height, in pixels of the upright image."""
    time: float | None
    """The time of the video frame that `box` refers to, in seconds."""
    start: float | None
    """When the track begins, in seconds; null in a photo."""
    end: float | None
    """When the track ends, in seconds; null in a photo."""
    name: str | None
    """The person whom it shows, if known."""
    label_source: Literal["user", "xmp", "automatic"] | None
    """Where `name` comes from."""
    suggested_name: str | None
    """A person whom an unnamed face resembles."""
    cluster: int | None
    """The ID of its cluster; null if it is alone."""


class LibraryFile(ResponseSchema):
    """A photo or video. Identical copies are one file."""

    id: int
    """Identifies the file in `/api/library/files/{file_id}`."""
    path: str
    """Its absolute path."""
    is_video: bool
    """Whether it is a video."""
    faces: list[LibraryFace]
    """Its faces, without the ignored ones."""


class LibraryFileDetails(LibraryFile):
    """A photo or video, with its dimensions."""

    width: int
    """The width of the upright image, in pixels."""
    height: int
    """The height of the upright image, in pixels."""
    duration: float | None
    """A video's length in seconds, if it declares one."""


class LabelResult(ResponseSchema):
    """The result of a decision."""

    face_count: int
    """The number of faces that it applied to."""
    name: str | None = None
    """The name that they were given, in the gallery's spelling."""


class ClusterResult(ResponseSchema):
    """The result of a merge or a split."""

    cluster: int
    """The ID of the cluster that the faces now form."""


class SelectionRequest(RequestSchema):
    """Some faces of the library."""

    clusters: list[RowId] = Field(default_factory=list)
    """Cluster IDs."""
    detections: list[RowId] = Field(default_factory=list)
    """Detection IDs."""
    expected_face_count: int | None = None
    """If the selection now has another number of faces, nothing changes and the status is 409."""


class LabelRequest(SelectionRequest):
    """Some faces of the library, and a person."""

    name: str
    """A name that differs from a person's only in case or spacing means that person."""


class MergeRequest(RequestSchema):
    """Clusters that show one person."""

    clusters: list[RowId]
    """Cluster IDs."""


class SplitRequest(RequestSchema):
    """Faces that do not belong in their cluster."""

    detections: list[RowId]
    """Detection IDs."""


class NewFaceRequest(RequestSchema):
    """A face that the detector missed."""

    name: str
    """The person whom it shows."""
    box: Rectangle
    """Left, top, width and height, in pixels of the upright image."""
    time: float | None = Field(None, ge=0)
    """The time of the video frame, in seconds."""


class ClusterOptions(PageOptions):
    min_size: RowId = 2
    """The minimum number of faces."""


class SuggestionOptions(PageOptions):
    name: str | None = None
    """Only the suggestions for this person."""


class FaceOptions(PageOptions):
    cluster: RowId | None = None
    """Only the faces of this cluster."""
    name: str | None = None
    """Only the faces of this person."""


class FileOptions(PageOptions):
    person: list[str] = Field(default_factory=list)
    """Only files that show this person. Repeat it for files that show several together."""


class ThumbnailOptions(RequestSchema):
    max_side: int = Field(1024, ge=16, le=MAX_THUMBNAIL_SIDE)
    """The maximum width and height, in pixels."""
    time: float | None = Field(None, ge=0, lt=1e7)
    """The time of a video's frame, in seconds. By default, that of its first face."""
