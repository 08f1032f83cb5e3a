"""Long operations, which report progress and can be canceled."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from starlette.requests import Request

from sparseface.errors import ConflictError, NotFoundError
from sparseface.gallery import Upload
from sparseface.web.uploads import UploadBudget, read_uploads

# More threads would only hold more decoded images. Two extra ones serve while videos are read.
_executor = ThreadPoolExecutor((os.process_cpu_count() or 1) + 2, "job")


class JobCanceled(BaseException):
    """Unwinds a canceled job. Like KeyboardInterrupt, it passes handlers that skip a bad file."""


@dataclass
class Job:
    """The progress of one operation, in files or, for a single video, in seconds."""

    completed: int = 0
    total: int = 0
    cancel_event: threading.Event = field(default_factory=threading.Event)

    def report_progress(self, completed: int, total: int) -> None:
        """Record the progress. This is the callback from which a canceled job is unwound."""
        self.completed, self.total = completed, total
        self.raise_if_canceled()

    def raise_if_canceled(self) -> None:
        if self.cancel_event.is_set():
            raise JobCanceled


class JobRegistry:
    """The running requests that process uploads."""

    def __init__(self, max_upload_bytes: int) -> None:
        self._budget = UploadBudget(max_upload_bytes)
        self._jobs: dict[object, Job] = {}

    def get_job(self, job_id: str) -> Job:
        """Return the job of the running request that was sent with `job=job_id`."""
        if (job := self._jobs.get(job_id)) is None:
            raise NotFoundError(f"no running request has job={job_id!r}")
        return job

    def cancel_jobs(self) -> None:
        """Cancel every running request."""
        for job in list(self._jobs.values()):
            job.cancel_event.set()

    async def process_uploads[T](
        self, request: Request, job_id: str | None, process: Callable[[list[Upload], Job], T]
    ) -> T:
        """Read the files of `request`, and call `process` in a worker thread.

        The job is canceled if the client disconnects. Cancellation raises `ConflictError`.
        """
        job, key = Job(), job_id or object()
        if self._jobs.setdefault(key, job) is not job:
            raise ConflictError(f"a running request already has job={job_id!r}")
        try:
            async with self._budget.reserve_bytes(request.headers):
                return await _read_and_process(request, job, process)
        finally:
            del self._jobs[key]


async def _read_and_process[T](
    request: Request, job: Job, process: Callable[[list[Upload], Job], T]
) -> T:
    uploads = await read_uploads(request)
    watcher = asyncio.create_task(_cancel_on_disconnect(request, job))
    try:
        return await asyncio.wrap_future(_executor.submit(_run_job, process, uploads, job))
    finally:
        watcher.cancel()
        uploads.clear()  # An exception's traceback would keep the files in memory.


async def _cancel_on_disconnect(request: Request, job: Job) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    job.cancel_event.set()


def _run_job[T](process: Callable[[list[Upload], Job], T], uploads: list[Upload], job: Job) -> T:
    try:
        job.raise_if_canceled()
        return process(uploads, job)
    except JobCanceled:
        raise ConflictError("the request was canceled") from None
