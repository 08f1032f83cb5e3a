"""Locate and load the papers' data sets."""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from sparseface.errors import NotFoundError
from sparseface.experiments.data.dataset import Dataset
from sparseface.experiments.data.loader import load_dataset
from sparseface.experiments.data.options import LoadOptions
from sparseface.io.directories import list_files, list_subdirectories

DATASET_SUFFIXES = (".npz", ".mat", ".csv")  # In order of preference.
PAPER_IMAGE_SIZE = (32, 32)


def find_dataset_paths(data_path: Path, stem_patterns: Sequence[str]) -> list[Path]:
    """Return one file per pattern that matches in `data_path` or its direct subdirectories.

    If `data_path` is a file, or a directory without data files, it is the only result.
    """
    if not data_path.exists():
        raise NotFoundError(f"{data_path}: no such file or directory.")
    if not data_path.is_dir():
        return [data_path]
    files = [
        file
        for directory in (data_path, *list_subdirectories(data_path))
        for file in list_files(directory, recursive=False)
        if file.suffix.lower() in DATASET_SUFFIXES
    ]
    files.sort(key=lambda file: DATASET_SUFFIXES.index(file.suffix.lower()))
    matches_by_pattern = (
        [file for file in files if fnmatch(file.stem.lower(), pattern)] for pattern in stem_patterns
    )
    paths = [matches[0] for matches in matches_by_pattern if matches]
    if files and not paths:
        raise NotFoundError(
            f"{data_path}: no .npz, .mat or .csv file named {' or '.join(stem_patterns)} in it or "
            "its subdirectories. For a file with another name, use data=FILE."
        )
    return paths or [data_path]


def load_paper_dataset(path: Path, encoding: str | None) -> Dataset:
    """Load a data set. Image files are resized to the papers' size, and arrays are not."""
    size = None if path.suffix.lower() in (".npz", ".mat") else PAPER_IMAGE_SIZE
    return load_dataset(path, LoadOptions(size=size, encoding=encoding))
