"""`sparseface demo`."""

from pathlib import Path
from typing import Annotated
lazy import tempfile

import typer

from sparseface.cli.options import (
    JsonOption,
)
from sparseface.cli.output import (
    print_json,
    print_result,
    print_table,
)
lazy from sparseface.cli.answers import format_outcome
lazy from sparseface.gallery.demo import DemoResult, run_demo


def demo(
    keep: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the images and the gallery in this new directory."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Enroll and identify real faces, with nothing to prepare."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        result = run_demo(keep or Path(temporary_directory))
    if as_json:
        answers = {name: answer.to_dict() for name, answer in result.answers.items()}
        print_json(vars(result) | {"answers": answers, "trials": list(map(vars, result.trials))})
    else:
        _print_results(result)
        _print_next_steps(keep)


def _print_results(result: DemoResult) -> None:
    print_result(
        f"Enrolled {result.n_people} people from {result.n_faces} images in all.", bold=True
    )
    print_result("Faces: the ORL Database of Faces, AT&T Laboratories Cambridge.")
    print_result()
    print_result("Each person, identified from five images that were not enrolled:", bold=True)
    print_table(
        ["Probe", "Answer"],
        [
            (f"{name}, not enrolled" if name in result.strangers else name, format_outcome(answer))
            for name, answer in result.answers.items()
        ],
    )
    print_result("The same images in every combination, from one view to several:", bold=True)
    print_table(
        ["Views", "Rank-1", "Correct name", "Wrong name", "Impostors named"],
        [
            (
                trial.n_views,
                _format_fraction(trial.ranked_first, trial.queries),
                _format_fraction(trial.named_rightly, trial.queries),
                _format_fraction(trial.named_wrongly, trial.queries),
                _format_fraction(trial.strangers_named, trial.stranger_queries),
            )
            for trial in result.trials
        ],
    )
    if confusions := sorted({pair for trial in result.trials for pair in trial.mix_ups}):
        pairs = ", ".join(f"{expected} as {actual}" for expected, actual in confusions)
        print_result(f"Misidentified: {pairs}.")
        print_result("More images of each person, or a lower --false-accept-rate, make that rarer.")
        print_result()


def _format_fraction(count: int, total: int) -> str:
    return f"{count / total:.0%} of {total}"


def _print_next_steps(output_directory: Path | None) -> None:
    print_result("Try next:", bold=True)
    if output_directory:
        gallery_path, probes = output_directory / "demo.gallery", output_directory / "queries"
        print_result(f"  sparseface people {gallery_path}")
        print_result(f"  sparseface identify {gallery_path} {probes / 'person-05'}")
        print_result(f"  sparseface serve {gallery_path}")
    else:
        print_result(
            "  sparseface demo --keep demo                   keep the images and the gallery"
        )
    print_result("  sparseface enroll my.gallery photos           your own: photos/<name>/*.jpg")
    print_result("  sparseface identify my.gallery a.jpg b.jpg    one answer from several views")
