"""Render a report's figure with Matplotlib, without pyplot."""

import io
from itertools import cycle

import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes

from sparseface.experiments.report import Figure, Heatmap, LinePlot

PANEL_SIZE_INCHES = 2.9
LEGEND_WIDTH_INCHES = 1.6


def render_figure(figure: Figure) -> bytes:
    """Render the panels of `figure` in one row and return them as a PNG file."""
    # A title may contain a file name, in which $ must not start math mode.
    with matplotlib.rc_context({"font.size": 8, "text.parse_math": False}):
        width = PANEL_SIZE_INCHES * len(figure.panels) + LEGEND_WIDTH_INCHES
        canvas = matplotlib.figure.Figure(figsize=(width, PANEL_SIZE_INCHES), layout="constrained")
        panel_axes = canvas.subplots(1, len(figure.panels), squeeze=False)[0]
        for axes, panel in zip(panel_axes, figure.panels, strict=True):
            axes.set_title(panel.title)
            if isinstance(panel, Heatmap):
                _draw_heatmap(axes, panel)
            else:
                _draw_line_plot(axes, panel)
        handles, labels = panel_axes[0].get_legend_handles_labels()
        if handles:
            canvas.legend(handles, labels, loc="outside right center", frameon=False)
        buffer = io.BytesIO()
        canvas.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()


def _draw_line_plot(axes: Axes, panel: LinePlot) -> None:
    for (label, values), marker in zip(panel.lines.items(), cycle("os^vDP*"), strict=False):
        axes.plot(panel.x, values, label=label, marker=marker, markersize=3, linewidth=1.1)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.grid(alpha=0.25)
    if panel.log_x:
        axes.set_xscale("log")
        axes.set_xticks(panel.x)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    if panel.log_y:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")


def _draw_heatmap(axes: Axes, panel: Heatmap) -> None:
    axes.imshow(panel.values, cmap="Blues", vmin=0)
    axes.set_xticks(range(len(panel.column_labels)), panel.column_labels)
    axes.set_yticks(range(len(panel.row_labels)), panel.row_labels)
