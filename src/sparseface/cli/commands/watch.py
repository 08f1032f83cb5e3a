"""`sparseface watch`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from sparseface.cli.options import FalseAcceptRateOption, GalleryArgument, JsonOption, MethodOption
from sparseface.cli.output import print_diagnostic, print_json_list, print_result
lazy from sparseface.cli.answers import STATUS_COLORS, format_outcome
lazy from sparseface.gallery import Answer, Gallery
lazy from sparseface.io.streams import get_frame_source_name, open_frame_source
lazy from sparseface.messages import format_reason
lazy from sparseface.reasons import Reason, ReasonDetails


def watch(
    gallery_path: GalleryArgument,
    source: Annotated[
        str, typer.Argument(help="A camera's index, such as 0; a video file; or a stream's URL.")
    ],
    false_accept_rate: FalseAcceptRateOption = 0.01,
    method: MethodOption = "msrc",
    as_json: JsonOption = False,
) -> None:
    """Name people as they appear in a camera, file or stream."""
    gallery = Gallery(gallery_path, method=method, create=False)

    def print_warning(reason: Reason, details: ReasonDetails) -> None:
        text = f"{get_frame_source_name(source)}: {format_reason(reason, details)}"
        print_diagnostic(f"Warning: {text}", color="yellow")

    frames = open_frame_source(source, on_warning=print_warning)
    answers = gallery.watch(frames, false_accept_rate=false_accept_rate)
    if as_json:
        print_json_list(answer.to_dict() for answer in answers)
        return
    for answer in _select_changes(answers):
        line = f"{answer.end:7.1f} s  face {answer.face}: {format_outcome(answer)}"
        print_result(line, color=STATUS_COLORS.get(answer.status))


def _select_changes(answers: Iterable[Answer]) -> Iterator[Answer]:
    """Yield an answer when its track's name changes, or when the track ends without one."""
    names_by_track: dict[int | None, str | None] = {}
    for answer in answers:
        previous_name = names_by_track.pop(answer.face, None)
        if answer.name != previous_name or (answer.final and answer.name is None):
            yield answer
        if not answer.final:
            names_by_track[answer.face] = answer.name
