"""`sparseface enroll`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sparseface.cli.options import (
    EmbedderOption,
    GalleryArgument,
    InputScalingOption,
    JsonOption,
    make_embedder,
)
from sparseface.cli.output import (
    ALIGNED_GALLERY_NOTICE,
    format_count,
    print_diagnostic,
    print_json,
    print_result,
)
from sparseface.cli.progress import show_progress
from sparseface.cli.skipped_files import print_file_warnings, print_skipped_files
from sparseface.errors import NotFoundError
lazy from sparseface.gallery import Enrolment, Gallery
lazy from sparseface.gallery.storage.store import discard_if_unused
lazy from sparseface.messages import format_reason


def enroll(
    gallery_path: GalleryArgument,
    photos: Annotated[
        list[Path],
        typer.Argument(
            metavar="PHOTOS",
            help="One directory of per-person directories; with --name, one person's files.",
        ),
    ],
    name: Annotated[str | None, typer.Option(help="The one person whom the files show.")] = None,
    aligned: Annotated[
        bool, typer.Option("--aligned", help="A new gallery takes aligned crops, not photos.")
    ] = False,
    features: Annotated[
        Literal["network", "gradients"] | None,
        typer.Option(help="A new gallery's features. Photos use the network by default."),
    ] = None,
    embedder: EmbedderOption = None,
    input_scaling: InputScalingOption = None,
    face: Annotated[
        int | None, typer.Option(help="Take this face of a group photo, as identify numbers it.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Restore faces that were removed earlier.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Add people to a gallery, which is created if it is missing."""
    if name is None and (len(photos) > 1 or face is not None):
        raise typer.BadParameter("expected one directory of per-person directories, or --name")
    if not any(path.exists() for path in photos):
        raise NotFoundError(f"{photos[0]}: no such file or directory")
    network = make_embedder(embedder, input_scaling)
    with (
        discard_if_unused(gallery_path),
        show_progress("Enrolling", "Fitting and checking the gallery") as update_progress,
    ):
        gallery = Gallery(
            gallery_path, aligned=aligned or None, features=features, embedder=network
        )
        if name is None:
            result = gallery.enroll_people(photos[0], again=again, progress=update_progress)
        else:
            result = gallery.enroll(name, photos, face=face, again=again, progress=update_progress)
        status = gallery.get_status()
    _print_remarks(result)
    if as_json:
        print_json(result.to_dict())
    elif not gallery.path.exists():
        print_result(f"Added nothing. {gallery_path} was not created.")
    else:
        names = {face.name for face in result.added}
        added = _format_counts(len(result.added), len(names))
        total = _format_counts(status.face_count, status.person_count)
        print_result(f"Added {added if names else 'nothing'}. {gallery_path} holds {total}.")
        if status.aligned:
            print_diagnostic(ALIGNED_GALLERY_NOTICE)
    if result.failed:
        raise typer.Exit(1)


def _print_remarks(result: Enrolment) -> None:
    print_skipped_files(result.skipped)
    for remark in result.refused:
        print_diagnostic(
            f"Refused {remark.file}: {format_reason(remark.reason, remark.details)}", color="red"
        )
    print_file_warnings(result.warnings)
    if counts := result.skipped_counts:
        reasons = ", ".join(
            f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts.items()
        )
        print_diagnostic(f"Not enrolled: {format_count(sum(counts.values()), 'file')} ({reasons}).")


def _format_counts(face_count: int, person_count: int) -> str:
    return f"{format_count(face_count, 'face')} of {format_count(person_count, 'person', 'people')}"
