"""The content and wording of an explanation, which the saved image and the web page both render."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from PIL import Image

from sparseface.gallery import Answer, Explanation, ProbeView, View
from sparseface.io.jpeg import encode_jpeg
from sparseface.messages import format_match_strength, format_reason

MAX_VIEWS = 10
MAX_CANDIDATES = 6
MAX_CODE_ROWS = 10
MAX_NOTES = 5
MAX_TITLE_NAMES = 5
# A smaller weight would be displayed as 0.00.
MIN_WEIGHT = 0.005
OCCLUSION_COLOR = (214, 51, 132)

STATUS_TITLES = {
    "unknown": "Unknown",
    "ambiguous": "Ambiguous",
    "mixed": "More than one person",
    "no_face": "No usable face",
}


@dataclass(frozen=True)
class ViewCard:
    """A view of the probe set. `image` is a JPEG, tinted where it is occluded."""

    number: int
    label: str
    image: bytes
    used: bool
    agreement: float
    occluded_fraction: float
    caption: str


@dataclass(frozen=True)
class AtomCard:
    """An enrolled face with a positive coefficient. `image` is a JPEG."""

    face_id: int
    name: str
    weight: float
    image: bytes


@dataclass(frozen=True)
class ResidualBar:
    """A candidate's residual, and whether it is within the threshold."""

    name: str
    residual: float
    is_accepted: bool


@dataclass(frozen=True)
class CodeRow:
    """An enrolled face's coefficient in each view. `face_id` is None for a person without any."""

    name: str
    face_id: int | None
    weights: tuple[float, ...]


@dataclass(frozen=True)
class Panel[Item]:
    """One part of an explanation. The caption states whether items were omitted."""

    title: str
    caption: str
    items: tuple[Item, ...]


@dataclass(frozen=True)
class ExplanationPanels:
    """The four parts of an explanation."""

    views: Panel[ViewCard]
    atoms: Panel[AtomCard]
    residuals: Panel[ResidualBar]
    code: Panel[CodeRow]


@dataclass(frozen=True)
class AnswerViewModel:
    """An answer as text. `panels` is None unless one probe set was compared with the gallery."""

    title: str
    summary: str
    notes: tuple[str, ...]
    panels: ExplanationPanels | None


def build_view_model(answer: Answer) -> AnswerViewModel:
    """Select and word what is displayed of an answer.

    Parameters
    ----------
    answer : Answer
        With an explanation, if the panels are needed.

    Returns
    -------
    AnswerViewModel
    """
    probes = answer.explanation.views if answer.explanation else ()
    displayed_inputs = {probe.view.input for probe in probes}
    notes = [
        f"{format_view_label(view)}: {format_reason(view.reason, view.details)}"
        for view in answer.views
        if view.reason and view.reason != answer.reason and view.input not in displayed_inputs
    ]
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES - 1 :] = [f"{len(notes) - MAX_NOTES + 1} more files were not used"]
    notes += [
        f"{PurePath(warning.file).name}: {format_reason(warning.reason, warning.details)}"
        for warning in answer.warnings[:MAX_NOTES]
    ]
    people = [face for face in answer.faces if face.status != "no_face"]
    if answer.name and (others := [person for person in people if person.name != answer.name]):
        notes.insert(0, f"Also found: {_list_people(others)}")
    is_named = answer.name is not None
    return AnswerViewModel(
        title=_format_title(answer, people),
        summary=_format_summary(answer, people),
        notes=tuple(notes),
        panels=_build_panels(answer.explanation, is_named) if answer.explanation else None,
    )


def format_view_label(view: View) -> str:
    """Format a view's file name, with the time for a video frame."""
    file_name = PurePath(view.file).name
    return file_name if view.time is None else f"{view.time:.1f} s of {file_name}"


def _format_title(answer: Answer, people: Sequence[Answer]) -> str:
    if answer.name is not None:
        return answer.name
    return _list_people(people) if len(people) > 1 else STATUS_TITLES[answer.status]


def _list_people(people: Sequence[Answer]) -> str:
    """Format answers as, for example, "Ada, Ben and 2 unknown faces"."""
    parts = list(dict.fromkeys(person.name for person in people if person.name))
    if len(parts) > MAX_TITLE_NAMES:
        parts[MAX_TITLE_NAMES - 1 :] = [f"{len(parts) - MAX_TITLE_NAMES + 1} more people"]
    if unnamed_count := sum(person.name is None for person in people):
        parts.append(f"{unnamed_count} unknown face{'s' * (unnamed_count > 1)}")
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _format_summary(answer: Answer, people: Sequence[Answer]) -> str:
    if answer.name is None and len(people) > 1:
        return f"Named {sum(person.name is not None for person in people)} of {len(people)} faces."
    if answer.reason is not None:
        text = format_reason(answer.reason, answer.details)
    else:
        explanation = answer.explanation
        views = [probe.view for probe in explanation.views] if explanation else answer.views
        used_count = sum(view.used for view in views)
        count = f"{used_count} of {len(views)}" if used_count < len(views) else used_count
        strength = format_match_strength(answer.strength, answer.margin, answer.runner_up_margin)
        text = f"from {count} view{'s' * (len(views) > 1)}: {strength}"
    interval = answer.interval or (people[0].interval if len(people) == 1 else None)
    time_text = " Seen from {:.1f} s to {:.1f} s.".format(*interval) if interval else ""
    return f"{text[:1].upper()}{text[1:]}.{time_text}"


