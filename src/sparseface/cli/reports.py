"""The options and the report output that `evaluate` and `reproduce` share."""

from pathlib import Path
from typing import Annotated

import typer

from sparseface.cli.output import print_diagnostic, print_json, print_result, print_table
lazy from sparseface.experiments.export import write_report
lazy from sparseface.experiments.report import Report

SplitsOption = Annotated[
    int, typer.Option(metavar="N", min=1, max=1000, help="Number of random splits.")
]
SeedOption = Annotated[
    int, typer.Option(metavar="N", min=0, help="The same seed gives the same splits.")
]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Encoding of a CSV file that is not Unicode.")
]


def output_report(report: Report, output_directory: Path | None, *, as_json: bool) -> None:
    """Print `report`, and write its files to `output_directory` if given."""
    if as_json:
        print_json(report.to_dict())
    else:
        for note in report.notes:
            print_result(note)
        for table in report.tables:
            if rows := table.text_rows():
                suffix = (
                    f", {len(rows)} of {len(table.rows)}" if len(rows) < len(table.rows) else ""
                )
                print_result()
                print_result(table.title + suffix, bold=True)
                print_table(table.columns, rows)
    if output_directory is not None:
        paths = write_report(report, output_directory)
        print_diagnostic(f"Wrote to {output_directory}: {', '.join(path.name for path in paths)}")
