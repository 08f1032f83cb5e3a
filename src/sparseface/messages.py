"""English text for reason codes. Only `cli`, `web` and `drawing` import this module."""

from collections.abc import Mapping
from typing import Any

from sparseface.reasons import Reason

REASON_TEMPLATES = {
    Reason.UNREADABLE: "{error}",
    Reason.UNSUPPORTED_FILE_TYPE: "not an image or a video",
    Reason.CAMERA_RAW_FILE: "a camera raw file",
    Reason.SYSTEM_DIRECTORY: "a recycle bin, a snapshot or another system directory",
    Reason.DIRECTORY_LINK_LOOP: "a link to a parent directory, or to one that is read separately",
    Reason.BROKEN_LINK: "a broken link",
    Reason.VIDEO_TRUNCATED: (
        "the video is truncated: {decoded_seconds:.1f} of {expected_seconds:.1f} s could be read"
    ),
    Reason.VIDEO_PACKETS_SKIPPED: "the video is damaged; skipped packets: {packet_count}",
    Reason.XMP_UNREADABLE: "its XMP cannot be read: {error}",
    Reason.XMP_UNWRITABLE: "its sidecar cannot be written: {error}",
    Reason.FILE_CHANGED: "changed or missing since it was indexed",
    Reason.NO_FACE: "no face was found",
    Reason.FACE_TOO_SMALL: "the face is too small to identify",
    Reason.FACE_BLURRED: "the face is too blurred to identify",
    Reason.FACE_TRUNCATED: "too much of the face is outside the image",
    Reason.BLANK_IMAGE: "the image is blank",
    Reason.LOW_QUALITY_VIEW: "too blurred or too low in contrast",
    Reason.MATCHES_OTHER_IDENTITY: "matches another enrolled person",
    Reason.OUTLIER_VIEW: "does not match the person in the other views",
    Reason.ANSWERED_SEPARATELY: "its faces are answered separately",
    Reason.EMPTY_GALLERY: "nobody is enrolled yet",
    Reason.BELOW_THRESHOLD: "no enrolled person is similar enough",
    Reason.AMBIGUOUS_MATCH: "several enrolled people are about equally similar",
    Reason.INCONSISTENT_VIEWS: "the views do not agree on one person",
    Reason.PEOPLE_FOUND: "found {names} among {face_count:,} faces",
    Reason.DUPLICATE_IDENTITY: "another face in the same image matches {name} better",
    Reason.NAME_REJECTED: "this face was marked as not being {name}",
    Reason.FACE_IGNORED: "this face was ignored or removed",
    Reason.ALREADY_ENROLLED: "already enrolled",
    Reason.FACE_REMOVED: "removed earlier; --again restores it",
    Reason.PERSON_REMOVED: "this person was removed earlier; --again restores them",
    Reason.FACE_MOVED: "moved to {name} earlier",
    Reason.OUTSIDE_PERSON_DIRECTORY: "not inside a person's directory",
    Reason.INVALID_PERSON_DIRECTORY: "{error}",
    Reason.FACE_INDEX_OUT_OF_RANGE: "it has no face {face}; identify --each lists its faces",
    Reason.NO_REFERENCE_FACE: (
        "it shows {face_count} faces, and no photo shows this person alone; add one, or use --face"
    ),
    Reason.NO_MATCHING_FACE: (
        "it shows {face_count} faces, and none matches this person's other photos"
    ),
    Reason.MULTIPLE_MATCHING_FACES: (
        "it shows {face_count} faces, and two of them match this person; use --face"
    ),
    Reason.ENROLLED_UNDER_OTHER_NAME: "the same image is enrolled as face {face_id} of {name}",
    Reason.POSSIBLY_MISLABELED: "face {face_id} does not match the other photos of {name}",
    Reason.RESEMBLES_OTHER_PERSON: (
        "face {face_id} does not match the other photos of {name}, and matches {other_name}"
    ),
    Reason.POSSIBLE_DUPLICATE_PERSON: (
        "{name} and {other_name} look like one person; if so, rename with --merge"
    ),
    Reason.REVIEW_LIMIT_REACHED: "the last {face_count:,} faces were not checked for wrong labels",
}


def format_reason_summary(reason: Reason) -> str:
    """Format a reason without its details, as the heading of several files."""
    if reason is Reason.UNREADABLE:
        return "cannot be read"
    return REASON_TEMPLATES[reason].partition(":")[0].partition("{")[0].rstrip()


def format_reason(reason: Reason, details: Mapping[str, Any] | None = None) -> str:
    """Format a reason code as a phrase.

    Parameters
    ----------
    reason : Reason
        The `reason` of an answer, a view or an enrollment remark.
    details : mapping, optional
        The `details` of the same result.

    Returns
    -------
    str
        A lowercase phrase without a final period.
    """
    return REASON_TEMPLATES[reason].format_map(details or {})


def format_match_strength(strength: str | None, *margins: float | None) -> str:
    """Format how clearly a name passed, such as "strong match, margin 4.2".

    Parameters
    ----------
    strength : {"borderline", "good", "strong"}
        The `strength` of a named answer.
    *margins : float or None
        Its `margin` and `runner_up_margin`. The smaller one is shown.

    Returns
    -------
    str
    """
    margin = min(value for value in margins if value is not None)
    advice = "; check it, or add a view" if strength == "borderline" else ""
    return f"{strength} match, margin {margin:.1f}{advice}"


def add_reason_text(value: Any) -> Any:
    """Convert a result's `to_dict()` into the JSON that the command line and the HTTP API return.

    Parameters
    ----------
    value : dict or list
        Nested dictionaries and sequences.

    Returns
    -------
    dict or list
        A copy in which every `reason` is text, with its code beside it as `reason_code`.
    """
    if isinstance(value, list | tuple):
        return [add_reason_text(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {key: add_reason_text(item) for key, item in value.items()}
    if isinstance(reason := value.get("reason", ""), Reason | None):
        result["reason"] = reason and format_reason(reason, value.get("details"))
        result["reason_code"] = reason
    return result
