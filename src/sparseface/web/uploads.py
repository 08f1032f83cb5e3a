"""Parsing of uploaded files, which stay in memory."""

import asyncio
import io
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import Any, cast

from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from sparseface.errors import InputError
from sparseface.gallery import Upload
from sparseface.web.limits import MAX_UPLOAD_FILE_COUNT

TRUNCATED_UPLOAD_MESSAGE = "the upload is truncated"
UPLOAD_REQUEST_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "required": ["files"],
                    "properties": {
                        "files": {
                            "description": "Images or videos. A video is recognized by its suffix.",
                            "type": "array",
                            "items": {"type": "string", "format": "binary"},
                            "maxItems": MAX_UPLOAD_FILE_COUNT,
                        }
                    },
                }
            }
        },
    }
}


class _InMemoryParser(MultiPartParser):
    spool_max_size = sys.maxsize  # By default Starlette writes any file above 1 MB to disk.
    is_complete = False

    def on_end(self) -> None:
        self.is_complete = True


class UploadBudget:
    """Bounds the total size of the uploads in memory. A request waits, unread, until it fits."""

    def __init__(self, max_upload_bytes: int) -> None:
        self._max_upload_bytes = max_upload_bytes
        # The excess lets small requests pass while one of the maximum size is processed.
        self._free_bytes = max_upload_bytes * 3 // 2
        self._condition = asyncio.Condition()

    @asynccontextmanager
    async def reserve_bytes(self, headers: Headers) -> AsyncIterator[None]:
        """Reserve the declared size of a request or, if it declares none, the maximum."""
        declared_bytes = int(headers.get("content-length", self._max_upload_bytes))
        byte_count = min(declared_bytes, self._max_upload_bytes)
        async with self._condition:
            await self._condition.wait_for(lambda: byte_count <= self._free_bytes)
            self._free_bytes -= byte_count
        try:
            yield
        finally:
            self._free_bytes += byte_count
            async with self._condition:
                self._condition.notify_all()


def is_multipart(headers: Headers) -> bool:
    """Return whether `headers` announce a multipart/form-data body."""
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_uploads(request: Request) -> list[Upload]:
    """Read every file of `request`. A file name is only a label, and is never used as a path."""
    if not is_multipart(request.headers):
        raise InputError("send the images or videos as multipart/form-data, in the field 'files'")
    parser = _InMemoryParser(request.headers, request.stream(), max_files=MAX_UPLOAD_FILE_COUNT)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InputError(f"the upload cannot be parsed: {error.message}") from error
    if not parser.is_complete:
        raise InputError(TRUNCATED_UPLOAD_MESSAGE)
    uploads: list[Upload] = []
    for field, part in form.multi_items():
        if not isinstance(part, UploadFile):  # Ignoring an option would change the answer.
            raise InputError(f"the form field {field!r} is not a file; options go in the query")
        with cast(SpooledTemporaryFile[bytes], part.file) as file:
            content = cast(io.BytesIO, file._file).getvalue()  # Unlike `read`, this does not copy.
            uploads.append(Upload(part.filename or f"image {len(uploads) + 1}", content))
    return uploads
