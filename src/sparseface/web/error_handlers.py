"""Conversion of exceptions into HTTP error responses."""

from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from sparseface import errors
from sparseface.web.schemas.common import escape_surrogates
from sparseface.web.uploads import TRUNCATED_UPLOAD_MESSAGE

# The first match applies. Any other error concerns the gallery file or a network, not the request.
STATUS_CODES = {
    errors.TooLargeError: 413,
    errors.InputError: 400,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.SparsefaceError: 503,
}


def add_error_handlers(app: FastAPI) -> None:
    """Make `app` answer every error that a user can fix with `{"detail": message}`."""

    @app.exception_handler(errors.SparsefaceError)
    async def handle_library_error(request: Request, error: errors.SparsefaceError) -> Response:
        matches = (code for base, code in STATUS_CODES.items() if isinstance(error, base))
        return make_error_response(str(error), next(matches))

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        messages = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        return make_error_response("; ".join(messages), 400)

    @app.exception_handler(ClientDisconnect)
    async def handle_disconnect(request: Request, error: ClientDisconnect) -> Response:
        return make_error_response(TRUNCATED_UPLOAD_MESSAGE, 400)


def make_error_response(
    detail: str, status_code: int, headers: Mapping[str, str] | None = None
) -> Response:
    """Build an error response. Lone surrogates in `detail` are escaped."""
    body = {"detail": escape_surrogates(detail)}
    return JSONResponse(body, status_code, headers)
