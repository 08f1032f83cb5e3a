"""`sparseface remove`."""

from contextlib import suppress
from typing import Annotated

import typer

from sparseface.cli.options import (
    GalleryArgument,
    JsonOption,
    YesOption,
)
from sparseface.cli.output import (
    format_count,
    print_json,
    print_result,
    require_confirmation,
)
from sparseface.errors import NotFoundError
lazy from sparseface.gallery import EnrolledFace, Gallery


def remove(
    gallery_path: GalleryArgument,
    name: Annotated[str | None, typer.Argument(help="The person to delete.")] = None,
    face: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", help="Delete only this face. `people GALLERY NAME` lists ids."),
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Delete a person, or single faces, permanently."""
    if (name is None) == (not face):
        raise typer.BadParameter("expected either a name or --face")
    gallery = Gallery(gallery_path, create=False)
    if name is None:
        description = _format_faces(
            [gallery.face(face_id) for face_id in dict.fromkeys(face or [])]
        )
    else:
        description = _format_person(gallery, name)
    if not yes:
        require_confirmation(f"Delete {description} permanently?")
    removed = gallery.remove(name) if name is not None else gallery.remove_faces(face or [])
    if as_json:
        print_json({"removed": [vars(item) for item in removed]})
    else:
        print_result(f"Deleted {description}.")


def _format_person(gallery: Gallery, name: str) -> str:
    description = f"{format_count(len(gallery.faces(name)), 'face')} of {name}"
    with suppress(NotFoundError):  # The person has no face in the library.
        face_count = gallery.library.get_person(name).face_count
        description += f", and their {format_count(face_count, 'face')} in the library"
    return description


def _format_faces(faces: list[EnrolledFace]) -> str:
    return (
        f"{format_count(len(faces), 'face')} of {', '.join(dict.fromkeys(f.name for f in faces))}"
    )
