"""Routes that identify the people in uploaded files."""

import io
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from sparseface.drawing.view_model import build_view_model
from sparseface.errors import NotFoundError
from sparseface.gallery import Answer, Gallery, Upload
from sparseface.messages import add_reason_text
from sparseface.web.jobs import Job, JobRegistry
from sparseface.web.openapi import describe_errors, describe_file
from sparseface.web.schemas import identification as schemas
from sparseface.web.schemas.explanation import Explanation
from sparseface.web.stills import make_stills
from sparseface.web.uploads import UPLOAD_REQUEST_BODY
lazy from sparseface.drawing import draw_explanation


def create_identification_router(gallery: Gallery, jobs: JobRegistry) -> APIRouter:
    """Create the routes /api/identify and /api/explain."""
    router = APIRouter(prefix="/api", tags=["Identify"], responses=describe_errors(409, 413))

    def identify_uploads(
        uploads: list[Upload], job: Job, options: schemas.ProbeOptions, explain: bool
    ) -> Answer | list[Answer]:
        identify = gallery.identify_each if options.each else gallery.identify
        rate = options.false_accept_rate
        return identify(
            uploads, false_accept_rate=rate, explain=explain, progress=job.report_progress
        )

    @router.post(
        "/identify",
        response_model=schemas.Answer | list[schemas.Answer],
        openapi_extra=UPLOAD_REQUEST_BODY,
    )
    async def identify_files(
        request: Request, options: Annotated[schemas.IdentifyOptions, Query()]
    ) -> Response:
        """Get one answer from all the files together or, with `each`, a list of answers.

        Every answer has status 200, `unknown` and `no_face` included. The files are not stored.
        """

        def render_json(uploads: list[Upload], job: Job) -> bytes:
            result = identify_uploads(uploads, job, options, options.explain)
            if isinstance(result, list):
                return _encode_json([_serialize_answer(item, options.explain) for item in result])
            body = _serialize_answer(result, options.explain)
            if options.explain:
                body["stills"] = make_stills(result, uploads, job)
            return _encode_json(body)

        content = await jobs.process_uploads(request, options.job, render_json)
        return Response(content, media_type="application/json")

    @router.post("/explain", openapi_extra=UPLOAD_REQUEST_BODY, **describe_file("image/png"))
    async def explain_files(
        request: Request, options: Annotated[schemas.ExplainOptions, Query()]
    ) -> Response:
        """Draw the explanation of the answer for these files."""

        def render_png(uploads: list[Upload], job: Job) -> bytes:
            result = identify_uploads(uploads, job, options, explain=True)
            if options.answer is None:
                image = draw_explanation(result)
            else:
                image = draw_explanation(_order_faces(result, options.answer), first_face_number=1)
            buffer = io.BytesIO()
            image.save(buffer, "PNG", compress_level=3)
            return buffer.getvalue()

        content = await jobs.process_uploads(request, options.job, render_png)
        return Response(content, media_type="image/png")

    return router


def _order_faces(result: Answer | list[Answer], first_index: int) -> list[Answer]:
    """Number the usable faces across files, as the page does, and put one of them first."""
    faces = result if isinstance(result, list) else result.faces
    if first_index >= len(faces):
        raise NotFoundError(f"answer={first_index} is out of range: there are {len(faces)} faces")
    indices = [i for i, face in enumerate(faces) if face.status != "no_face" or i == first_index]
    numbered = {index: replace(faces[index], face=number) for number, index in enumerate(indices)}
    return [numbered.pop(first_index), *numbered.values()]


def _serialize_answer(answer: Answer, explain: bool) -> dict[str, Any]:
    body: dict[str, Any] = add_reason_text(answer.to_dict())
    if explain:
        body["faces"] = [_serialize_answer(face, explain) for face in answer.faces]
        body["explanation"] = Explanation.model_validate(build_view_model(answer))
    return body


def _encode_json(body: object) -> bytes:
    return to_json(body, bytes_mode="base64", inf_nan_mode="null")
