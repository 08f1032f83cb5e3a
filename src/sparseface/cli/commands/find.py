"""`sparseface find`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from sparseface.cli.options import (
    FalseAcceptRateOption,
    GalleryArgument,
    JobsOption,
    JsonOption,
    SchedulerOption,
)
from sparseface.cli.output import (
    format_count,
    print_diagnostic,
    print_json_list,
    print_result,
)
from sparseface.cli.progress import show_progress
from sparseface.cli.skipped_files import print_file_warnings, print_skipped_files
lazy from sparseface.gallery import Answer, Gallery, SkippedFile
lazy from sparseface.messages import format_reason


def find(
    gallery_path: GalleryArgument,
    directory: Annotated[
        Path, typer.Argument(metavar="DIRECTORY", help="The images and videos to search.")
    ],
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Keep the scanned faces here, to resume or search again."
        ),
    ] = None,
    unknown: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Sort the unnamed faces into directories here, to enroll."
        ),
    ] = None,
    false_accept_rate: FalseAcceptRateOption = 0.001,
    scheduler: SchedulerOption = None,
    jobs: JobsOption = -1,
    as_json: JsonOption = False,
) -> None:
    """List who appears in which file of a directory."""
    counts: Counter[str] = Counter()
    skipped: list[SkippedFile] = []
    with show_progress("Searching") as update_progress:
        answers = Gallery(gallery_path, create=unknown is not None).find(
            directory,
            false_accept_rate=false_accept_rate,
            cache=cache,
            unknown=unknown,
            scheduler=scheduler,
            n_jobs=jobs,
            progress=update_progress,
            on_skip=skipped.append,
        )
        files = _group_by_file(answers, counts)
        if as_json:
            print_json_list(answer.to_dict() for faces in files for answer in faces)
        else:
            for faces in files:
                if names := [_format_name(face) for face in faces if face.name is not None]:
                    print_result(f"{faces[0].file}: {', '.join(names)}")
    print_skipped_files(skipped, max_listed_count=0)
    print_diagnostic(
        f"Named {counts['named']:,} of {format_count(counts['faces'], 'face')} "
        f"in {format_count(counts['files'], 'file')}, "
        f"at a false-accept rate of {false_accept_rate:g}."
    )
    if unknown and counts["named"] < counts["faces"]:
        print_diagnostic(
            f"The others are in {unknown}, one directory per person, largest first. Rename those"
        )
        print_diagnostic(
            f"to keep, delete the rest, and run: sparseface enroll {gallery_path} {unknown}"
        )


def _group_by_file(answers: Iterable[Answer], counts: Counter[str]) -> Iterator[list[Answer]]:
    for file, group in groupby(answers, key=lambda answer: answer.file):
        faces = list(group)
        if faces[0].reason and faces[0].views[0].unreadable:
            print_diagnostic(
                f"Cannot read {file}: {format_reason(faces[0].reason, faces[0].details)}",
                color="red",
            )
        print_file_warnings(faces[0].warnings)
        counts["files"] += 1
        counts["faces"] += sum(face.status != "no_face" for face in faces)
        counts["named"] += sum(face.name is not None for face in faces)
        yield faces


def _format_name(face: Answer) -> str:
    interval = "" if face.start is None else f" ({face.start:.1f} to {face.end:.1f} s)"
    return f"{face.name}{interval}"
