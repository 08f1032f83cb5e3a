"""Parse a CSV manifest of image paths, labels and metadata."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from sparseface.errors import InputError
from sparseface.experiments.data.csv_table import CsvTable, find_column, normalize_text
from sparseface.experiments.data.options import LoadOptions

FILE_COLUMN_NAMES = (
    "file",
    "filename",
    "file name",
    "file_name",
    "path",
    "image",
    "picture",
    "photo",
)
PERSON_COLUMN_NAMES = ("person", "label", "class", "subject", "identity", "name")


@dataclass(frozen=True)
class ImageListing:
    """Image paths relative to `directory`, with the label and metadata of each."""

    directory: Path
    files: list[str]
    labels: list[str]
    columns: dict[str, list[str]]


def find_manifest_columns(header: list[str], options: LoadOptions) -> tuple[str, str] | None:
    """Return the names of the file and label columns, or None if `header` is not a manifest's."""
    file_column = find_column(header, options.features, FILE_COLUMN_NAMES)
    label_column = find_column(header, options.labels, PERSON_COLUMN_NAMES)
    if file_column and label_column and file_column != label_column:
        return file_column, label_column
    return None


def read_manifest(table: CsvTable, file_column: str, label_column: str) -> ImageListing:
    """Parse the rows of `table` and verify that each listed file exists."""
    files, labels = [], []
    columns: dict[str, list[str]] = {
        name: [] for name in table.header if name not in ("", file_column, label_column)
    }
    for line_number, cells in table.iter_rows():
        file = table.get_required_cell(line_number, cells, file_column)
        labels.append(normalize_text(table.get_required_cell(line_number, cells, label_column)))
        files.append(_resolve_file(file, table.path, line_number))
        for name, cell in zip(table.header, cells, strict=True):
            if name in columns:
                columns[name].append(normalize_text(cell))
    return ImageListing(table.path.parent, files, labels, columns)


def _resolve_file(cell: str, manifest_path: Path, line_number: int) -> str:
    """Accept Windows separators, and both Unicode normal forms since file systems differ."""
    directory, file = manifest_path.parent, cell.replace("\\", "/")
    for candidate in (file, unicodedata.normalize("NFC", file), unicodedata.normalize("NFD", file)):
        if (directory / candidate).is_file():
            return candidate
    raise InputError(f"{manifest_path}, line {line_number}: there is no file {directory / file}.")
