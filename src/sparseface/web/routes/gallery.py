"""Routes about the whole gallery."""

from fastapi import APIRouter

from sparseface.gallery import Gallery
from sparseface.io.directories import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from sparseface.web.indexing import BackgroundIndexer
from sparseface.web.limits import MAX_UPLOAD_FILE_COUNT
from sparseface.web.openapi import describe_errors
from sparseface.web.routes.indexing import serialize_indexing_job
from sparseface.web.schemas.gallery import GallerySummary, GalleryUpdate, ServerStatus


def create_gallery_router(
    gallery: Gallery, indexer: BackgroundIndexer, max_upload_bytes: int
) -> APIRouter:
    """Create the routes /api/status and /api/gallery."""
    router = APIRouter(prefix="/api", tags=["Gallery"])
    constants = {"file": gallery.path.name, "upload_limit": max_upload_bytes}

    @router.get("/status", response_model=ServerStatus)
    def get_status() -> object:
        """Get the counts and the revision. This takes constant time, so it can be polled."""
        # Read first: if it says that indexing has ended, the counts below are final.
        indexing = serialize_indexing_job(indexer.job)
        status = gallery.get_status()
        suffixes = IMAGE_SUFFIXES if status.aligned else IMAGE_SUFFIXES | VIDEO_SUFFIXES
        return {
            **constants,
            **vars(status),
            "enrollment_revision": status.snapshot_revision,
            "upload_file_limit": MAX_UPLOAD_FILE_COUNT,
            "upload_suffixes": sorted(suffixes),
            "library": gallery.library.get_summary(),
            "indexing": indexing,
        }

    @router.get("/gallery", response_model=GallerySummary)
    def get_gallery() -> object:
        """Get the gallery's configuration and all its people."""
        return constants | gallery.summary()

    @router.patch("/gallery", response_model=GallerySummary, responses=describe_errors(409))
    def update_gallery(update: GalleryUpdate) -> object:
        """Choose between photos and aligned crops. Once a face is stored, the status is 409."""
        Gallery(gallery.path, aligned=update.aligned, create=False)  # Opening stores the choice.
        return get_gallery()

    return router
