"""The four panels of an explanation, each on Matplotlib axes of its own. Sizes are in points."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from PIL import Image, ImageOps

from sparseface.drawing.text import TEXT_COLOR, draw_text
from sparseface.drawing.view_model import CodeRow, ResidualBar, ViewCard

MUTED_COLOR = "#5c6570"
BACKGROUND_COLOR = "#eef0f3"
ACCEPTED_COLOR = "#147a54"
WARNING_COLOR = "#b06200"
WEIGHT_COLOR = "#265cc4"
REJECTED_COLOR = "#a3abb5"
STATUS_COLORS = {"named": ACCEPTED_COLOR, "ambiguous": WARNING_COLOR, "mixed": WARNING_COLOR}

CARDS_PER_ROW = 5
CARD_WIDTH, CARD_IMAGE_HEIGHT, CARD_HEIGHT, CARD_GAP = 96, 114, 182, 10
NAME_WIDTH = 150
ROW_HEIGHT = 28
LABEL_BOX = {"facecolor": "white", "linewidth": 0, "pad": 1}


@dataclass(frozen=True)
class Card:
    """A JPEG face above a bar that is filled to `fraction`, a title and caption lines."""

    image: bytes
    fraction: float
    color: str
    title: str
    caption_lines: Sequence[str]


def compute_cards_height(card_count: int) -> float:
    """Compute the height that `draw_cards` needs."""
    return math.ceil(card_count / CARDS_PER_ROW) * CARD_HEIGHT


def draw_cards(axes: Axes, cards: Sequence[Card]) -> None:
    """Draw faces in a grid, on axes whose data coordinates are points from the top left."""
    for index, card in enumerate(cards):
        row, column = divmod(index, CARDS_PER_ROW)
        left, top = column * (CARD_WIDTH + CARD_GAP), row * CARD_HEIGHT
        bottom = top + CARD_IMAGE_HEIGHT
        face = Image.open(io.BytesIO(card.image)).convert("RGB")
        face = ImageOps.pad(face, (2 * CARD_WIDTH, 2 * CARD_IMAGE_HEIGHT), color=BACKGROUND_COLOR)
        axes.imshow(face, extent=(left, left + CARD_WIDTH, bottom, top), aspect="auto")
        widths = [CARD_WIDTH, CARD_WIDTH * min(card.fraction, 1)]
        axes.barh([bottom + 7] * 2, widths, 5, left, color=[BACKGROUND_COLOR, card.color])
        draw_text(axes, left, bottom + 21, card.title, max_width=CARD_WIDTH, size=11, bold=True)
        for line_index, line in enumerate(card.caption_lines):
            y = bottom + 35 + 13 * line_index
            draw_text(axes, left, y, line, max_width=CARD_WIDTH, size=10, color=MUTED_COLOR)


def draw_residuals(axes: Axes, bars: Sequence[ResidualBar], threshold: float) -> None:
    """Draw the candidates' residuals against the threshold."""
    colors = [ACCEPTED_COLOR if bar.is_accepted else REJECTED_COLOR for bar in bars]
    container = axes.barh(range(len(bars)), [bar.residual for bar in bars], 0.55, color=colors)
    axes.bar_label(container, fmt="%.3f", padding=6, color=TEXT_COLOR, bbox=LABEL_BOX)
    axes.set_xlim(0, 1.2 * max(threshold, *(bar.residual for bar in bars)))
    axes.vlines(threshold, -0.5, len(bars) - 0.5, color=TEXT_COLOR, linewidth=1)
    draw_text(axes, threshold, -0.9, "threshold", max_width=NAME_WIDTH, size=11, ha="center")
    _draw_row_labels(axes, [bar.name for bar in bars])


def draw_code(axes: Axes, rows: Sequence[CodeRow], views: Sequence[ViewCard], color: str) -> None:
    """Draw the coefficients as a heat map. `color` is that of positive ones."""
    weights = np.array([row.weights for row in rows])
    peak = max(np.abs(weights).max(), 1e-6)
    colormap = LinearSegmentedColormap.from_list("code", [WARNING_COLOR, BACKGROUND_COLOR, color])
    edges = [np.arange(size + 1) - 0.5 for size in weights.shape[::-1]]
    axes.pcolormesh(*edges, weights, cmap=colormap, vmin=-peak, vmax=peak, ec="white", lw=3)
    axes.set_xlim(-0.5, max(len(views), CARDS_PER_ROW) - 0.5)
    for (row, column), weight in np.ndenumerate(weights):
        if round(weight, 2):
            text_color = "white" if abs(weight) > 0.7 * peak else TEXT_COLOR
            axes.text(column, row, f"{weight:.2f}", ha="center", va="center", color=text_color)
    for column, view in enumerate(views):
        axes.text(column, -0.9, str(view.number), ha="center", va="center", color=TEXT_COLOR)
    _draw_row_labels(
        axes, [row.name if row.face_id is None else f"#{row.face_id} {row.name}" for row in rows]
    )


def _draw_row_labels(axes: Axes, labels: Sequence[str]) -> None:
    transform = axes.get_yaxis_transform()
    for row, label in enumerate(labels):
        draw_text(
            axes, -0.02, row, label, max_width=NAME_WIDTH - 10, ha="right", transform=transform
        )
