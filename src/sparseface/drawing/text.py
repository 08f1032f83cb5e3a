"""Users' text in a Matplotlib figure: literal, of bounded width, and in any script."""

import unicodedata
from functools import lru_cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

DEFAULT_FAMILY = "DejaVu Sans"
TEXT_COLOR = "#1c2128"
MAX_TEXT_LENGTH = 400


def draw_text(
    axes: Axes,
    x: float,
    y: float,
    text: str,
    *,
    max_width: float,
    size: float = 12,
    bold: bool = False,
    **properties: Any,
) -> Text:
    """Draw one line of text, shortened with an ellipsis if it is too wide.

    Parameters
    ----------
    axes : Axes
    x, y : float
        The anchor, in data coordinates unless `properties` has a `transform`.
    text : str
        Never parsed as math. A character that no installed font has is drawn as U+FFFD.
    max_width, size : float
        In points.
    bold : bool
    **properties
        Passed to `Axes.text`.

    Returns
    -------
    Text
    """
    text = "".join(char if _find_family(char) else "\ufffd" for char in text[:MAX_TEXT_LENGTH])
    families = list(dict.fromkeys([DEFAULT_FAMILY, *filter(None, map(_find_family, text))]))
    # Fallback fonts often have no bold face, for which Matplotlib logs a warning.
    weight = "bold" if bold and len(families) == 1 else "normal"
    font = FontProperties(family=families, size=size, weight=weight)
    while len(text) > 1 and (width := _measure_width(text, font)) > max_width:
        text = text[: min(int(len(text) * max_width / width), len(text) - 2)] + "…"
    properties = {"color": TEXT_COLOR, "va": "center"} | properties
    return axes.text(x, y, text, fontproperties=font, parse_math=False, **properties)


def _measure_width(text: str, font: FontProperties) -> float:
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@lru_cache(maxsize=4096)
def _find_family(char: str) -> str | None:
    """Find an installed font family that has `char`, preferring the default one."""
    # A file name may hold line breaks, and bytes that are not UTF-8.
    if unicodedata.category(char) in ("Cc", "Cs"):
        return None
    entries = sorted(
        (entry for entry in font_manager.fontManager.ttflist if "Last Resort" not in entry.name),
        key=lambda entry: (entry.name != DEFAULT_FAMILY, "Sans" not in entry.name, entry.name),
    )
    for entry in entries:
        is_regular = entry.style == "normal" and entry.weight in (400, "normal")
        if is_regular and font_manager.get_font(entry.fname).get_char_index(ord(char)):
            return entry.name
    return None
