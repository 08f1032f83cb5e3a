"""Routes that watch and cancel a running request."""

from fastapi import APIRouter

from sparseface.web.jobs import JobRegistry
from sparseface.web.openapi import describe_errors
from sparseface.web.schemas.common import JobProgress


def create_jobs_router(jobs: JobRegistry) -> APIRouter:
    """Create the routes under /api/jobs."""
    router = APIRouter(prefix="/api/jobs", tags=["Jobs"], responses=describe_errors(404))

    @router.get("/{job_id}", response_model=JobProgress)
    async def get_job(job_id: str) -> object:
        """Get the progress of the running request that was sent with `job={job_id}`."""
        return jobs.get_job(job_id)

    @router.delete("/{job_id}", response_model=JobProgress)
    async def cancel_job(job_id: str) -> object:
        """Cancel that request, as closing its connection does.

        Unless it is already complete, it stores nothing and ends with status 409.
        """
        job = jobs.get_job(job_id)
        job.cancel_event.set()
        return job

    return router