def _build_panels(explanation: Explanation, is_named: bool) -> ExplanationPanels:
    probes = explanation.views
    # Excluded views are the most informative, but must leave room for the included ones.
    excluded = [index for index, probe in enumerate(probes) if not probe.view.used]
    by_priority = dict.fromkeys([*excluded[: MAX_VIEWS // 2], *range(len(probes))])
    view_indices = sorted(list(by_priority)[:MAX_VIEWS])
    return ExplanationPanels(
        _build_view_panel(explanation, view_indices),
        _build_atom_panel(explanation, is_named),
        _build_residual_panel(explanation),
        _build_code_panel(explanation, view_indices),
    )


def _build_view_panel(explanation: Explanation, view_indices: list[int]) -> Panel[ViewCard]:
    cards = tuple(_build_view_card(index + 1, explanation.views[index]) for index in view_indices)
    caption = "A bar shows how well a view agrees with the best candidate."
    if any(card.occluded_fraction for card in cards):
        caption += " Pink regions were ignored as occluded."
    views = [probe.view for probe in explanation.views]
    if reasons := {format_reason(view.reason, view.details) for view in views if view.reason}:
        caption += f" Excluded: {'; '.join(sorted(reasons))}."
    return Panel("Views", caption + _format_truncation(len(cards), len(views)), cards)


def _build_view_card(number: int, probe: ProbeView) -> ViewCard:
    view, image, occluded_fraction = probe.view, Image.fromarray(probe.crop), 0.0
    if probe.occlusion is not None and (occluded_fraction := float(probe.occlusion.mean())):
        mask = Image.fromarray((140 * probe.occlusion).astype(np.uint8))
        image = image.convert("RGB")
        image.paste(OCCLUSION_COLOR, mask=mask.resize(image.size, Image.Resampling.NEAREST))
    return ViewCard(
        number=number,
        label=format_view_label(view),
        image=encode_jpeg(image),
        used=view.used,
        agreement=view.agreement or 0.0,
        occluded_fraction=occluded_fraction,
        caption=f"{'' if view.used else 'Excluded. '}Nearest: {view.closest}",
    )


def _build_atom_panel(explanation: Explanation, is_named: bool) -> Panel[AtomCard]:
    cards = tuple(
        AtomCard(atom.face.id, atom.face.name, atom.weight, encode_jpeg(atom.crop))
        for atom in explanation.carriers
        if atom.weight >= MIN_WEIGHT
    )
    caption = "The enrolled faces that reconstruct the views, with their mean weights."
    if not is_named:
        caption = "Not a match. These are only the nearest enrolled faces, with their mean weights."
    return Panel("Enrolled faces", caption if cards else "No enrolled face has a weight.", cards)


def _build_residual_panel(explanation: Explanation) -> Panel[ResidualBar]:
    threshold = explanation.threshold or 0.0
    bars = tuple(
        ResidualBar(candidate.name, candidate.residual, candidate.residual <= threshold)
        for candidate in explanation.candidates[:MAX_CANDIDATES]
    )
    caption = f"Each candidate's distance to the views. A name requires {threshold:.3f} or less."
    return Panel("Residuals", caption, bars)


def _build_code_panel(explanation: Explanation, view_indices: list[int]) -> Panel[CodeRow]:
    weights = explanation.coefficients[:, view_indices]
    magnitudes = np.abs(weights).max(axis=1)
    visible_rows = np.flatnonzero(magnitudes >= MIN_WEIGHT)
    largest_rows = np.argsort(-magnitudes, kind="stable")[: min(len(visible_rows), MAX_CODE_ROWS)]
    rows = [
        CodeRow(explanation.face_names[row], explanation.face_ids[row], (*weights[row].tolist(),))
        for row in np.sort(largest_rows)
    ]
    caption = "A row for each enrolled face in use, and a column for each view."
    caption += _format_truncation(len(rows), len(visible_rows))
    # Zero rows for the other candidates show how sparse the code is.
    active_names = {explanation.face_names[row] for row in visible_rows}
    inactive_names = [name for name in explanation.people if name not in active_names]
    zeros, free_row_count = (0.0,) * len(view_indices), max(0, MAX_CANDIDATES - len(rows))
    rows += [CodeRow(name, None, zeros) for name in inactive_names[:free_row_count]]
    rows.sort(key=lambda row: explanation.people.index(row.name))
    return Panel("Sparse code", caption, tuple(rows))


def _format_truncation(displayed_count: int, total_count: int) -> str:
    return f" Showing {displayed_count} of {total_count}." if displayed_count < total_count else ""
