"""`sparseface verify`."""

from pathlib import Path
from typing import Annotated

import typer

import sparseface
from sparseface.cli.options import EmbedderOption, InputScalingOption, JsonOption, make_embedder
from sparseface.cli.output import print_json, print_result

SubjectArgument = Annotated[Path, typer.Argument(help="An image, a video or a directory.")]


def verify(
    first: SubjectArgument,
    second: SubjectArgument,
    false_match_rate: Annotated[
        float,
        typer.Option(metavar="RATE", help="The fraction of different people that may match (FMR)."),
    ] = 0.001,
    embedder: EmbedderOption = None,
    input_scaling: InputScalingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decide whether two inputs show the same person."""
    result = sparseface.verify(
        first, second, false_match_rate, make_embedder(embedder, input_scaling)
    )
    if as_json:
        print_json(vars(result))
    else:
        outcome, color = ("Same person", "green") if result.is_match else ("No match", None)
        scores = f"score {result.score:.3f}, threshold {result.threshold:.3f}"
        print_result(f"{outcome} ({scores})", color=color, bold=True)
