"""The results of identification."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from sparseface.reasons import Reason, ReasonDetails
lazy from sparseface.gallery.acquisition.inputs import SkippedFile
lazy from sparseface.gallery.acquisition.observations import TimeInterval
lazy from sparseface.gallery.identification.explanation import Explanation
lazy from sparseface.recognition.decision import MatchStrength
lazy from sparseface.utils.boxes import Box

type AnswerStatus = Literal["named", "unknown", "ambiguous", "mixed", "no_face"]


@dataclass(frozen=True)
class Candidate:
    """An enrolled person on an answer's candidate list.

    Attributes
    ----------
    name : str
        The person's name.
    score : float
        The score that ranks the candidates.
    residual : float
        The distance that is compared with the answer's `threshold`.
    """

    name: str
    score: float
    residual: float


@dataclass(frozen=True)
class View:
    """The contribution of one image, or of one frame of a track, to an answer.

    Attributes
    ----------
    file : str
        The file's name.
    input : int
        The file's index among the inputs.
    used : bool
        Whether the view contributed to the decision.
    reason : Reason or None
        Why it did not.
    unreadable : bool
        Whether the file could not be read.
    agreement : float or None
        Similarity to the best candidate, from 0 (an impostor's) to 1 (sufficient alone).
    closest : str or None
        The best candidate for this view alone.
    face, box, time
        The face's index in the file, its box in pixels, and its time in seconds.
    details : dict
        Values that complete `reason`.
    """

    file: str
    input: int
    used: bool
    reason: Reason | None = None
    unreadable: bool = False
    agreement: float | None = None
    closest: str | None = None
    face: int | None = None
    box: Box | None = None
    time: float | None = None
    details: ReasonDetails = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Answer:
    """The identity of a probe set.

    Attributes
    ----------
    status : {"named", "unknown", "ambiguous", "mixed", "no_face"}
        The outcome.
    name : str or None
        None unless `status` is "named".
    confidence : float
        One minus the probability that an impostor matches some enrolled person this well.
    reason : Reason or None
        Why there is no name.
    threshold : float or None
        The largest residual that is accepted.
    candidates : tuple of Candidate
        Best first.
    views : tuple of View
        One for each input, or for each selected frame of a track.
    file, face, box
        For one face or track: its file, its index there, and (left, top, width, height) in pixels.
    start, end : float or None
        A track's interval, in seconds.
    final : bool
        False for the interim answers of `Gallery.watch`.
    faces : tuple of Answer
        In the answer to a whole request, an answer for each person or track.
    explanation : Explanation or None
        Set by `explain=True`.
    details : dict
        Values that complete `reason`.
    margin, runner_up_margin : float or None
        The best candidate's lead over the threshold and over the next person, in standard
        deviations of the impostor score. `margin` is negative below the threshold.
    strength : {"borderline", "good", "strong"} or None
        For a name, the grade of the smaller margin: below 1, from 1, and from 3.
    duality_gap : float or None
        The relative duality gap of the code. None for a method with no certificate.
    warnings : tuple of SkippedFile
        The videos that were read only in part.
    """

    status: AnswerStatus
    name: str | None = None
    confidence: float = 0.0
    reason: Reason | None = None
    threshold: float | None = None
    candidates: tuple[Candidate, ...] = ()
    views: tuple[View, ...] = ()
    file: str | None = None
    face: int | None = None
    box: Box | None = None
    start: float | None = None
    end: float | None = None
    final: bool = True
    faces: tuple[Answer, ...] = ()
    explanation: Explanation | None = field(default=None, repr=False, compare=False)
    details: ReasonDetails = field(default_factory=dict, hash=False)
    margin: float | None = None
    runner_up_margin: float | None = None
    strength: MatchStrength | None = None
    duality_gap: float | None = None
    warnings: tuple[SkippedFile, ...] = ()

    @property
    def interval(self) -> TimeInterval | None:
        """A track's start and end."""
        return None if self.start is None or self.end is None else (self.start, self.end)

    def to_dict(self) -> dict[str, Any]:
        """Convert the answer to JSON-serializable values.

        Returns
        -------
        dict
            Every field but `explanation`.
        """
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        del values["explanation"]
        return values | {
            "candidates": [asdict(candidate) for candidate in self.candidates],
            "views": [asdict(view) for view in self.views],
            "warnings": [asdict(warning) for warning in self.warnings],
            "faces": [face.to_dict() for face in self.faces],
        }
