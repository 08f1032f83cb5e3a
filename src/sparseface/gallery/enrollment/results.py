"""The result of an enrollment."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from sparseface.gallery.storage.records import EnrolledFace
from sparseface.reasons import Reason, ReasonDetails

PREVIOUSLY_ENROLLED_REASONS = frozenset(
    {Reason.ALREADY_ENROLLED, Reason.FACE_MOVED, Reason.FACE_REMOVED, Reason.PERSON_REMOVED}
)


@dataclass(frozen=True)
class Remark:
    """The outcome for a file that was skipped or refused, or a warning.

    Attributes
    ----------
    file : str or None
        The file, or None for a warning about a person.
    name : str or None
        The name under which the file was submitted.
    reason : Reason
        The reason code.
    details : dict
        The values that complete the reason.
    """

    file: str | None
    name: str | None
    reason: Reason
    details: ReasonDetails = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Enrolment:
    """The result of `Gallery.enroll` and `Gallery.enroll_people`.

    Attributes
    ----------
    added : tuple of EnrolledFace
        The new faces.
    skipped : tuple of Remark
        Files that required no change, or are not images or videos.
    refused : tuple of Remark
        Files that could not be used.
    warnings : tuple of Remark
        Videos that were read in part, and possible labeling errors among the new faces.
    """

    added: tuple[EnrolledFace, ...] = ()
    skipped: tuple[Remark, ...] = ()
    refused: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()

    @property
    def failed(self) -> bool:
        """Whether no image was added, and none had been enrolled before."""
        is_known = any(remark.reason in PREVIOUSLY_ENROLLED_REASONS for remark in self.skipped)
        return not self.added and not is_known

    @property
    def skipped_counts(self) -> dict[Reason, int]:
        """The number of skipped and refused files for each reason."""
        files = {(remark.file, remark.reason): None for remark in self.skipped + self.refused}
        return dict(Counter(reason for _, reason in files))

    def to_dict(self) -> dict[str, Any]:
        """Convert the result for JSON serialization.

        Returns
        -------
        dict
            A list of dictionaries for each attribute.
        """
        return {key: list(values) for key, values in asdict(self).items()}
