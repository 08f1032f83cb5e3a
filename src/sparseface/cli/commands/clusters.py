"""`sparseface clusters`."""

from typing import Annotated
lazy from dataclasses import asdict

import typer

from sparseface.cli.options import GalleryArgument, JsonOption
from sparseface.cli.output import print_diagnostic, print_json_list, print_result, print_table
lazy from sparseface.gallery import Gallery


def clusters(
    gallery_path: GalleryArgument,
    min_size: Annotated[
        int, typer.Option(metavar="N", min=1, help="Omit clusters with fewer faces.")
    ] = 2,
    as_json: JsonOption = False,
) -> None:
    """List the unnamed clusters of faces, largest first."""
    library = Gallery(gallery_path, create=False).library
    unnamed = library.list_clusters(min_size)
    if as_json:
        print_json_list(map(asdict, unnamed))
    elif unnamed:
        rows = [
            (
                cluster.id,
                cluster.face_count,
                cluster.suggested_name or "",
                library.get_face(cluster.detections[0]).file,
            )
            for cluster in unnamed
        ]
        print_table(["Cluster", "Faces", "Suggested name", "Example"], rows)
        print_diagnostic(f"Name one with: sparseface label {gallery_path} NAME --cluster ID")
    else:
        print_result(f"There is no unnamed cluster of {min_size} or more faces.")
        print_diagnostic(f"To scan and cluster pending files, run: sparseface index {gallery_path}")
