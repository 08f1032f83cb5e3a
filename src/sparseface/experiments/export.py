"""Write the tables of a report as CSV and its figures as PNG."""

from collections.abc import Iterator
from pathlib import Path

from sparseface.experiments.report import Report, SummaryStatistics, Table, TableCell
from sparseface.io.csv_output import CSV_ENCODING, format_csv
from sparseface.io.output import OutputFile, write_output_files
from sparseface.utils.typing import StrPath
lazy from sparseface.experiments.plots import render_figure


def write_report(report: Report, output_directory: StrPath) -> list[Path]:
    """Write one CSV file per table and one PNG file per figure.

    Parameters
    ----------
    report : Report
        The result of `compare` or `reproduce`.
    output_directory : path-like
        Created if it does not exist.

    Returns
    -------
    list of Path
        The files written.

    Raises
    ------
    ConflictError
        If a file exists that is not an unmodified earlier output. Nothing is written.
    """
    files = {}
    for table in report.tables:
        content = format_csv(_iter_csv_rows(table)).encode(CSV_ENCODING, "backslashreplace")
        files[f"{table.name}.csv"] = OutputFile(content, is_private=table.has_class_names)
    for figure in report.figures:
        files[f"{figure.name}.png"] = OutputFile(render_figure(figure), is_private=False)
    return write_output_files(output_directory, files)


def _iter_csv_rows(table: Table) -> Iterator[list[TableCell]]:
    """Expand a column of `SummaryStatistics` to two columns: mean and standard deviation."""
    summary_columns = {
        index
        for row in table.rows
        for index, cell in enumerate(row)
        if isinstance(cell, SummaryStatistics)
    }
    header: list[TableCell] = []
    for index, column in enumerate(table.columns):
        header += [column, f"{column} sd"] if index in summary_columns else [column]
    yield header
    for row in table.rows:
        cells: list[TableCell] = []
        for index, cell in enumerate(row):
            if isinstance(cell, SummaryStatistics):
                cells += [cell.mean, cell.sd]
            else:
                cells += [cell, None] if index in summary_columns else [cell]
        yield [float(f"{cell:.6g}") if isinstance(cell, float) else cell for cell in cells]
