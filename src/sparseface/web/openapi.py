"""The OpenAPI document: error responses, file responses and samples."""

from typing import Any

from fastapi import FastAPI, Response

from sparseface.web.schemas.common import Error
from sparseface.web.schemas.samples import SAMPLES

ERROR_DESCRIPTIONS = {
    400: "A file, name or parameter cannot be used.",
    401: "The token is missing or wrong.",
    403: "The request comes from another origin, or needs a server that has a token.",
    404: "There is no such person, face, cluster, file or job.",
    409: "The request conflicts with the gallery's current state, or was canceled.",
    413: "The request or an image in it exceeds a size limit.",
    503: "The gallery file or a face network cannot be used.",
}
# FastAPI describes its own 422 response, which `error_handlers` replaces with a 400.
UNUSED_SCHEMAS = ("HTTPValidationError", "ValidationError")


def describe_errors(*status_codes: int) -> dict[int | str, dict[str, Any]]:
    """Build a route's `responses` for these error status codes."""
    return {
        code: {"model": Error, "description": ERROR_DESCRIPTIONS[code]} for code in status_codes
    }


def describe_file(*media_types: str) -> dict[str, Any]:
    """Build the keyword arguments of a route that responds with a file of one of `media_types`."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    responses = {200: {"content": content}, **describe_errors(404)}
    return {"response_class": Response, "responses": responses}


class DocumentedApp(FastAPI):
    """An application whose OpenAPI document has a sample of each body."""

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        schemas = document["components"]["schemas"]
        for name, sample in SAMPLES.items():  # FastAPI would drop the nulls of a model's examples.
            schemas[name]["examples"] = [sample]
        for name in UNUSED_SCHEMAS:
            schemas.pop(name, None)
        for operations in document["paths"].values():
            for operation in operations.values():
                if UNUSED_SCHEMAS[0] in str(operation["responses"].get("422")):
                    del operation["responses"]["422"]
        return document
