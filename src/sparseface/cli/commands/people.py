"""`sparseface people`."""

from typing import Annotated

import typer

from sparseface.cli.options import (
    GalleryArgument,
    JsonOption,
)
from sparseface.cli.output import (
    format_count,
    print_json,
    print_result,
    print_table,
)
lazy from sparseface.cli.answers import format_box
lazy from sparseface.gallery import EnrolledFace, Gallery


def people(
    gallery_path: GalleryArgument,
    name: Annotated[str | None, typer.Argument(help="List this person's faces instead.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the people in a gallery, or one person's faces."""
    gallery = Gallery(gallery_path, create=False)
    if as_json:
        print_json(
            [vars(item) for item in (gallery.people() if name is None else gallery.faces(name))]
        )
    elif name is not None:
        print_table(
            ["Face", "From", "Position"],
            [
                (face.id, face.file or face.source, _format_position(face))
                for face in gallery.faces(name)
            ],
        )
    elif (summary := gallery.summary())["people"]:
        rows = [(person["name"], person["n_faces"]) for person in summary["people"]]
        print_table(["Name", "Faces"], rows)
        kind = "aligned crops" if summary["aligned"] else "photos"
        print_result(
            f"{format_count(len(rows), 'person', 'people')}, "
            f"{format_count(summary['n_faces'], 'face')}, "
            f"from {kind}. Features: {summary['network'] or summary['features']}."
        )
    else:
        print_result(f"Nobody is enrolled yet. Run: sparseface enroll {gallery_path} PHOTOS")


def _format_position(face: EnrolledFace) -> str:
    time = "" if face.time is None else f", {face.time:.1f} s"
    return "" if face.box is None else format_box(face.box) + time
