"""`sparseface search`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated
lazy from dataclasses import asdict

import typer

from sparseface.cli.options import GalleryArgument, JsonOption
from sparseface.cli.output import format_count, print_diagnostic, print_json_list, print_result
lazy from sparseface.gallery import Gallery, LibraryFace
lazy from sparseface.gallery.library.copying import copy_files, list_source_paths
lazy from sparseface.io.csv_output import CSV_ENCODING, format_csv

CSV_COLUMNS = "id file left top width height start end name label_source cluster"


def search(
    gallery_path: GalleryArgument,
    person: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only files that show this person. Repeat for several."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one row per face.")] = False,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIRECTORY", help="Copy the files into this directory.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the indexed files that show all the given people."""
    if as_csv and as_json:
        raise typer.BadParameter("expected either --csv or --json")
    faces = Gallery(gallery_path, create=False).library.search(person or ())
    if as_json:
        print_json_list(map(asdict, faces))
    elif as_csv:
        _print_csv(faces)
    else:
        for file, file_faces in groupby(faces, key=lambda face: face.file):
            print_result(f"{file}: {', '.join(map(_format_face, file_faces))}")
    files = list(dict.fromkeys(face.file for face in faces))
    print_diagnostic(f"Found {format_count(len(files), 'file')}.")
    if copy_to:
        copies = copy_files(list_source_paths(faces), copy_to)
        print_diagnostic(f"{copy_to} has copies of {format_count(len(copies), 'file')}.")


def _format_face(face: LibraryFace) -> str:
    details = [f"#{face.id}"]
    if face.start is not None:
        details.append(f"{face.start:.1f} to {face.end:.1f} s")
    if face.label_source == "automatic":
        details.append("automatic")
    return f"{face.name or 'unnamed'} ({', '.join(details)})"


def _print_csv(faces: Sequence[LibraryFace]) -> None:
    rows = [
        [
            face.id,
            face.file,
            *([round(value, 1) for value in face.box] if face.box else [None] * 4),
            face.start,
            face.end,
            face.name,
            face.label_source,
            face.cluster,
        ]
        for face in faces
    ]
    text = format_csv([CSV_COLUMNS.split(), *rows])
    typer.echo(text.encode(CSV_ENCODING, "backslashreplace"), nl=False)
