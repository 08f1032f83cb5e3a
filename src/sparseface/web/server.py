"""The HTTP server behind `sparseface serve`."""

import ctypes
import platform
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

import uvicorn

from sparseface.errors import InputError, SparsefaceError
from sparseface.gallery import Gallery
from sparseface.web.app import create_app
from sparseface.web.limits import DEFAULT_UPLOAD_MEGABYTES
from sparseface.web.middleware import is_loopback

SHUTDOWN_TIMEOUT_SECONDS = 5
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # From malloc.h.
MALLOC_OPTIONS = {
    M_ARENA_MAX: 1,  # Each per-thread arena would retain its own peak.
    M_MMAP_THRESHOLD: 15 << 20,  # Below the size of Pillow's blocks, so that freeing unmaps them.
    M_TRIM_THRESHOLD: 64 << 20,
}


class _CancelingServer(uvicorn.Server):
    """Cancels long requests at shutdown, where Uvicorn would wait for them."""

    def __init__(self, config: uvicorn.Config, cancel_jobs: Callable[[], None]) -> None:
        super().__init__(config)
        self._cancel_jobs = cancel_jobs

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._cancel_jobs()
        await super().shutdown(sockets)


class Server:
    """A Uvicorn server that binds its socket at once, and serves requests from `run`.

    Parameters
    ----------
    gallery : Gallery
        The gallery to serve.
    host : str
        The address to listen on.
    port : int
        The port to listen on; 0 selects a free one.
    token : str, optional
        The bearer token. By default a random one, because every local account can reach loopback.
    upload_megabytes : float, default=200
        The maximum size of a request that uploads files.
    """

    def __init__(
        self,
        gallery: Gallery,
        host: str,
        port: int,
        *,
        token: str | None = None,
        upload_megabytes: float = DEFAULT_UPLOAD_MEGABYTES,
    ) -> None:
        self._gallery = gallery
        self.is_local = is_loopback(host)
        self.token = token or secrets.token_urlsafe(24)
        app = create_app(gallery, token=self.token, upload_megabytes=upload_megabytes)
        config = uvicorn.Config(
            app,
            access_log=False,  # Request paths contain names.
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        self._uvicorn = _CancelingServer(config, app.state.cancel_jobs)
        self._socket = _create_listener(host, port)

    @property
    def url(self) -> str:
        host, port = self._socket.getsockname()[:2]
        if host in ("0.0.0.0", "::"):
            host = socket.gethostname()
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @property
    def page_url(self) -> str:
        """The URL of the page. The token is in the fragment, which browsers never send."""
        return f"{self.url}/#token={quote(self.token, safe='')}"

    def run(self) -> None:
        _configure_malloc()
        threading.Thread(target=self._preload_models, daemon=True).start()
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def _preload_models(self) -> None:
        """Load the solver and the networks while the user is still opening the page."""
        with suppress(SparsefaceError):  # The first request will report it.
            for face in self._gallery.faces(limit=1):
                self._gallery.identify(self._gallery.crop(face.id))


def _configure_malloc() -> None:
    """Make glibc return the memory of a refit or of a large image to the system."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from error
    # asyncio sets this only on sockets that it creates; without it a response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
