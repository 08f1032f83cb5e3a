"""`sparseface serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from sparseface.cli.options import GalleryArgument, JsonOption
from sparseface.cli.output import print_diagnostic, print_json, print_result
from sparseface.web.limits import DEFAULT_UPLOAD_MEGABYTES
lazy from sparseface.gallery import Gallery
lazy from sparseface.web.server import Server


def serve(
    gallery: GalleryArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 selects a free port.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="SPARSEFACE_TOKEN", help="Require this token, not a new random one."),
    ] = None,
    aligned: Annotated[
        bool, typer.Option("--aligned", help="A new gallery holds aligned face crops, not photos.")
    ] = False,
    max_upload: Annotated[
        int, typer.Option(metavar="MB", min=1, help="The maximum size of one upload request.")
    ] = DEFAULT_UPLOAD_MEGABYTES,
    as_json: JsonOption = False,
) -> None:
    """Serve a gallery's web page and HTTP API. A missing gallery is created."""
    server = Server(
        Gallery(gallery, aligned=aligned or None),
        host,
        port,
        token=token,
        upload_megabytes=max_upload,
    )
    if as_json:
        print_json({"url": server.url, "token": server.token})
    else:
        print_result(f"Open {server.page_url}", bold=True)
        print_result(f"The API is described at {server.url}/docs. Stop with Ctrl+C.")
    if not server.is_local:
        print_diagnostic(
            "Other machines can connect with the token. Traffic is not encrypted.", color="yellow"
        )
    with suppress(KeyboardInterrupt):
        server.run()
