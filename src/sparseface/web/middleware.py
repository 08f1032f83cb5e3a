"""ASGI middleware that decides from a request's headers, before its body is read."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sparseface.web.error_handlers import make_error_response
from sparseface.web.limits import MAX_JSON_BYTES
from sparseface.web.uploads import is_multipart

# The page's files hold no gallery data, and must load before the page can ask for the token.
PUBLIC_PATH_PATTERN = re.compile(r"/|/docs|/openapi\.json|/static/[\w./-]+")

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob: data:; media-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
SECURITY_HEADERS = [
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),  # A removed face must not remain in the browser's cache.
]


@dataclass(frozen=True)
class SecurityHeaders:
    """Add `SECURITY_HEADERS` to every response."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *SECURITY_HEADERS]
            await send(message)

        await self.app(scope, receive, send_with_headers)


@dataclass(frozen=True)
class AccessControl:
    """Reject cross-origin requests, and require `token` or, if it is None, a loopback client."""

    app: ASGIApp
    token: str | None = field(repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        rejection = self._check_access(scope) if scope["type"] == "http" else None
        await (rejection or self.app)(scope, receive, send)

    def _check_access(self, scope: Scope) -> Response | None:
        """Return the error response for a request that is not allowed, otherwise None."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if self.token is None:
            # DNS rebinding points another site's name at 127.0.0.1, but Host still shows the name.
            if not _is_loopback_host_header(host):
                return make_error_response("without a token, Host must be localhost", 403)
            if scope.get("client") and not is_loopback(scope["client"][0]):
                return make_error_response("without a token, only local clients are served", 403)
        if PUBLIC_PATH_PATTERN.fullmatch(scope["path"]):
            return None
        if _is_cross_origin(headers, host):
            return make_error_response("cross-origin requests are not allowed", 403)
        if self.token is not None and not _has_bearer_token(headers, self.token):
            detail = "this server requires its token, in the header Authorization: Bearer TOKEN"
            return make_error_response(detail, 401, {"www-authenticate": "Bearer"})
        return None


@dataclass(frozen=True)
class BodySizeLimit:
    """Reject an upload above `max_upload_bytes`, and any other body above `MAX_JSON_BYTES`."""

    app: ASGIApp
    max_upload_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        max_bytes = self.max_upload_bytes if is_multipart(headers) else MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > max_bytes:
            return await make_error_response(self._format_limits(), 413)(scope, receive, send)
        received_bytes = 0

        async def receive_with_limit() -> Message:  # A chunked body has no Content-Length.
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > max_bytes:
                raise HTTPException(413, self._format_limits())
            return message

        return await self.app(scope, receive_with_limit, send)

    def _format_limits(self) -> str:
        return (
            f"the request exceeds the size limit: {self.max_upload_bytes / 1e6:g} MB for files "
            f"sent as multipart/form-data, and {MAX_JSON_BYTES / 1e3:g} kB for any other body"
        )


@lru_cache(64)
def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_loopback_host_header(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_cross_origin(headers: Headers, host: str) -> bool:
    """Browsers omit Origin for images and links, but always send Sec-Fetch-Site."""
    origin = headers.get("origin")
    return (origin is not None and origin.lower().partition("://")[2] != host) or (
        headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    )


def _has_bearer_token(headers: Headers, token: str) -> bool:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(value.encode(), token.encode())
