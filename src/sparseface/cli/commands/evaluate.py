"""The `sparseface evaluate` command."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sparseface.cli.options import JobsOption, JsonOption, SchedulerOption
from sparseface.cli.output import print_diagnostic
from sparseface.cli.progress import show_progress
from sparseface.cli.reports import EncodingOption, SeedOption, SplitsOption, output_report
lazy from sparseface import experiments
lazy from sparseface.experiments.evaluation.comparison import list_report_files
lazy from sparseface.io.output import check_output_paths

METHODS_HELP = (
    "face, msrc, tsrc, src, jsrc, jdsrc, crc, llc, subspace, nn, svm, lda, msrccv or tsrccv. "
    "Repeat it or use commas. Set parameters as in src:alpha=0.1."
)


def _make_data_option(help_text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_text, rich_help_panel="Reading the data")


def _make_split_option(help_text: str, metavar: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text, rich_help_panel="Splits and queries")


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A directory with one subdirectory per person, or an .npz, .mat or .csv file.",
        ),
    ],
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "--methods", "-m", metavar="NAME", help=METHODS_HELP),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write predictions, tables and plots."),
    ] = None,
    open_set: Annotated[
        bool, typer.Option("--open-set", help="Also measure the rejection of impostors.")
    ] = False,
    preprocess: Annotated[
        Literal["none", "equalize", "gradients", "lbp"],
        typer.Option(help="Image features, for every method except face."),
    ] = "none",
    scale: Annotated[
        Literal["auto", "standard", "none"],
        typer.Option(help="Standardize features for every method. auto: if their ranges differ."),
    ] = "auto",
    dimension: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Principal axes: 64 for pixels, else 128. 0 disables projection."
        ),
    ] = None,
    train: Annotated[
        float, _make_split_option("Training samples per class, or their fraction if below 1.", "N")
    ] = 0.5,
    views: Annotated[str, _make_split_option("The view counts of the queries.", "N,N")] = "1,3,5",
    split: Annotated[
        str | None,
        _make_split_option("A predefined split: train and test, or fold numbers.", "COLUMN"),
    ] = None,
    groups: Annotated[
        str | None,
        _make_split_option("Groups that no split may divide, such as sessions.", "COLUMN"),
    ] = None,
    sets: Annotated[
        str | None, _make_split_option("Samples that are views of one query.", "COLUMN")
    ] = None,
    max_queries: Annotated[
        int | None, _make_split_option("Maximum queries per split and view count.", "N")
    ] = None,
    features: Annotated[
        str | None,
        _make_data_option(
            "The variable of samples, the column of files, or feature columns: 'f*,age'.",
            metavar="NAME",
        ),
    ] = None,
    labels: Annotated[
        str | None, _make_data_option("The variable or column of labels.", metavar="NAME")
    ] = None,
    samples_in: Annotated[
        Literal["rows", "columns"] | None, _make_data_option("The sample axis of a square matrix.")
    ] = None,
    size: Annotated[
        str | None,
        _make_data_option("Resize images, or reshape rows to images.", metavar="WIDTHxHEIGHT"),
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, _make_data_option("The decimal separator, if it is ambiguous.")
    ] = None,
    aligned: Annotated[
        bool, _make_data_option("Face crops, or photos for face detection.", "--aligned/--photos")
    ] = True,
    encoding: EncodingOption = None,
    splits: SplitsOption = 10,
    seed: SeedOption = 0,
    jobs: JobsOption = -1,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare methods on your own data."""
    metadata_columns = tuple(name for name in (split, groups, sets) if name)
    options = experiments.LoadOptions(
        features,
        labels,
        samples_in,
        _parse_size(size),
        encoding,
        not aligned,
        decimal,
        metadata_columns,
    )
    protocol = experiments.Protocol(
        train,
        _parse_views(views),
        split,
        groups,
        sets,
        preprocess,
        dimension,
        max_queries,
        open_set,
        scale,
    )
    if output is not None and data.resolve() in output.resolve().parents:
        message = f"a subdirectory of {data} would be read as a person. Choose another directory."
        raise typer.BadParameter(message, param_hint="--output")
    with show_progress("Reading") as report_progress:
        dataset = experiments.load_dataset(data, options, report_progress)
    if output is not None:  # Fail before the computation.
        output.mkdir(parents=True, exist_ok=True)
        check_output_paths(output, list_report_files(protocol))
    with show_progress("Evaluating") as report_progress:
        run = experiments.Run(splits, seed, scheduler, jobs, report_progress)
        report = experiments.compare(dataset, method or (), protocol, run)
    output_report(report, output, as_json=as_json)
    if output is None and not as_json:
        print_diagnostic("Add --output DIR for the predictions, the complete tables and plots.")


def _parse_views(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9}(, ?\d{1,9})*", text):
        raise typer.BadParameter(f"'{text}' is not a list such as 1,3,5.", param_hint="--views")
    return tuple(int(number) for number in text.split(","))


def _parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9]\d{0,4})x([1-9]\d{0,4})", text.lower())):
        raise typer.BadParameter(f"'{text}' is not a size such as 32x32.", param_hint="--size")
    return int(match[2]), int(match[1])
