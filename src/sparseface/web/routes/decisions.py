"""Routes that record the user's decisions about library faces. Each is one step for undo."""

from fastapi import APIRouter

from sparseface.gallery import Gallery
from sparseface.web.openapi import describe_errors
from sparseface.web.routes.people import resolve_name
from sparseface.web.schemas import library as schemas
from sparseface.web.schemas.common import RowId


def create_decisions_router(gallery: Gallery) -> APIRouter:
    """Create the routes under /api/library that change labels and clusters."""
    router = APIRouter(
        prefix="/api/library", tags=["Library: decisions"], responses=describe_errors(404, 409)
    )

    @router.post("/label")
    def label_faces(body: schemas.LabelRequest) -> schemas.LabelResult:
        """Name faces. Similar faces are named or suggested before the response is sent."""
        name = resolve_name(gallery, body.name).name
        face_count = gallery.library.label(name, **body.model_dump(exclude={"name"}))
        return schemas.LabelResult(face_count=face_count, name=name)

    @router.post("/reject")
    def reject_faces(body: schemas.LabelRequest) -> schemas.LabelResult:
        """Record that faces do not show a person. That name is never suggested for them again."""
        name = resolve_name(gallery, body.name).name
        face_count = gallery.library.reject(name, **body.model_dump(exclude={"name"}))
        return schemas.LabelResult(face_count=face_count)

    @router.post("/ignore")
    def ignore_faces(body: schemas.SelectionRequest) -> schemas.LabelResult:
        """Hide faces from every list."""
        return schemas.LabelResult(face_count=gallery.library.ignore(**body.model_dump()))

    @router.post("/merge")
    def merge_clusters(body: schemas.MergeRequest) -> schemas.ClusterResult:
        """Join unnamed clusters."""
        return schemas.ClusterResult(cluster=gallery.library.merge_clusters(body.clusters))

    @router.post("/split")
    def split_cluster(body: schemas.SplitRequest) -> schemas.ClusterResult:
        """Move faces out of their cluster, into a new one."""
        return schemas.ClusterResult(cluster=gallery.library.split_cluster(body.detections))

    @router.post("/files/{file_id}/faces", response_model=schemas.LibraryFace)
    def add_face(file_id: RowId, body: schemas.NewFaceRequest) -> object:
        """Add and name a face that the detector missed."""
        name = resolve_name(gallery, body.name).name
        return gallery.library.add_face(file_id, body.box, name, time=body.time)

    @router.post("/undo", response_model=schemas.LibrarySummary)
    def undo_decision() -> object:
        """Revert the last decision. If there is none, the status is 404."""
        gallery.library.undo()
        return gallery.library.get_summary()

    return router
