"""The JSON form of `drawing.view_model`."""

from pydantic import Field

from sparseface.web.schemas.common import ResponseSchema


class ViewCard(ResponseSchema):
    """One view of the probe."""

    number: int
    """Its position among the compared views, from 1."""
    label: str
    """The file's name and, for a frame, its time."""
    picture: bytes = Field(validation_alias="image")
    """The face crop as a JPEG, tinted where it is occluded."""
    used: bool
    """Whether it counted toward the answer."""
    agreement: float
    """Agreement with the best candidate, from 0 to 1."""
    covered: float = Field(validation_alias="occluded_fraction")
    """The fraction of the face that was ignored as occluded."""
    remark: str = Field(validation_alias="caption")
    """A caption, in English."""


class AtomCard(ResponseSchema):
    """An enrolled face with a positive coefficient in the sparse code."""

    face: int = Field(validation_alias="face_id")
    """The enrolled face's `id`."""
    name: str
    """The person whom it shows."""
    weight: float
    """Its mean coefficient over the used views."""
    picture: bytes = Field(validation_alias="image")
    """Its crop, as a JPEG."""


class ResidualBar(ResponseSchema):
    """A candidate's residual."""

    name: str
    """The candidate's name."""
    residual: float
    """How much of the probe this person leaves unexplained."""
    passes: bool = Field(validation_alias="is_accepted")
    """Whether the residual is within the answer's `threshold`."""


class CodeRow(ResponseSchema):
    """One row of the sparse code."""

    name: str
    """The person to whom the row belongs."""
    face: int | None = Field(validation_alias="face_id")
    """The enrolled face's `id`; null for a candidate without any coefficient."""
    weights: list[float]
    """The face's coefficient in each view of the `views` panel."""


class Panel[Item](ResponseSchema):
    """One part of an explanation."""

    title: str
    """Its heading, in English."""
    caption: str
    """How to read it, and whether items were omitted."""
    items: list[Item]
    """What it shows."""


class Panels(ResponseSchema):
    """The evidence behind an answer."""

    views: Panel[ViewCard]
    """The probe's views."""
    carriers: Panel[AtomCard] = Field(validation_alias="atoms")
    """The enrolled faces with the largest coefficients."""
    residuals: Panel[ResidualBar]
    """The best candidates against the threshold."""
    code: Panel[CodeRow]
    """The coefficient matrix."""


class Explanation(ResponseSchema):
    """An answer as the page shows it."""

    title: str
    """The name, or the status in English."""
    summary: str
    """One sentence on the strength of the match, or on why there is no name."""
    notes: list[str]
    """Files that were not used, each with the reason."""
    panels: Panels | None
    """Null unless one person's views were compared with the gallery."""
