"""Routes that add, rescan and remove the library's directories."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from sparseface.errors import InputError
from sparseface.gallery import Gallery
from sparseface.messages import add_reason_text
from sparseface.utils.paths import expand_path
from sparseface.web.indexing import BackgroundIndexer, IndexingJob
from sparseface.web.openapi import describe_errors
from sparseface.web.schemas.indexing import IndexingRequest, IndexingStatus
from sparseface.web.schemas.library import LibrarySummary

MAX_REMARK_COUNT = 50


def create_indexing_router(
    gallery: Gallery, indexer: BackgroundIndexer, has_token: bool
) -> APIRouter:
    """Create the routes /api/library/index and /api/library/directories."""
    router = APIRouter(prefix="/api/library", tags=["Library: indexing"])

    @router.post(
        "/index", status_code=202, response_model=IndexingStatus, responses=describe_errors(409)
    )
    def start_indexing(body: IndexingRequest) -> object:
        """Start to index directories in the background. `/api/status` reports the progress."""
        if body.directories and not has_token:  # Any local account could read this user's photos.
            raise HTTPException(403, "only a server that has a token can add directories")
        directories = [_resolve_directory(path) for path in body.directories]
        return serialize_indexing_job(indexer.start_indexing(directories))

    @router.delete("/index", response_model=IndexingStatus | None)
    def cancel_indexing() -> object:
        """Stop indexing. Scanned files stay in the library, and the next run resumes from there."""
        indexer.cancel_indexing()
        return serialize_indexing_job(indexer.job)

    @router.delete(
        "/directories", response_model=LibrarySummary, responses=describe_errors(404, 409)
    )
    def remove_directory(
        path: Annotated[str, Query(description="An item of the library's `directories`.")],
    ) -> object:
        """Delete a directory's faces from the library. Its files are not changed."""
        indexer.ensure_idle()
        gallery.library.remove_directory(path)
        return gallery.library.get_summary()

    return router


def serialize_indexing_job(job: IndexingJob | None) -> dict[str, Any] | None:
    """Convert `job` to the fields of `IndexingStatus`."""
    if job is None:
        return None
    body: dict[str, Any] = vars(job) | {"is_canceling": job.cancel_event.is_set()}
    if report := job.report:
        remarks = {
            field: add_reason_text(list(map(asdict, getattr(report, field)[:MAX_REMARK_COUNT])))
            for field in ("skipped", "warnings")
        }
        counts = {"skipped_count": len(report.skipped), "warning_count": len(report.warnings)}
        body["report"] = vars(report) | remarks | counts
    return body


def _resolve_directory(text: str) -> Path:
    path = expand_path(text)
    if not text or not path.is_dir():
        raise InputError(f"{text!r} is not a directory on the server's machine")
    return path
