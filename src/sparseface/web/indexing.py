"""Indexing the library in a background thread, one run at a time."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sparseface.errors import ConflictError, SparsefaceError
from sparseface.gallery import Gallery, IndexReport
from sparseface.web.jobs import Job, JobCanceled
from sparseface.web.schemas.indexing import IndexingState


@dataclass
class IndexingJob(Job):
    """One run. It has a `report` once it has finished, or an `error` once it has failed."""

    state: IndexingState = IndexingState.RUNNING
    report: IndexReport | None = None
    error: str | None = None


class BackgroundIndexer:
    """Runs `Gallery.library.index`. `job` is the current run, or else the last one."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._lock = threading.Lock()
        self.job: IndexingJob | None = None

    def start_indexing(self, directories: Sequence[Path]) -> IndexingJob:
        """Index `directories` or, if there are none, rescan the known ones."""
        with self._lock:
            self.ensure_idle()
            self.job = job = IndexingJob()
        threading.Thread(target=self._run_job, args=(job, directories), daemon=True).start()
        return job

    def ensure_idle(self) -> None:
        """Raise `ConflictError` if a run is in progress."""
        if self.job and self.job.state is IndexingState.RUNNING:
            raise ConflictError("the library is being indexed; wait for the end, or cancel")

    def cancel_indexing(self) -> None:
        """Stop the current run. The files that it has scanned stay in the library."""
        if self.job:
            self.job.cancel_event.set()

    def _run_job(self, job: IndexingJob, directories: Sequence[Path]) -> None:
        library, final_state = self._gallery.library, IndexingState.FAILED
        try:
            try:
                job.report = library.index(directories, progress=job.report_progress)
                final_state = IndexingState.FINISHED
            except JobCanceled:
                library.refresh()
                final_state = IndexingState.CANCELED
        except SparsefaceError as error:
            job.error = str(error)
        except Exception:
            job.error = "indexing failed unexpectedly; the server's output has the details"
            raise
        finally:
            job.state = final_state
