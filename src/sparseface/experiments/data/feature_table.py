"""Load a CSV file with one row per sample and one numeric column per feature."""

import math
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import PurePath

import numpy as np

from sparseface.errors import InputError
from sparseface.experiments.data.csv_table import CsvTable, find_column, normalize_text
from sparseface.experiments.data.dataset import (
    GROUP_COLUMN_NAMES,
    SET_COLUMN_NAMES,
    SPLIT_COLUMN_NAMES,
    Dataset,
)
from sparseface.experiments.data.manifest import PERSON_COLUMN_NAMES
from sparseface.experiments.data.numbers import DECIMAL_SEPARATORS, parse_number
from sparseface.experiments.data.options import LoadOptions
from sparseface.io.directories import IMAGE_SUFFIXES
from sparseface.utils.typing import Float64Array

LABEL_COLUMN_NAMES = ("label", "labels", "class", "target", "gnd", *PERSON_COLUMN_NAMES, "y")
# As features, these would leak the label: row numbers do so in a file sorted by class.
METADATA_COLUMN_NAMES = {
    *("", "#", "id", "index", "row", "sample", "unnamed: 0", "session", "video", "clip"),
    *LABEL_COLUMN_NAMES,
    *SPLIT_COLUMN_NAMES,
    *GROUP_COLUMN_NAMES,
    *SET_COLUMN_NAMES,
} - {"y"}
TYPE_INFERENCE_ROW_COUNT = 100


def find_label_column(header: list[str], options: LoadOptions) -> str | None:
    name = find_column(header, options.labels, LABEL_COLUMN_NAMES)
    is_coordinate = name == "y" and "x" in header and options.labels is None
    return None if is_coordinate else name


def read_feature_table(table: CsvTable, label_column: str, options: LoadOptions) -> Dataset:
    """Load the numeric columns of `table` as features, and the other columns as metadata."""
    feature_indices = _select_feature_columns(table, label_column, options)
    feature_names = {table.header[index] for index in feature_indices}
    metadata_indices = {
        name: index
        for index, name in enumerate(table.header)
        if name and name != label_column and name not in feature_names
    }
    labels, columns = [], {name: list[str]() for name in metadata_indices}
    for line_number, cells in table.iter_rows():
        labels.append(normalize_text(table.get_required_cell(line_number, cells, label_column)))
        for name, index in metadata_indices.items():
            columns[name].append(normalize_text(cells[index]))
    first_name, last_name = table.header[feature_indices[0]], table.header[feature_indices[-1]]
    note = f"Labels: '{label_column}'. Features: '{first_name}' to '{last_name}'."
    if columns:
        note += f" Not features: {', '.join(columns)}."
    samples = _parse_features(table, feature_indices, options.decimal)
    if labels.count(labels[-1]) == 1 and _is_summary_row(samples[-1], samples[:-1]):
        raise InputError(
            f"{table.path}, line {line_number}: the row '{labels[-1]}' is the sum or the mean of "
            "the other rows. Delete it."
        )
    return Dataset.of(samples, labels, source=str(table.path), columns=columns, notes=(note,))


def _select_feature_columns(table: CsvTable, label_column: str, options: LoadOptions) -> list[int]:
    excluded_names = {label_column, *(name.lower() for name in options.metadata_columns)}
    names = {index: name for index, name in enumerate(table.header) if name not in excluded_names}
    if options.features is not None:
        indices = set[int]()
        for pattern in map(str.strip, options.features.lower().split(",")):
            matches = [
                index
                for index, name in names.items()
                if name == pattern or fnmatchcase(name, pattern)
            ]
            if not matches:
                raise InputError(f"{table.path}: no column matches features={pattern}.")
            indices.update(matches)
        return sorted(indices)
    rows = [cells for _, cells in islice(table.iter_rows(), TYPE_INFERENCE_ROW_COUNT)]
    numeric_indices = []
    for index, name in names.items():
        if PurePath(rows[0][index]).suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(
                f"{table.path}: the column '{name}' lists image files. Load them with "
                f"features={name}, or select the numeric columns with features=PATTERN."
            )
        is_metadata = name in METADATA_COLUMN_NAMES or name.endswith(("_id", " id"))
        if not is_metadata and any(_is_number(cells[index]) for cells in rows):
            numeric_indices.append(index)
    if not numeric_indices:
        raise InputError(f"{table.path}: no column 'file' of images, and no numeric column.")
    return numeric_indices


def _is_summary_row(row: Float64Array, other_rows: Float64Array) -> bool:
    sums = other_rows.sum(axis=0)
    return len(other_rows) > 2 and any(
        np.allclose(row, summary, rtol=1e-3, atol=0) for summary in (sums, sums / len(other_rows))
    )


def _is_number(cell: str) -> bool:
    return any(not math.isnan(parse_number(cell, decimal)) for decimal in DECIMAL_SEPARATORS)


def _parse_features(table: CsvTable, indices: list[int], decimal: str | None) -> Float64Array:
    """Parse with the one decimal separator that is valid for every cell."""
    vectors: dict[str, list[Float64Array]] = {
        separator: [] for separator in ([decimal] if decimal else DECIMAL_SEPARATORS)
    }
    ambiguous_cell = None
    for line_number, cells in table.iter_rows():
        feature_cells = [cells[index] for index in indices]
        row_vectors = _parse_row(feature_cells, list(vectors))
        invalid_masks = {key: ~np.isfinite(vector) for key, vector in row_vectors.items()}
        if all(mask.any() for mask in invalid_masks.values()):
            index = indices[min(invalid_masks.values(), key=np.sum).argmax()]
            raise InputError(
                f"{table.path}, line {line_number}: '{cells[index]}' in the column "
                f"'{table.header[index]}' is not a number in the format of the other cells. "
                "Correct it, or select columns with features=PATTERN."
            )
        for separator, vector in row_vectors.items():
            if invalid_masks[separator].any():
                del vectors[separator]
            else:
                vectors[separator].append(vector)
        if len(vectors) > 1 and (is_ambiguous := row_vectors["."] != row_vectors[","]).any():
            cell = feature_cells[is_ambiguous.argmax()]
            # A decimal point is the convention, except in the locales that use semicolons.
            if "," in cell or table.delimiter == ";":
                ambiguous_cell = ambiguous_cell or f"line {line_number}: '{cell}'"
    if len(vectors) > 1 and ambiguous_cell:
        raise InputError(
            f"{table.path}, {ambiguous_cell} is ambiguous. Set decimal=. or decimal=, "
            "to the decimal separator."
        )
    return np.array(next(iter(vectors.values())))


def _parse_row(cells: list[str], separators: list[str]) -> dict[str, Float64Array]:
    vectors, text = {}, "\n".join(cells)
    for separator in separators:
        # NumPy converts a row without formatting much faster than `parse_number`.
        if separator == "." or "." not in text:
            with suppress(ValueError):
                plain_cells = (
                    cells if separator == "." else [cell.replace(",", ".") for cell in cells]
                )
                vectors[separator] = np.array(plain_cells, np.float64)
                continue
        vectors[separator] = np.array([parse_number(cell, separator) for cell in cells])
    return vectors
