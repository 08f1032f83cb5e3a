"""The result of an experiment: tables and figures as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sparseface.utils.typing import Array


@dataclass(frozen=True)
class SummaryStatistics:
    """Mean and sample standard deviation over splits. `sd` is None for a single split."""

    mean: float
    sd: float | None

    @classmethod
    def from_values(cls, values: ArrayLike) -> Self:
        array = np.asarray(values, dtype=np.float64)
        return cls(float(array.mean()), float(array.std(ddof=1)) if array.size > 1 else None)

    def __str__(self) -> str:
        return f"{self.mean:.1f}" if self.sd is None else f"{self.mean:.1f} ± {self.sd:.1f}"


type TableCell = str | int | float | SummaryStatistics | None


@dataclass(frozen=True)
class Table:
    """A table of a report.

    Parameters
    ----------
    name : str
        Key in the JSON output and stem of the CSV file.
    title : str
        Heading in the terminal.
    columns : sequence of str
        Column names.
    rows : sequence of sequences
        One cell per column.
    max_displayed_rows : int, optional
        Row limit in the terminal. 0 also omits the table from the JSON output.
    has_class_names : bool, default=False
        Class names may be personal data, so the CSV file is readable by its owner only.
    """

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    max_displayed_rows: int | None = None
    has_class_names: bool = False

    def text_rows(self) -> list[list[str]]:
        """Return the first `max_displayed_rows` rows, with each cell formatted as text."""
        rows = self.rows[: self.max_displayed_rows]
        return [[_format_cell(cell) for cell in row] for row in rows]

    def to_records(self) -> list[dict[str, Any]]:
        """Return one JSON-serializable dictionary per row, keyed by column name."""
        return [
            {
                column: asdict(cell) if isinstance(cell, SummaryStatistics) else cell
                for column, cell in zip(self.columns, row, strict=True)
            }
            for row in self.rows
        ]


@dataclass(frozen=True)
class LinePlot:
    """A panel of lines over shared x values, which are numbers or category names."""

    title: str
    x_label: str
    y_label: str
    x: Sequence[float] | Sequence[str]
    lines: Mapping[str, Sequence[float]]
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A panel that shows a matrix of non-negative values."""

    title: str
    column_labels: Sequence[str]
    row_labels: Sequence[str]
    values: Array


@dataclass(frozen=True)
class Figure:
    """A row of panels. `name` is the stem of the PNG file."""

    name: str
    panels: Sequence[LinePlot | Heatmap]


@dataclass(frozen=True)
class Report:
    """The result of `compare` or `reproduce`.

    Parameters
    ----------
    tables : sequence of Table
        Numerical results.
    figures : sequence of Figure
        Plots of the results.
    notes : sequence of str
        A description of the data and the protocol.
    """

    tables: Sequence[Table]
    figures: Sequence[Figure] = ()
    notes: Sequence[str] = ()

    @classmethod
    def from_reports(cls, reports: Iterable[Self]) -> Self:
        """Concatenate `reports`, dropping duplicate notes."""
        parts = list(reports)
        return cls(
            [table for part in parts for table in part.tables],
            [figure for part in parts for figure in part.figures],
            list(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def table(self, name: str) -> Table:
        """Return the table called `name`, or raise KeyError."""
        return {table.name: table for table in self.tables}[name]

    def to_dict(self) -> dict[str, Any]:
        """Return the notes and tables as JSON-serializable data, without the file-only tables."""
        tables = {
            table.name: table.to_records() for table in self.tables if table.max_displayed_rows != 0
        }
        return {"notes": list(self.notes), "tables": tables}


def _format_cell(cell: TableCell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:.0f}"
    return "" if cell is None else str(cell)
