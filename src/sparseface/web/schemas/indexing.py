"""Bodies of the routes that index directories."""

from enum import StrEnum, auto

from sparseface.web.schemas.common import FileRemark, JobProgress, RequestSchema, ResponseSchema


class IndexingState(StrEnum):
    """The stage of an indexing run."""

    RUNNING = auto()
    FINISHED = auto()
    CANCELED = auto()
    FAILED = auto()


class IndexingRequest(RequestSchema):
    """The directories to index."""

    directories: list[str]
    """Paths on the server's machine; `~` is expanded. If empty, the known ones are rescanned."""


class IndexingReport(ResponseSchema):
    """What a finished run did."""

    file_count: int
    """The number of photos and videos found."""
    scanned_count: int
    """The number that were new or changed, and were read."""
    skipped_count: int
    """The number of files that could not be used."""
    skipped: list[FileRemark]
    """The first 50 of those."""
    warning_count: int
    """The number of warnings, such as truncated videos."""
    warnings: list[FileRemark]
    """The first 50 of those."""
    offline_directories: list[str]
    """Indexed directories that are unavailable. Their faces are kept."""


class IndexingStatus(JobProgress):
    """The current indexing run of this server, or else its last."""

    state: IndexingState
    """Whether it is still running, or how it ended."""
    is_canceling: bool
    """Whether it has been asked to stop."""
    error: str | None
    """The cause, if it failed."""
    report: IndexingReport | None
    """The result, if it finished."""
