"""Laying out explanations as one image. Sizes are in points."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from sparseface.drawing import panels
from sparseface.drawing.text import draw_text
from sparseface.drawing.view_model import (
    ExplanationPanels,
    Panel,
    build_view_model,
    format_view_label,
)
from sparseface.errors import InputError
from sparseface.gallery import Answer
from sparseface.io.output import write_image
from sparseface.utils.typing import StrPath

MAX_ANSWERS = 8

DOTS_PER_INCH = 108
WIDTH, MARGIN, GUTTER = 1160, 32, 44
COLUMN_WIDTH = (WIDTH - 2 * MARGIN - GUTTER) / 2
CAPTION_LINE_LENGTH = 78


def draw_explanation(
    answers: Answer | Sequence[Answer], *, first_face_number: int = 0
) -> Image.Image:
    """Draw answers, and the other people who were identified in them.

    Parameters
    ----------
    answers : Answer or sequence of Answer
        Requested with `explain=True`. The first 8 are drawn.
    first_face_number : int
        The number displayed for a file's first face. `Answer.face` counts from 0.

    Returns
    -------
    PIL.Image.Image
    """
    answers = [answers] if isinstance(answers, Answer) else answers
    sections = [section for answer in answers for section in (answer, *_list_other_faces(answer))]
    if any(item.threshold is not None and item.explanation is None for item in sections):
        raise InputError("the answer has no explanation; identify with explain=True")
    layout = _ColumnLayout()
    for answer in sections[:MAX_ANSWERS]:
        is_located = len(sections) > 1 and answer.file
        location = [_format_location(answer, first_face_number)] if is_located else []
        _draw_answer(layout, answer, location)
    if omitted_count := len(sections[MAX_ANSWERS:]):
        text = f"{omitted_count:,} more are not drawn."
        draw_text(layout.add_text_row(20)[0], 0, 10, text, max_width=COLUMN_WIDTH)
    return layout.render_image()


def save_explanation(answers: Answer | Sequence[Answer], path: StrPath) -> None:
    """Write `draw_explanation(answers)` as an image file that only its owner can read.

    Parameters
    ----------
    answers : Answer or sequence of Answer
        Requested with `explain=True`.
    path : path-like
        Ends in `.png`, `.jpg` or `.webp`. A file is replaced only if sparseface drew it.
    """
    write_image(path, draw_explanation(answers), compress_level=3)


@dataclass
class _ColumnLayout:
    """Stacks rows of two axes on a figure whose height is known only at the end."""

    figure: Figure = field(default_factory=lambda: Figure(dpi=DOTS_PER_INCH, facecolor="white"))
    height: float = MARGIN
    boxes: list[tuple[Axes, Bbox]] = field(default_factory=list)

    def add_row(self, height: float, indent: float = 0) -> list[Axes]:
        """Add the next row's two axes."""
        for left in (MARGIN, MARGIN + COLUMN_WIDTH + GUTTER):
            axes = self.figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            box = Bbox.from_bounds(left + indent, self.height, COLUMN_WIDTH - indent, height)
            self.boxes.append((axes, box))
        self.height += height
        return [axes for axes, _ in self.boxes[-2:]]

    def add_text_row(self, height: float) -> list[Axes]:
        """Add a row whose data coordinates are points from the top left."""
        row = self.add_row(height)
        for axes in row:
            axes.set(xlim=(0, COLUMN_WIDTH), ylim=(height, 0))
        return row

    def render_image(self) -> Image.Image:
        self.figure.set_size_inches(WIDTH / 72, self.height / 72)
        to_figure = Affine2D().scale(1 / WIDTH, -1 / self.height).translate(0, 1)
        for axes, box in self.boxes:
            left, top, right, bottom = box.transformed(to_figure).extents
            axes.set_position(Bbox.from_extents(left, bottom, right, top))
        pixels, size = FigureCanvasAgg(self.figure).print_to_buffer()  # type: ignore[no-untyped-call]
        return Image.frombytes("RGBA", size, pixels).convert("RGB")


def _list_other_faces(answer: Answer) -> list[Answer]:
    faces = [face for face in answer.faces if face.status != "no_face"]
    return [face for face in faces if face.explanation is not answer.explanation]


def _format_location(answer: Answer, first_face_number: int) -> str:
    label = format_view_label(answer.views[0])
    if answer.box is None or answer.face is None:
        return label
    return f"Face {answer.face + first_face_number} in {label}"


def _draw_answer(layout: _ColumnLayout, answer: Answer, location: list[str]) -> None:
    model, width = build_view_model(answer), WIDTH - 2 * MARGIN
    notes = [*location, *model.notes]
    axes, _ = layout.add_text_row(72 + 18 * len(notes))
    color = panels.STATUS_COLORS.get(answer.status, panels.MUTED_COLOR)
    draw_text(axes, 0, 18, model.title, max_width=width, size=28, bold=True, color=color)
    draw_text(axes, 0, 48, model.summary, max_width=width, size=14)
    for index, note in enumerate(notes):
        draw_text(axes, 0, 68 + 18 * index, note, max_width=width, color=panels.MUTED_COLOR)
    if model.panels:
        _draw_panels(layout, model.panels, answer)
    layout.height += MARGIN


def _draw_panels(layout: _ColumnLayout, content: ExplanationPanels, answer: Answer) -> None:
    # Every probe has a best candidate and a code: only a name may look like a match.
    is_named = answer.name is not None
    view_color = panels.ACCEPTED_COLOR if is_named else panels.REJECTED_COLOR
    weight_color = panels.WEIGHT_COLOR if is_named else panels.REJECTED_COLOR
    view_cards = [
        panels.Card(
            view.image,
            view.agreement,
            view_color if view.used else panels.WARNING_COLOR,
            f"{view.number}. {view.label}",
            textwrap.wrap(view.caption, 17, max_lines=3, placeholder="…"),
        )
        for view in content.views.items
    ]
    atom_cards = [
        panels.Card(
            atom.image,
            atom.weight,
            weight_color,
            atom.name,
            [f"{atom.weight:.2f} · #{atom.face_id}"],
        )
        for atom in content.atoms.items
    ]
    _draw_headings(layout, content.views, content.atoms)
    height = panels.compute_cards_height(max(len(view_cards), len(atom_cards)))
    for axes, cards in zip(layout.add_text_row(height), (view_cards, atom_cards), strict=True):
        panels.draw_cards(axes, cards)

    _draw_headings(layout, content.residuals, content.code)
    row_count = max(len(content.residuals.items), len(content.code.items))
    chart_axes = layout.add_row((row_count + 1) * panels.ROW_HEIGHT, panels.NAME_WIDTH)
    panels.draw_residuals(chart_axes[0], content.residuals.items, answer.threshold or 0.0)
    panels.draw_code(chart_axes[1], content.code.items, content.views.items, weight_color)
    for axes in chart_axes:
        axes.set_ylim(row_count - 0.5, -1.5)


def _draw_headings(layout: _ColumnLayout, *row: Panel[object]) -> None:
    captions = [textwrap.wrap(panel.caption, CAPTION_LINE_LENGTH) for panel in row]
    row_axes = layout.add_text_row(40 + 16 * max(map(len, captions)))
    for axes, panel, lines in zip(row_axes, row, captions, strict=True):
        draw_text(axes, 0, 16, panel.title, max_width=COLUMN_WIDTH, size=16, bold=True)
        for index, line in enumerate(lines):
            y = 37 + 16 * index
            draw_text(axes, 0, y, line, max_width=COLUMN_WIDTH, color=panels.MUTED_COLOR)
