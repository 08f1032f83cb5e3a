"""`sparseface rename` and `sparseface move`."""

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
)
lazy from sparseface.gallery import Gallery


def rename(
    gallery_path: GalleryArgument,
    old: Annotated[str, typer.Argument(help="The current name.")],
    new: Annotated[str, typer.Argument(help="The new name.")],
    merge: Annotated[
        bool, typer.Option("--merge", help="If the new name is taken, make the two one person.")
    ] = False,
    # --merge is the confirmation; this lets scripts pass --yes to every edit.
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    as_json: JsonOption = False,
) -> None:
    """Change a person's name, or merge two people."""
    person = Gallery(gallery_path, create=False).rename(old, new, merge=merge)
    if as_json:
        print_json(vars(person))
    else:
        print_result(f"{old} is now {person.name}, with {format_count(person.n_faces, 'face')}.")


def move(
    gallery_path: GalleryArgument,
    name: Annotated[str, typer.Argument(help="The faces' correct name; it may be new.")],
    face: Annotated[
        list[int], typer.Option(metavar="ID", help="A face. `people GALLERY NAME` lists ids.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Move single faces to another person."""
    moved = Gallery(gallery_path, create=False).move_faces(face, name)
    if as_json:
        print_json({"moved": [vars(item) for item in moved]})
    else:
        print_result(f"Moved {format_count(len(moved), 'face')} to {moved[0].name}.")
