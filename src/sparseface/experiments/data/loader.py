"""Select the reader for a data set by its path."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sparseface.errors import InputError, NotFoundError
from sparseface.experiments.data.arrays import read_array_file
from sparseface.experiments.data.csv_table import find_table, read_csv_text
from sparseface.experiments.data.dataset import Dataset, check_value_count, translate_memory_errors
from sparseface.experiments.data.feature_table import find_label_column, read_feature_table
from sparseface.experiments.data.images import list_labeled_images, load_images
from sparseface.experiments.data.manifest import find_manifest_columns, read_manifest
from sparseface.experiments.data.options import LoadOptions
from sparseface.features.resize import resize_faces
from sparseface.utils.typing import ProgressCallback, StrPath


def load_dataset(
    source: StrPath,
    options: LoadOptions | None = None,
    progress: ProgressCallback = lambda completed_count, total_count: None,
) -> Dataset:
    """Load a labeled data set.

    Parameters
    ----------
    source : path-like
        A directory with one subdirectory per identity, a CSV file of image paths or of features,
        or an `.npz` or `.mat` file.
    options : LoadOptions, optional
        The layout of the data, where it cannot be inferred.
    progress : callable, optional
        Called with the number of image files loaded and the total.

    Returns
    -------
    Dataset
        The samples, labels and metadata columns.
    """
    path, options = Path(source), options or LoadOptions()
    if not path.exists():
        raise NotFoundError(f"{path}: no such file or directory.")
    with translate_memory_errors(path):
        if path.is_dir():
            return load_images(list_labeled_images(path), path, options, progress)
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            return _load_csv(path, options, progress)
        if path.suffix.lower() not in (".npz", ".mat"):
            raise InputError(f"{path}: expected a directory, or an .npz, .mat or .csv file.")
        return _apply_image_options(read_array_file(path, options), path, options)


def _load_csv(path: Path, options: LoadOptions, progress: ProgressCallback) -> Dataset:
    text = read_csv_text(path, options.encoding)
    if table := find_table(text, path, partial(find_label_column, options=options)):
        if manifest_columns := find_manifest_columns(table.header, options):
            return load_images(read_manifest(table, *manifest_columns), path, options, progress)
        if label_column := find_label_column(table.header, options):
            dataset = read_feature_table(table, label_column, options)
            return _apply_image_options(dataset, path, options)
    raise InputError(
        f"{path}: no header row with a column '{options.labels or 'label'}'. "
        "Select the column of labels with labels=NAME."
    )


def _apply_image_options(dataset: Dataset, path: Path, options: LoadOptions) -> Dataset:
    """Resize the images of an array or a table to `options.size`, or reshape its vectors."""
    if options.photos:
        raise InputError(f"{path}: photos=True requires image files, in a directory or manifest.")
    samples, size = dataset.samples, options.size
    if size is None or samples.shape[1:] == size:
        return dataset
    if dataset.has_images:
        check_value_count(len(samples) * math.prod(size), path)
        return replace(dataset, samples=resize_faces(samples, size))
    if samples.shape[1] != math.prod(size):
        raise InputError(
            f"{path}: vectors of {samples.shape[1]} values cannot be reshaped to images of "
            f"width {size[1]} and height {size[0]}."
        )
    images = samples.reshape(-1, *size, order="F" if path.suffix.lower() == ".mat" else "C")
    return replace(dataset, samples=np.ascontiguousarray(images))
