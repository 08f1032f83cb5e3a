"""Whole runs of the command line, with the start-up that users pay for each query."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.speed.harness import Ratio, measure_min_time

SPARSEFACE = ["-c", "from sparseface.cli import main; main()"]
EMPTY_TYPER_APP = ["-c", "import typer; app = typer.Typer(); app.command()(lambda: None); app()"]
ROUND_COUNT = 9


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    help_seconds, baseline_seconds = _time_interleaved(
        [*SPARSEFACE, "--help"], [*EMPTY_TYPER_APP, "--help"]
    )
    detail = f"{help_seconds * 1e3:.0f} ms against {baseline_seconds * 1e3:.0f} ms"
    yield Ratio(
        "--help / an empty Typer app's", help_seconds / baseline_seconds, detail, at_most=1.2
    )

    with tempfile.TemporaryDirectory() as directory:
        people = sorted((data_directory / "orl").glob("s*"))
        for person in people:
            ignore_probes = shutil.ignore_patterns("[6-9].pgm", "10.pgm")
            shutil.copytree(person, Path(directory, "people", person.name), ignore=ignore_probes)
        gallery = Path(directory, "orl.gallery")

        def enroll_people() -> None:
            gallery.unlink(missing_ok=True)
            _run_python([*SPARSEFACE, "enroll", gallery, Path(directory, "people"), "--aligned"])

        enroll_seconds = measure_min_time(enroll_people)
        find_seconds = measure_min_time(
            partial(_run_python, [*SPARSEFACE, "find", gallery, data_directory / "orl"])
        )
        identify = [*SPARSEFACE, "identify", gallery, *people[0].glob("[678].pgm")]
        identify_seconds, import_seconds = _time_interleaved(identify, ["-c", "import sklearn.svm"])
    for command, seconds, size, target in (
        ("identify", identify_seconds, "3 views", 1.0),
        ("enroll", enroll_seconds, "200 crops", None),
        ("find", find_seconds, "400 crops", None),
    ):
        detail = f"{seconds * 1e3:.0f} ms against {import_seconds * 1e3:.0f} ms; 40 people, {size}"
        yield Ratio(
            f"{command} process / import sklearn.svm",
            seconds / import_seconds,
            detail,
            None,
            target,
        )


def _run_python(arguments: Sequence[str | Path]) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def _time_interleaved(*programs: Sequence[str | Path]) -> list[float]:
    """Measure each minimum time, interleaved so that load affects the programs equally."""
    runs = [partial(_run_python, arguments) for arguments in programs]
    rounds = [[measure_min_time(run, repeats=1) for run in runs] for _ in range(ROUND_COUNT)]
    return list(map(min, zip(*rounds, strict=True)))
