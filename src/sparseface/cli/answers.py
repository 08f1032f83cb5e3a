"""Formatting answers as lines of text."""

from collections.abc import Iterator

from sparseface.cli.output import format_count, print_result
lazy from sparseface.gallery import Answer
lazy from sparseface.messages import format_match_strength, format_reason
lazy from sparseface.reasons import Reason
lazy from sparseface.utils.boxes import Box

STATUS_COLORS = {"named": "green", "ambiguous": "yellow", "mixed": "yellow"}
MAX_LISTED_ITEMS = 3


def format_outcome(answer: Answer) -> str:
    """Format the name, or else the status and its reason."""
    if answer.reason is None:
        strength = format_match_strength(answer.strength, answer.margin, answer.runner_up_margin)
        return f"{answer.name} ({strength})"
    text = format_reason(answer.reason, answer.details)
    if answer.reason is Reason.PEOPLE_FOUND:
        return text
    return f"{answer.status.replace('no_face', 'no usable face')}: {text}"


def format_file_list(files: list[str]) -> str:
    """Format the first few files, and the number of the others."""
    omitted_count = len(files[MAX_LISTED_ITEMS:])
    suffix = f" and {omitted_count:,} more" if omitted_count else ""
    return ", ".join(files[:MAX_LISTED_ITEMS]) + suffix


def format_location(answer: Answer) -> str:
    """Format the file, and the face's box or time span in it."""
    if answer.file is None:
        return format_file_list([view.file for view in answer.views])
    if answer.start is not None:
        return f"{answer.file}, face {answer.face}, {answer.start:.1f} to {answer.end:.1f} s"
    if answer.box is not None:
        return f"{answer.file}, face {answer.face} ({format_box(answer.box)})"
    return answer.file


def format_box(box: Box) -> str:
    """Format a box as its size and its top left corner."""
    left, top, width, height = map(round, box)
    return f"{width}x{height} at {left},{top}"


def print_face_answer(answer: Answer, indent: str = "") -> None:
    """Print the answer for one face or track on one line."""
    line = f"{indent}{format_location(answer)}: {format_outcome(answer)}"
    print_result(line, color=STATUS_COLORS.get(answer.status))


def print_answer(answer: Answer) -> None:
    """Print the answer for a probe set, with its candidates, unused views and faces."""
    print_result(format_outcome(answer), color=STATUS_COLORS.get(answer.status), bold=True)
    for line in _format_details(answer):
        print_result(f"  {line}")
    if len(answer.faces) > 1 or any(face.start is not None for face in answer.faces):
        print_result(f"{format_count(len(answer.faces), 'face')}:")
        for face in answer.faces:
            print_face_answer(face, indent="  ")


def _format_details(answer: Answer) -> Iterator[str]:
    if answer.threshold is not None:
        candidates = answer.candidates[:MAX_LISTED_ITEMS]
        residuals = ", ".join(f"{item.name} {item.residual:.3f}" for item in candidates)
        yield f"Candidates by rank, with their residuals: {residuals}"
        yield f"A name requires a residual of {answer.threshold:.3f} or less"
    if answer.duality_gap is not None:
        yield f"The sparse code is certified to a duality gap of {answer.duality_gap:.1e}"
    if len(answer.views) > 1:
        yield f"Used {sum(view.used for view in answer.views)} of {len(answer.views)} views"
        for view in answer.views:
            if view.reason:
                yield f"Not used: {view.file}: {format_reason(view.reason, view.details)}"
