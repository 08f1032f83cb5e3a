"""`sparseface label` and `sparseface ignore`."""

from typing import Annotated

import typer

from sparseface.cli.options import GalleryArgument, JsonOption
from sparseface.cli.output import format_count, print_json, print_result
lazy from sparseface.gallery import Gallery

ClusterOption = Annotated[
    list[int] | None, typer.Option(metavar="ID", help="A cluster, as `clusters` lists it.")
]
DetectionOption = Annotated[
    list[int] | None, typer.Option(metavar="ID", help="A face, as `search` lists it.")
]


def label(
    gallery_path: GalleryArgument,
    name: Annotated[str, typer.Argument(help="The person; the name may be new.")],
    cluster: ClusterOption = None,
    detection: DetectionOption = None,
    reject: Annotated[
        bool, typer.Option("--reject", help="Record that the faces are not this person.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Record that indexed faces are, or are not, a person."""
    _require_selection(cluster, detection)
    gallery = Gallery(gallery_path, create=False)
    name = gallery.find_name(name) or name  # The result shows the gallery's spelling.
    record_decision = gallery.library.reject if reject else gallery.library.label
    face_count = record_decision(name, clusters=cluster or (), detections=detection or ())
    if as_json:
        print_json({"name": name, "face_count": face_count, "rejected": reject})
    else:
        faces = format_count(face_count, "face")
        print_result(f"Labeled {faces} as {'not ' if reject else ''}{name}.")


def ignore(
    gallery_path: GalleryArgument,
    cluster: ClusterOption = None,
    detection: DetectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hide indexed faces permanently."""
    _require_selection(cluster, detection)
    library = Gallery(gallery_path, create=False).library
    face_count = library.ignore(clusters=cluster or (), detections=detection or ())
    if as_json:
        print_json({"face_count": face_count})
    else:
        print_result(f"Ignored {format_count(face_count, 'face')}.")


def _require_selection(clusters: list[int] | None, detections: list[int] | None) -> None:
    if not clusters and not detections:
        raise typer.BadParameter("expected --cluster or --detection")
