"""Bodies of the identification routes."""

from typing import Literal

from pydantic import Field

from sparseface.gallery.identification.results import AnswerStatus
from sparseface.reasons import Reason, ReasonDetails
from sparseface.web.schemas.common import FileRemark, JobOptions, Rectangle, ResponseSchema
from sparseface.web.schemas.explanation import Explanation


class ProbeOptions(JobOptions):
    each: bool = False
    """Answer separately for each face of each file."""
    false_accept_rate: float = 0.01
    """The fraction of impostors that may be given a name (FPIR)."""


class IdentifyOptions(ProbeOptions):
    explain: bool = False
    """Add `explanation` and, without `each`, `stills`."""


class ExplainOptions(ProbeOptions):
    answer: int | None = Field(None, ge=0)
    """Draw this item of the answer's `faces` first, and number the faces from 1, like the page."""


class FaceBox(ResponseSchema):
    """The location of a face in a still."""

    answer: int
    """The index of the face's answer in `faces`."""
    box: Rectangle
    """Left, top, width and height, as fractions of the still's size."""
    used: bool
    """Whether this view counted toward that answer. If not, it may show someone else."""


class Still(ResponseSchema):
    """A thumbnail of a photo or of a video frame."""

    label: str
    """The file's name and, for a frame, its time."""
    picture: bytes
    """The upright image, as a JPEG."""
    marks: list[FaceBox]
    """The faces in it."""


class Candidate(ResponseSchema):
    """An enrolled person who was compared with the probe."""

    name: str
    """The person's name."""
    score: float
    """The similarity score that ranks the candidates; higher is more similar."""
    residual: float
    """How much of the probe this person leaves unexplained. A name needs at most `threshold`."""


class View(ResponseSchema):
    """The outcome for one image, or one frame of a track."""

    file: str
    """The file's name."""
    input: int
    """The index of the file in the request, from 0."""
    used: bool
    """Whether the view counted toward the answer."""
    reason: str | None
    """Why it was not used, in English. Its wording may change."""
    reason_code: Reason | None
    """Why it was not used, as a stable code."""
    details: ReasonDetails
    """The values that `reason` mentions."""
    unreadable: bool
    """Whether the file could not be decoded."""
    agreement: float | None
    """Agreement with the best candidate, from 0 to 1; null if the view was not compared."""
    closest: str | None
    """The person whom this view alone resembles most."""
    face: int | None
    """The index of the face in its file, from 0."""
    box: Rectangle | None
    """Left, top, width and height of the face, in pixels of the upright image."""
    time: float | None
    """The time of the frame in seconds; null for a photo."""


class Answer(ResponseSchema):
    """Who a probe shows: the object that `sparseface identify --json` prints."""

    status: AnswerStatus
    """`named`: an enrolled person. `unknown`: nobody is similar enough. `ambiguous`: several are
    about equally similar. `mixed`: several people, listed under `faces`. `no_face`: no usable
    face."""
    name: str | None
    """The person's name; null unless `status` is `named`."""
    confidence: float
    """One minus the probability that an impostor matches as well as the best candidate. It is not
    the probability that the name is right."""
    strength: Literal["borderline", "good", "strong"] | None
    """For a name, the grade of the smaller of the two margins: below 1, from 1, and from 3."""
    margin: float | None
    """The best candidate's lead over the threshold, in standard deviations of the impostor score.
    It is negative below the threshold."""
    runner_up_margin: float | None
    """The best candidate's lead over the next person, in the same unit."""
    duality_gap: float | None
    """The relative duality gap of the sparse code; null for a method without a certificate."""
    reason: str | None
    """Why there is no name, in English. Its wording may change."""
    reason_code: Reason | None
    """Why there is no name, as a stable code."""
    details: ReasonDetails
    """The values that `reason` mentions."""
    threshold: float | None
    """The largest residual that is given a name."""
    candidates: list[Candidate]
    """The most similar people, best first."""
    views: list[View]
    """The outcome for each file, or for each view of one face."""
    file: str | None
    """The file's name, in an answer about one face in one file."""
    face: int | None
    """The index of that face in its file, from 0."""
    box: Rectangle | None
    """Left, top, width and height of that face, in pixels of the upright image."""
    start: float | None
    """When a track begins in its video, in seconds."""
    end: float | None
    """When a track ends in its video, in seconds."""
    final: bool
    """Always true over HTTP: only a live stream has interim answers."""
    faces: list[Answer]
    """An answer for each person or track seen, in the answer to a whole request."""
    warnings: list[FileRemark]
    """Videos that could be read only in part."""
    explanation: Explanation | None = None
    """The evidence, as the page draws it. Present only with `explain=true`."""
    stills: list[Still] | None = None
    """Thumbnails with the face boxes. Present only with `explain=true` and without `each`."""
