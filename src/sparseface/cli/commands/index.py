"""`sparseface index`."""

from pathlib import Path
from typing import Annotated

import typer

from sparseface.cli.options import (
    EmbedderOption,
    GalleryArgument,
    InputScalingOption,
    JobsOption,
    JsonOption,
    SchedulerOption,
    make_embedder,
)
from sparseface.cli.output import format_count, print_diagnostic, print_json, print_result
from sparseface.cli.progress import show_progress
lazy from sparseface.cli.skipped_files import print_file_warnings, print_skipped_files
lazy from sparseface.gallery import Gallery, IndexReport
lazy from sparseface.gallery.storage.store import discard_if_unused


def index(
    gallery_path: GalleryArgument,
    directories: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DIRECTORY", help="Photos and videos. By default, those indexed before."
        ),
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Index the faces of removed people again.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete these directories' faces from the library.")
    ] = False,
    embedder: EmbedderOption = None,
    input_scaling: InputScalingOption = None,
    scheduler: SchedulerOption = None,
    jobs: JobsOption = -1,
    as_json: JsonOption = False,
) -> None:
    """Scan new and changed files, then cluster and name faces."""
    if forget:
        _forget_directories(gallery_path, directories, as_json)
        return
    network = make_embedder(embedder, input_scaling)
    with (
        discard_if_unused(gallery_path),
        show_progress("Indexing", final_label="Clustering and naming") as update_progress,
    ):
        report = Gallery(gallery_path, embedder=network, create=bool(directories)).library.index(
            directories or (),
            again=again,
            scheduler=scheduler,
            n_jobs=jobs,
            progress=update_progress,
        )
    for directory in report.offline_directories:
        text = f"{directory} is missing or empty; its faces are kept until index --forget"
        print_diagnostic(f"Warning: {text}", color="yellow")
    print_file_warnings(report.warnings)
    print_skipped_files(report.skipped)
    if as_json:
        print_json(report.to_dict())
    else:
        _print_report(report, gallery_path)


def _forget_directories(gallery_path: Path, directories: list[Path] | None, as_json: bool) -> None:
    if not directories:
        raise typer.BadParameter("--forget needs a directory")
    library = Gallery(gallery_path, create=False).library
    for directory in directories:
        library.remove_directory(directory)
    summary = library.get_summary()
    if as_json:
        print_json(vars(summary))
    else:
        print_result(f"The library now has {format_count(summary.file_count, 'file')}.")


def _print_report(report: IndexReport, gallery_path: Path) -> None:
    summary = report.summary
    print_result(
        f"Scanned {report.scanned_count:,} of {format_count(report.file_count, 'file')}, "
        f"dropped {report.removed_count:,} that no longer exist, "
        f"and imported {format_count(report.imported_label_count, 'XMP name')}."
    )
    print_result(
        f"{summary.named_face_count:,} of {format_count(summary.face_count, 'face')} are named. "
        f"Unnamed clusters: {summary.cluster_count:,}. Suggestions: {summary.suggestion_count:,}."
    )
    if summary.cluster_count or summary.suggestion_count:
        print_diagnostic(f"Review them with: sparseface serve {gallery_path}")
        print_diagnostic(f"or list them with: sparseface clusters {gallery_path}")
