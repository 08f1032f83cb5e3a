"""Bodies of the routes about the whole gallery."""

from sparseface.web.schemas.common import RequestSchema, ResponseSchema
from sparseface.web.schemas.indexing import IndexingStatus
from sparseface.web.schemas.library import LibrarySummary
from sparseface.web.schemas.people import Person


class GalleryUpdate(RequestSchema):
    """The kind of images that an empty gallery will hold."""

    aligned: bool
    """True for aligned face crops, false for photos and videos."""


class GalleryDescription(ResponseSchema):
    file: str
    """The name of the gallery file, without its directory."""
    aligned: bool
    """True if images are aligned face crops, false if faces are detected in photos."""
    features: str
    """The feature backend: `network` or `gradients`."""
    network: str | None
    """The embedding network, or null if the gallery uses none or is empty."""
    upload_limit: int
    """The maximum size of a request that uploads files, in bytes."""


class GallerySummary(GalleryDescription):
    """The configuration and the people of the gallery."""

    n_faces: int
    """The number of enrolled faces."""
    people: list[Person]
    """Every person, by name."""


class ServerStatus(GalleryDescription):
    """The state of the gallery and the server, without any list that grows with the gallery."""

    revision: str
    """Changes with every write to the gallery, by any program."""
    enrollment_revision: str
    """Changes only with the people or their enrolled faces."""
    person_count: int
    """The number of people."""
    face_count: int
    """The number of enrolled faces."""
    upload_file_limit: int
    """The maximum number of files in one request."""
    upload_suffixes: list[str]
    """The file name suffixes of the images and videos that this gallery reads."""
    library: LibrarySummary
    """The directories and the counts of the library."""
    indexing: IndexingStatus | None
    """Null until this server has started to index."""
