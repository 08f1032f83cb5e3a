"""Load samples and labels from a NumPy `.npz` or a MATLAB `.mat` file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sparseface.errors import InputError
from sparseface.experiments.data.dataset import Dataset
from sparseface.experiments.data.matlab import read_mat
from sparseface.experiments.data.npz import read_npz
from sparseface.experiments.data.options import LoadOptions
from sparseface.utils.typing import Array

SAMPLE_VARIABLE_NAMES = ("fea", "images", "x", "features", "data")
LABEL_VARIABLE_NAMES = ("gnd", "labels", "y", "label", "target", "person")


def read_array_file(path: Path, options: LoadOptions) -> Dataset:
    """Load a data set. Any other variable with one value per sample becomes a metadata column."""
    is_matlab = path.suffix.lower() == ".mat"
    variables: Mapping[str, Array | None] = read_mat(path) if is_matlab else read_npz(path)
    samples_name = _find_variable(
        variables, options.features, SAMPLE_VARIABLE_NAMES, "features", path
    )
    labels_name = _find_variable(variables, options.labels, LABEL_VARIABLE_NAMES, "labels", path)
    arrays = {name: values for name, values in variables.items() if values is not None}
    for name in (samples_name, labels_name):
        if name not in arrays:
            raise InputError(
                f"{path}: {name} is a MATLAB object, such as a string, categorical or table. "
                "Convert it with cellstr or table2array."
            )
    labels = arrays[labels_name].squeeze()
    if labels.ndim != 1:
        raise InputError(f"{path}: {labels_name} must be a vector, not of shape {labels.shape}.")
    samples = _move_sample_axis(arrays[samples_name], len(labels), options, path, is_matlab)
    if samples.ndim == 4 and samples.shape[-1] in (1, 3):
        # Unweighted, because the file does not record whether the order is RGB or BGR.
        samples = samples.mean(axis=-1).astype(samples.dtype)
    columns = {
        name: values.ravel()
        for name, values in arrays.items()
        if values.squeeze().shape == labels.shape and name not in (samples_name, labels_name)
    }
    object_names = ", ".join(name for name in variables if name not in arrays)
    notes = (
        (f"Ignored MATLAB objects, which cannot be read: {object_names}.",) if object_names else ()
    )
    samples = np.ascontiguousarray(samples)
    return Dataset.of(samples, labels, source=str(path), columns=columns, notes=notes)


def _find_variable(
    variables: Mapping[str, Array | None],
    requested_name: str | None,
    default_names: tuple[str, ...],
    parameter_name: str,
    path: Path,
) -> str:
    if requested_name in variables:
        return str(requested_name)
    names_by_lowercase = {name.lower(): name for name in variables}
    for name in default_names if requested_name is None else [requested_name.lower()]:
        if name in names_by_lowercase:
            return names_by_lowercase[name]
    description = ", ".join(
        f"{name} {'(object)' if values is None else values.shape}"
        for name, values in variables.items()
    )
    raise InputError(
        f"{path}: no variable {requested_name or ' or '.join(default_names)}. "
        f"Select one with {parameter_name}=NAME. The file contains: {description or 'nothing'}."
    )


def _move_sample_axis(
    samples: Array, sample_count: int, options: LoadOptions, path: Path, is_matlab: bool
) -> Array:
    """Return `samples` with the axis of length `sample_count` first."""
    matches_rows = samples.shape[:1] == (sample_count,) and options.samples_in != "columns"
    matches_columns = samples.shape[-1:] == (sample_count,) and options.samples_in != "rows"
    # NumPy's convention is samples in rows. MATLAB has no convention.
    if matches_rows and matches_columns and is_matlab and samples.ndim > 1:
        raise InputError(
            f"{path}: with shape {samples.shape}, the {sample_count} samples could be rows or "
            "columns. Set samples_in=rows or samples_in=columns."
        )
    if not (matches_rows or matches_columns):
        raise InputError(
            f"{path}: {sample_count} labels, but the samples, of shape {samples.shape}, "
            f"do not have {sample_count} {options.samples_in or 'rows or columns'}."
        )
    return samples if matches_rows else np.moveaxis(samples, -1, 0)
