"""`sparseface rebuild`."""

from typing import Annotated, Literal

import typer

from sparseface.cli.options import (
    GalleryArgument,
    InputScalingOption,
    JsonOption,
    make_embedder,
)
from sparseface.cli.output import (
    format_count,
    print_json,
    print_result,
)
from sparseface.cli.progress import show_progress
lazy from sparseface.gallery import Gallery


def rebuild(
    gallery_path: GalleryArgument,
    features: Annotated[
        Literal["network", "gradients"] | None, typer.Option(help="The features to change to.")
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The ONNX network to change to, or 'default' for SFace."),
    ] = None,
    input_scaling: InputScalingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Extract the stored faces' features again."""
    gallery = Gallery(gallery_path, create=False)
    with show_progress("Rebuilding", final_label="Fitting the gallery") as update_progress:
        gallery.rebuild(
            features, progress=update_progress, embedder=make_embedder(embedder, input_scaling)
        )
    summary = gallery.summary()
    if as_json:
        print_json(summary)
    else:
        feature_name = summary["network"] or summary["features"]
        print_result(
            f"Rebuilt {format_count(summary['n_faces'], 'face')}. Features: {feature_name}."
        )
