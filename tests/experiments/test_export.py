import csv

import numpy as np
from PIL import Image

from sparseface.experiments.export import write_report
from sparseface.experiments.report import (
    Figure,
    Heatmap,
    LinePlot,
    Report,
    SummaryStatistics,
    Table,
)


def write_and_read_table(tmp_path, columns, rows):
    (path,) = write_report(Report([Table("t", "", columns, rows)]), tmp_path / "new")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_class_names_are_escaped(tmp_path):
    assert write_and_read_table(tmp_path, ["class"], [["=Zoë"]]) == [["class"], ["'=Zoë"]]


def test_summary_statistics_use_two_columns(tmp_path):
    rows = [["msrc", SummaryStatistics.from_values([1, 2, 3]), -4], ["published", 7.5, None]]
    assert write_and_read_table(tmp_path, ["method", "x", "y"], rows) == [
        ["method", "x", "x sd", "y"],
        ["msrc", "2.0", "1.0", "-4"],
        ["published", "7.5", "", ""],
    ]


def test_figure_title_is_not_parsed_as_math(tmp_path):
    line_plot = LinePlot(r"$\nothing$", "x", "y", [1, 10], {"a": [1, 2]}, log_x=True, log_y=True)
    figure = Figure("f", [line_plot, Heatmap("h", ["a", "b"], ["c", "d"], np.eye(2))])
    (path,) = write_report(Report([], [figure]), tmp_path)
    with Image.open(path) as plot:
        assert plot.convert("L").getextrema() == (0, 255)
