import csv
import io
from pathlib import Path

import pytest

from sparseface.io.csv_output import format_csv


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", Path("=a.jpg")])
def test_formula_like_text_is_escaped(cell):
    assert parse_csv(format_csv([[cell]])) == [[f"'{cell}"]]


@pytest.mark.parametrize("cell", ["José", 'Doe, "Jo"', "a\nb", "-1", "007", "李", -1e-9])
def test_other_cells_are_unchanged(cell):
    assert parse_csv(format_csv([[cell, None]])) == [[str(cell), ""]]
