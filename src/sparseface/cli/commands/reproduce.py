"""The `sparseface reproduce` command."""

from pathlib import Path
from typing import Annotated

import typer

from sparseface.cli.options import JobsOption, JsonOption, SchedulerOption
from sparseface.cli.output import print_json, print_table
from sparseface.cli.progress import show_progress
from sparseface.cli.reports import EncodingOption, SeedOption, SplitsOption, output_report
lazy from sparseface.experiments.papers import catalog
lazy from sparseface.experiments.run import Run
lazy from sparseface.io.output import check_output_paths


def reproduce(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Omit it to list the experiments.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A directory of data sets, or one .npz, .mat or manifest."
        ),
    ] = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="Directory for CSV files and plots."),
    ] = Path("sparseface-results"),
    splits: SplitsOption = 10,
    seed: SeedOption = 0,
    encoding: EncodingOption = None,
    jobs: JobsOption = -1,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run an experiment of the MSRC or the TSRC paper."""
    if name is None:
        if as_json:
            print_json(catalog.EXPERIMENTS)
        else:
            print_table(["name", "description"], catalog.EXPERIMENTS.items())
        return
    if data is None:
        raise typer.BadParameter("the path of the face data is required.", param_hint="--data")
    if output.is_file():
        raise typer.BadParameter(f"{output} is a file, not a directory.", param_hint="--output")
    check_output_paths(output, [f"{name}.csv", f"{name}.png"])  # Fail before the computation.
    with show_progress(name) as report_progress:
        run = Run(splits, seed, scheduler, jobs, report_progress)
        report = catalog.reproduce(name, data, run, encoding)
    output_report(report, output, as_json=as_json)
