"""Base classes of every body, and the bodies that several resources share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from sparseface.reasons import Reason, ReasonDetails
from sparseface.web.limits import DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE

type Rectangle = tuple[float, float, float, float]
RowId = Annotated[int, Field(ge=0, lt=2**63)]  # The range of an SQLite integer.
PageSize = Annotated[int, Field(ge=1, le=MAX_PAGE_SIZE)]


def escape_surrogates(value: Any) -> Any:
    """Escape the bytes of a file name that are not UTF-8, which JSON cannot carry."""
    if type(value) is str:
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, list | tuple):
        return [escape_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {key: escape_surrogates(item) for key, item in value.items()}
    return value


class ResponseSchema(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True, from_attributes=True, ser_json_bytes="base64"
    )

    _escape_surrogates = field_validator("*", mode="before")(escape_surrogates)


class RequestSchema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid", allow_inf_nan=False)


class Error(ResponseSchema):
    """A request that failed."""

    detail: str
    """The cause, in English."""


class Page[Item](ResponseSchema):
    """One page of a list."""

    items: list[Item]
    """At most `limit` items."""
    next_cursor: str | None
    """The `after` that requests the next page; null on the last one."""


class PageOptions(RequestSchema):
    limit: PageSize = DEFAULT_PAGE_SIZE
    """The maximum number of items."""
    after: str | None = None
    """The `next_cursor` of the previous page."""


class JobOptions(RequestSchema):
    job: str | None = Field(None, pattern=r"^[\w-]{1,64}$")
    """An ID of your choice, under which `/api/jobs` reports this request's progress."""


class JobProgress(ResponseSchema):
    """The progress of a long operation."""

    completed: int
    """The number of files done or, for a single video, of seconds."""
    total: int
    """Their total; 0 until it is known."""


class FileRemark(ResponseSchema):
    """A note about one file."""

    file: str
    """The file's absolute path or, for an upload, its name."""
    reason: str
    """The note, in English. Its wording may change."""
    reason_code: Reason
    """The note, as a stable code."""
    details: ReasonDetails
    """The values that `reason` mentions."""
