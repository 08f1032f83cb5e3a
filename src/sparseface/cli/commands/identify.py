"""`sparseface identify`."""

from pathlib import Path
from typing import Annotated

import typer

from sparseface.cli.options import (
    FalseAcceptRateOption,
    GalleryArgument,
    JsonOption,
    MethodOption,
)
from sparseface.cli.output import (
    ALIGNED_GALLERY_NOTICE,
    print_diagnostic,
    print_json,
)
from sparseface.cli.progress import show_progress
lazy from sparseface.cli.answers import print_answer, print_face_answer
lazy from sparseface.cli.skipped_files import print_file_warnings, print_skipped_files
lazy from sparseface.drawing import draw_annotations, save_explanation
lazy from sparseface.gallery import Gallery, SkippedFile
lazy from sparseface.io.directories import is_video
lazy from sparseface.io.output import check_image_path, write_image


def identify(
    gallery_path: GalleryArgument,
    views: Annotated[
        list[Path], typer.Argument(metavar="VIEW", help="Images, videos or directories of them.")
    ],
    each: Annotated[
        bool, typer.Option("--each", help="Answer for each face of each file on its own.")
    ] = False,
    explain: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the explanation into this file.")
    ] = None,
    annotate: Annotated[
        Path | None,
        typer.Option(
            metavar="OUT", help="Write the one photo, with boxes and names, to this file."
        ),
    ] = None,
    false_accept_rate: FalseAcceptRateOption = 0.01,
    method: MethodOption = "msrc",
    as_json: JsonOption = False,
) -> None:
    """Identify the person in the views, from all of them together."""
    if annotate and (views[1:] or views[0].is_dir() or is_video(views[0])):
        raise typer.BadParameter("--annotate takes exactly one photo")
    for output_path in filter(None, (explain, annotate)):
        check_image_path(output_path)
    gallery = Gallery(gallery_path, method=method, create=False)
    identify_inputs = gallery.identify_each if each else gallery.identify
    skipped: list[SkippedFile] = []
    with show_progress("Reading") as update_progress:
        result = identify_inputs(
            views,
            false_accept_rate=false_accept_rate,
            explain=bool(explain),
            progress=update_progress,
            on_skip=skipped.append,
        )
    if explain:
        save_explanation(result, explain)
    answers = result if isinstance(result, list) else [result]
    print_file_warnings(dict.fromkeys(item for answer in answers for item in answer.warnings))
    print_skipped_files(skipped)
    if annotate:
        faces = answers if each else answers[0].faces
        write_image(annotate, draw_annotations(views[0], faces), quality=92, compress_level=3)
    if as_json:
        records = [answer.to_dict() for answer in answers]
        print_json(records if each else records[0])
        return
    for answer in answers:
        (print_face_answer if each else print_answer)(answer)
    if all(answer.status == "unknown" for answer in answers) and gallery.summary()["aligned"]:
        print_diagnostic(ALIGNED_GALLERY_NOTICE)
