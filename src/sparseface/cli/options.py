"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

lazy from sparseface.vision.embedder import Embedder

GalleryArgument = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery file.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
JobsOption = Annotated[
    int, typer.Option("--jobs", "-j", help="Number of cores to use; -1 uses all.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster's workers.")
]
FalseAcceptRateOption = Annotated[
    float,
    typer.Option(metavar="RATE", help="The fraction of impostors that may get a name (FPIR)."),
]
MethodOption = Annotated[
    Literal["msrc", "tsrc", "src", "jsrc", "jdsrc", "crc", "llc", "nearest_subspace"],
    typer.Option(help="The sparse code that ranks the candidates."),
]
EmbedderOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="An ONNX face network to use instead of SFace.")
]
InputScalingOption = Annotated[
    Literal["raw", "symmetric", "unit"] | None,
    typer.Option(
        help="The embedder's input range: 0 to 255, -1 to 1, or 0 to 1. Default: inferred."
    ),
]


def make_embedder(embedder: str | None, input_scaling: str | None) -> Embedder | str | None:
    """Combine the values of `EmbedderOption` and `InputScalingOption`."""
    if input_scaling is None:
        return embedder
    if embedder is None:
        raise typer.BadParameter("--input-scaling needs --embedder")
    return Embedder(embedder, input_scaling)
