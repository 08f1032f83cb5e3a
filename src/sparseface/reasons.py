"""Reason codes: why a file, face or view was skipped, or why an answer has no name."""

from enum import StrEnum, auto

# Values that complete a reason, such as the other identity's name. Serializable as JSON.
type ReasonDetails = dict[str, str | int | float]


class Reason(StrEnum):
    """A stable, machine-readable outcome.

    A result that has a `reason` also has `details`, whose keys are listed beside each code.
    `sparseface.messages` formats both as English text.
    """

    # Reading a file
    UNREADABLE = auto()  # error
    UNSUPPORTED_FILE_TYPE = auto()
    CAMERA_RAW_FILE = auto()
    SYSTEM_DIRECTORY = auto()
    DIRECTORY_LINK_LOOP = auto()
    BROKEN_LINK = auto()
    NO_FACE = auto()

    # Warnings about a video that was read in part
    VIDEO_TRUNCATED = auto()  # decoded_seconds, expected_seconds
    VIDEO_PACKETS_SKIPPED = auto()  # packet_count

    # Exchanging names with other programs
    XMP_UNREADABLE = auto()  # error
    XMP_UNWRITABLE = auto()  # error
    FILE_CHANGED = auto()

    # Face quality
    FACE_TOO_SMALL = auto()
    FACE_BLURRED = auto()
    FACE_TRUNCATED = auto()
    BLANK_IMAGE = auto()

    # Views of a probe set
    LOW_QUALITY_VIEW = auto()
    MATCHES_OTHER_IDENTITY = auto()
    OUTLIER_VIEW = auto()
    ANSWERED_SEPARATELY = auto()

    # Answers without a name
    EMPTY_GALLERY = auto()
    BELOW_THRESHOLD = auto()
    AMBIGUOUS_MATCH = auto()
    INCONSISTENT_VIEWS = auto()
    PEOPLE_FOUND = auto()  # names, face_count
    DUPLICATE_IDENTITY = auto()  # name
    NAME_REJECTED = auto()  # name
    FACE_IGNORED = auto()

    # Files that enrollment skipped
    ALREADY_ENROLLED = auto()
    FACE_REMOVED = auto()
    PERSON_REMOVED = auto()
    FACE_MOVED = auto()  # name

    # Files that enrollment refused
    OUTSIDE_PERSON_DIRECTORY = auto()
    INVALID_PERSON_DIRECTORY = auto()  # error
    FACE_INDEX_OUT_OF_RANGE = auto()  # face
    NO_REFERENCE_FACE = auto()  # face_count
    NO_MATCHING_FACE = auto()  # face_count
    MULTIPLE_MATCHING_FACES = auto()  # face_count
    ENROLLED_UNDER_OTHER_NAME = auto()  # face_id, name

    # Enrollment warnings
    POSSIBLY_MISLABELED = auto()  # face_id, name
    RESEMBLES_OTHER_PERSON = auto()  # face_id, name, other_name
    POSSIBLE_DUPLICATE_PERSON = auto()  # name, other_name
    REVIEW_LIMIT_REACHED = auto()  # face_count
