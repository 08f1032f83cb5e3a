"""Bodies of the routes about people and their enrolled faces."""

from sparseface.reasons import Reason, ReasonDetails
from sparseface.web.schemas.common import (
    JobOptions,
    PageOptions,
    PageSize,
    Rectangle,
    RequestSchema,
    ResponseSchema,
    RowId,
)


class Person(ResponseSchema):
    """An enrolled person."""

    name: str
    """The person's name, unique in the gallery."""
    n_faces: int
    """The number of their enrolled faces."""


class EnrolledFace(ResponseSchema):
    """A face stored in the gallery."""

    id: int
    """Identifies the face in `/api/faces/{face_id}`."""
    name: str
    """The person whom it shows."""
    source: str
    """The name of the file that it was enrolled from."""
    file: str | None
    """That file's absolute path; null for an upload."""
    box: Rectangle | None
    """Left, top, width and height of the face in that file, in pixels of the upright image."""
    time: float | None
    """The time of its video frame, in seconds."""


class PersonWithFaces(Person):
    """A person and their enrolled faces."""

    faces: list[EnrolledFace]
    """Oldest first."""


class Profile(ResponseSchema):
    """A person, with their face counts."""

    name: str
    """The person's name."""
    enrolled_face_count: int
    """The number of their enrolled faces."""
    library_face_count: int
    """The number of library faces that carry their name."""
    portrait: str
    """The path, under `/api/`, of an image of their face."""


class ResolvedName(ResponseSchema):
    """A name, in the gallery's spelling."""

    name: str
    """The person's name if there is one, otherwise the given name, trimmed."""
    exists: bool
    """Whether a person has this name, apart from case, spacing and underscores."""


class Removal(ResponseSchema):
    """The result of a deletion."""

    removed: list[EnrolledFace]
    """The faces that were deleted."""


class Remark(ResponseSchema):
    """A note about one file of an enrollment."""

    file: str | None
    """The file's name, or null if the note is about the person."""
    name: str | None
    """The person for whom the file was sent."""
    reason: str
    """The note, in English. Its wording may change."""
    reason_code: Reason
    """The note, as a stable code."""
    details: ReasonDetails
    """The values that `reason` mentions."""


class Enrolment(ResponseSchema):
    """The result of an enrollment."""

    added: list[EnrolledFace]
    """The faces that were stored."""
    skipped: list[Remark]
    """Files that needed no action, such as those already enrolled."""
    refused: list[Remark]
    """Files that could not be used."""
    warnings: list[Remark]
    """Stored faces that may have the wrong name."""


class FaceUpdate(RequestSchema):
    """The new owner of a face."""

    name: str
    """A name that differs from a person's only in case or spacing means that person."""


class PersonUpdate(RequestSchema):
    """A new name for a person."""

    name: str
    """The new name."""
    merge: bool = False
    """If another person has that name, merge the two."""


class EnrollmentOptions(JobOptions):
    face: int | None = None
    """Enroll this face of a single file, as numbered by an answer's `face`."""
    again: bool = False
    """Restore faces that were removed earlier."""


class PeopleOptions(RequestSchema):
    query: str | None = None
    """Only names that contain all these words, in any order and case, with or without accents."""
    limit: PageSize | None = None
    """The maximum number of people. By default, all."""
    after: str | None = None
    """The last name of the previous page."""


class ProfileOptions(PageOptions):
    query: str | None = None
    """As for `/api/people`."""


class EnrolledFaceOptions(RequestSchema):
    limit: PageSize | None = None
    """The maximum number of faces. By default, all."""
    after: RowId | None = None
    """The last `id` of the previous page."""
