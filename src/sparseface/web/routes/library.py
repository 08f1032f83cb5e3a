"""Routes that list the library's clusters, faces and files, and serve their images."""

import mimetypes
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from sparseface.gallery import Gallery
from sparseface.web.openapi import describe_errors, describe_file
from sparseface.web.schemas import library as schemas
from sparseface.web.schemas.common import Page, RowId
from sparseface.web.thumbnails import encode_thumbnail, read_reduced_image
lazy from sparseface.io.videos import read_video_duration, read_video_frame


def create_library_router(gallery: Gallery) -> APIRouter:
    """Create the read-only routes under /api/library."""
    router = APIRouter(prefix="/api/library", tags=["Library"], responses=describe_errors(404))

    @router.get("/clusters", response_model=Page[schemas.FaceCluster])
    def list_clusters(options: Annotated[schemas.ClusterOptions, Query()]) -> object:
        """List the unnamed clusters, largest first."""
        return _serialize_page(gallery.library.list_clusters(**options.model_dump()))

    @router.get("/suggestions", response_model=Page[schemas.FaceCluster])
    def list_suggestions(options: Annotated[schemas.SuggestionOptions, Query()]) -> object:
        """List the clusters that have a suggested name, by person and then best first."""
        return _serialize_page(gallery.library.list_suggestions(**options.model_dump()))

    @router.get("/faces", response_model=Page[schemas.LibraryFace])
    def list_faces(options: Annotated[schemas.FaceOptions, Query()]) -> object:
        """List the faces of a cluster, of a person, or of the whole library."""
        return _serialize_page(gallery.library.list_faces(**options.model_dump()))

    @router.get("/faces/{detection_id}", response_model=schemas.LibraryFace)
    def get_detection(detection_id: RowId) -> object:
        """Get one face."""
        return gallery.library.get_face(detection_id)

    @router.get("/faces/{detection_id}/crop", **describe_file("image/jpeg"))
    def get_detection_crop(detection_id: RowId) -> Response:
        """Get the aligned crop of a face."""
        return Response(gallery.library.get_crop(detection_id), media_type="image/jpeg")

    @router.get("/files", response_model=Page[schemas.LibraryFile])
    def list_files(options: Annotated[schemas.FileOptions, Query()]) -> object:
        """List the photos and videos, or those that show some people together."""
        files = gallery.library.list_files(options.person, limit=options.limit, after=options.after)
        return _serialize_page(files)

    @router.get("/files/{file_id}", response_model=schemas.LibraryFileDetails)
    def get_file(file_id: RowId) -> object:
        """Get one photo or video with its faces."""
        file = gallery.library.get_file(file_id)
        if not file.is_video:
            return vars(file) | {"duration": None}
        path = gallery.library.get_file_path(file_id)
        width, height = read_video_frame(path, 0).original_size
        return vars(file) | {
            "width": width,
            "height": height,
            "duration": read_video_duration(path),
        }

    @router.get("/files/{file_id}/image", **describe_file("image/jpeg"))
    def get_file_image(
        file_id: RowId, options: Annotated[schemas.ThumbnailOptions, Query()]
    ) -> Response:
        """Get a photo or a video frame, upright and without metadata.

        A file that has changed or has left the indexed directories is not served.
        """
        file, path = gallery.library.get_file(file_id), gallery.library.get_file_path(file_id)
        if file.is_video:
            times = (options.time, *(face.time for face in file.faces), 0.0)
            image = read_video_frame(path, next(time for time in times if time is not None))
        else:
            image = read_reduced_image(path, options.max_side)
        return Response(encode_thumbnail(image, options.max_side), media_type="image/jpeg")

    @router.get("/files/{file_id}/original", **describe_file("image/*", "video/*"))
    def get_original_file(file_id: RowId) -> Response:
        """Get a file's own bytes, under the same condition. Range requests are supported."""
        path = gallery.library.get_file_path(file_id)
        media_type = mimetypes.guess_file_type(path)[0] or ""
        is_media = media_type.startswith(("image/", "video/")) and not media_type.endswith("+xml")
        return FileResponse(path, media_type=media_type if is_media else "application/octet-stream")

    return router


def _serialize_page(page: Any) -> dict[str, Any]:
    return {"items": page, "next_cursor": page.next_cursor}
