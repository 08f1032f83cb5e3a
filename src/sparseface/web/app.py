"""The ASGI application: middleware, routes and static files."""

import re
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from sparseface.errors import InputError
from sparseface.gallery import Gallery
from sparseface.web.error_handlers import add_error_handlers
from sparseface.web.indexing import BackgroundIndexer
from sparseface.web.jobs import JobRegistry
from sparseface.web.limits import DEFAULT_UPLOAD_MEGABYTES
from sparseface.web.middleware import AccessControl, BodySizeLimit, SecurityHeaders
from sparseface.web.openapi import DocumentedApp, describe_errors
from sparseface.web.routes.decisions import create_decisions_router
from sparseface.web.routes.gallery import create_gallery_router
from sparseface.web.routes.identification import create_identification_router
from sparseface.web.routes.indexing import create_indexing_router
from sparseface.web.routes.jobs import create_jobs_router
from sparseface.web.routes.library import create_library_router
from sparseface.web.routes.people import create_people_router

STATIC_DIRECTORY = Path(__file__).with_name("static")
API_DESCRIPTION = (
    "Enroll people, identify them in images and videos, and label a photo library. Every route "
    "requires the header `Authorization: Bearer TOKEN`, with the token from the link that the "
    "server printed. Images inside JSON are JPEG, in URL-safe base64."
)


def create_app(
    gallery: Gallery,
    *,
    token: str | None = None,
    upload_megabytes: float = DEFAULT_UPLOAD_MEGABYTES,
) -> FastAPI:
    """Create the web page and the HTTP API as an ASGI application.

    Parameters
    ----------
    gallery : Gallery
        The gallery to serve.
    token : str, optional
        The bearer token that every API request must carry. With None, every account on this
        machine is served, and no other machine, and directories cannot be added to the library.
    upload_megabytes : float, default=200
        The maximum size of a request that uploads files.

    Returns
    -------
    FastAPI
        The application.
    """
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("token must consist of printable ASCII characters, without spaces")
    max_upload_bytes = round(upload_megabytes * 1e6)
    app = DocumentedApp(
        title="sparseface",
        version=version("sparseface"),
        description=API_DESCRIPTION,
        docs_url=None,  # FastAPI's documentation pages load their scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        # Request paths contain names, which must not reach an exporter set in the environment.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses=describe_errors(400, 401, 403, 503),
        generate_unique_id_function=lambda route: route.name,
    )
    # The middleware added last runs first.
    app.add_middleware(BodySizeLimit, max_upload_bytes=max_upload_bytes)
    app.add_middleware(AccessControl, token=token)
    app.add_middleware(SecurityHeaders)
    add_error_handlers(app)
    jobs, indexer = JobRegistry(max_upload_bytes), BackgroundIndexer(gallery)

    def cancel_jobs() -> None:
        jobs.cancel_jobs()
        indexer.cancel_indexing()

    app.state.cancel_jobs = cancel_jobs
    app.include_router(create_identification_router(gallery, jobs))
    app.include_router(create_people_router(gallery, jobs))
    app.include_router(create_jobs_router(jobs))
    app.include_router(create_gallery_router(gallery, indexer, max_upload_bytes))
    app.include_router(create_indexing_router(gallery, indexer, has_token=token is not None))
    app.include_router(create_library_router(gallery))
    app.include_router(create_decisions_router(gallery))
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))
    _add_page(app, "/", "index.html")
    _add_page(app, "/docs", "docs.html")
    return app


def _add_page(app: FastAPI, path: str, file_name: str) -> None:
    file_path = STATIC_DIRECTORY / file_name
    app.add_route(path, lambda _: FileResponse(file_path), include_in_schema=False)
