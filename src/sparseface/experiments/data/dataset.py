"""Labeled samples, independent of their file format."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sparseface.errors import InputError, TooLargeError
from sparseface.utils.groups import is_missing
from sparseface.utils.typing import Array, IndexArray

MAX_VALUE_COUNT = 1_000_000_000
SPLIT_COLUMN_NAMES = ("split", "splits", "fold")
GROUP_COLUMN_NAMES = ("group", "groups")
SET_COLUMN_NAMES = ("set", "sets", "set_id", "set_ids")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labeled samples. Create one with `Dataset.of` or `load_dataset`.

    Parameters
    ----------
    source : str
        The name of the data set in messages.
    samples : ndarray of shape (sample_count, height, width) or (sample_count, feature_count)
        Grayscale images or feature vectors.
    labels : ndarray of shape (sample_count,)
        Indices into `classes`.
    classes : tuple of str
        Class names.
    ids : ndarray of shape (sample_count,)
        The file path or one-based row number of each sample.
    columns : mapping of str to ndarray
        Per-sample metadata, keyed by lowercase name.
    notes : tuple of str
        Remarks on loading, which are copied to the report.
    """

    source: str
    samples: Array
    labels: IndexArray
    classes: tuple[str, ...]
    ids: Array
    columns: Mapping[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        samples: ArrayLike,
        labels: ArrayLike,
        *,
        source: str = "the data",
        ids: ArrayLike | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
        notes: tuple[str, ...] = (),
    ) -> Self:
        """Validate arrays and encode their labels.

        Parameters
        ----------
        samples : array-like of shape (sample_count, height, width) or (sample_count, feature_count)
            Finite real values.
        labels : array-like of shape (sample_count,)
            Class names or numbers, of at least two classes.
        source, ids, columns, notes : optional
            See `Dataset`.

        Returns
        -------
        Dataset
            The validated data set.
        """
        values = np.asarray(samples)
        if values.ndim not in (2, 3) or values.dtype.kind not in "biuf" or not values.size:
            raise InputError(
                f"{source}: samples must be real numbers, as vectors or grayscale images, "
                f"not {values.dtype} of shape {values.shape}."
            )
        sample_ids = np.arange(1, len(values) + 1) if ids is None else np.asarray(ids)
        is_finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        if not is_finite.all():
            sample_id = sample_ids[is_finite.argmin()]
            raise InputError(f"{source}: sample {sample_id} contains NaN or infinity.")
        label_column = _normalize_column(labels)
        metadata = {
            name.lower(): _normalize_column(column) for name, column in (columns or {}).items()
        }
        for name, column in {"labels": label_column, **metadata}.items():
            if column.shape != (len(values),):
                raise InputError(
                    f"{source}: {len(values)} samples, but {name} has shape {column.shape}."
                )
        _check_missing_values(label_column, "label", sample_ids, source)
        classes, class_indices = np.unique(label_column, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"{source}: every sample is of one class, {classes[0]}.")
        class_names = tuple(map(str, classes))
        return cls(source, values, class_indices, class_names, sample_ids, metadata, notes)

    @property
    def has_images(self) -> bool:
        return self.samples.ndim == 3

    def get_column(self, name: str) -> Array:
        """Return the metadata column `name`. Raise InputError if it or any value is missing."""
        if name.lower() not in self.columns:
            raise InputError(
                f"{self.source}: no column '{name}' with a value for each sample. "
                f"Available columns: {', '.join(self.columns) or 'none'}."
            )
        values = self.columns[name.lower()]
        _check_missing_values(values, name, self.ids, self.source)
        return values

    def find_column_name(self, *names: str) -> str | None:
        """Return the first of `names` that is a metadata column, or None."""
        return next((name for name in names if name in self.columns), None)

    def find_first_occurrences(self) -> IndexArray:
        """Return, for each sample, the index of the first sample with identical values."""
        first_indices: dict[bytes, int] = {}
        digests = (hashlib.sha256(sample.tobytes()).digest() for sample in self.samples)
        return np.array(
            [first_indices.setdefault(digest, index) for index, digest in enumerate(digests)]
        )

    def select_rows(self, rows: IndexArray) -> Self:
        """Return the subset at `rows`, with the remaining classes renumbered."""
        class_indices, labels = np.unique(self.labels[rows], return_inverse=True)
        return replace(
            self,
            samples=self.samples[rows],
            labels=labels,
            classes=tuple(self.classes[index] for index in class_indices),
            ids=self.ids[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
        )


def check_value_count(value_count: int, source: object) -> None:
    """Raise TooLargeError, naming `source`, if `value_count` exceeds `MAX_VALUE_COUNT`."""
    if value_count > MAX_VALUE_COUNT:
        raise TooLargeError(
            f"{source}: {value_count:,} values exceed the limit of {MAX_VALUE_COUNT:,}."
        )


@contextmanager
def translate_memory_errors(source: object) -> Iterator[None]:
    """Convert MemoryError to a TooLargeError that names `source`."""
    try:
        yield
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        raise TooLargeError(f"{source}: not enough memory for this data set{detail}.") from error


def _normalize_column(values: ArrayLike) -> Array:
    """Convert integral floats to integers and strip strings, since MATLAB pads them."""
    column = np.asarray(values)
    if column.dtype.kind in "OSUT":
        return np.array([_convert_to_text(value) for value in column.flat]).reshape(column.shape)
    if column.dtype.kind == "f" and ((np.abs(column) < 2**53) & (column == column.round())).all():
        return column.astype(np.int64)
    return column


def _convert_to_text(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if np.ndim(value) == 0 and is_missing(value) else str(value).strip()


def _check_missing_values(values: Array, column_name: str, ids: Array, source: str) -> None:
    missing_mask = values == "" if values.dtype.kind == "U" else values != values
    if missing_mask.any():
        raise InputError(f"{source}: sample {ids[missing_mask.argmax()]} has no {column_name}.")
