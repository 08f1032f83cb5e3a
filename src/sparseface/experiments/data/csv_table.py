"""Read the header and the rows of a CSV file, as spreadsheets save it."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sparseface.errors import InputError, TooLargeError

MAX_CSV_BYTES = 200_000_000
MAX_HEADER_ROW_INDEX = 50

type NumberedRows = Iterator[tuple[int, list[str]]]  # Line number and cells.


@dataclass(frozen=True)
class CsvTable:
    """The text of a CSV file, with its delimiter and its lowercase column names."""

    path: Path
    text: str
    delimiter: str
    header: list[str]
    header_index: int

    def iter_rows(self) -> NumberedRows:
        """Yield the data rows, padded to the header's length. Repeated headers are skipped."""
        column_count, is_empty = len(self.header), True
        rows = _parse_rows(self.text, self.delimiter, self.path)
        for line_number, cells in islice(rows, self.header_index + 1, None):
            names = zip(cells, self.header, strict=False)
            if not any(cells) or all(cell.lower() == name for cell, name in names):
                continue
            if any(cells[column_count:]):
                raise InputError(
                    f"{self.path}, line {line_number}: more cells than the header has. "
                    "Quote cells that contain the delimiter."
                )
            is_empty = False
            yield line_number, cells[:column_count] + [""] * (column_count - len(cells))
        if is_empty:
            raise InputError(f"{self.path}: no rows after the header.")

    def get_required_cell(self, line_number: int, cells: list[str], name: str) -> str:
        if not (cell := cells[self.header.index(name)]):
            raise InputError(f"{self.path}, line {line_number}: the {name} is missing.")
        return cell


def read_csv_text(path: Path, encoding: str | None) -> str:
    if path.stat().st_size > MAX_CSV_BYTES:
        raise TooLargeError(f"{path}: a CSV file may have at most {MAX_CSV_BYTES:,} bytes.")
    content = path.read_bytes()
    try:
        return content.decode(encoding or json.detect_encoding(content))
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path}: cannot be decoded as text ({error}). Save it as 'CSV UTF-8', "
            "or set its encoding, as in encoding=cp1252."
        ) from error


def find_table(text: str, path: Path, is_header: Callable[[list[str]], object]) -> CsvTable | None:
    """Find the delimiter that yields a header row. Rows above the header are ignored."""
    # Most frequent first: with a wrong delimiter, a long row exceeds the csv module's field limit.
    for delimiter in sorted(",;\t|", key=text.count, reverse=True):
        rows = islice(_parse_rows(text, delimiter, path), MAX_HEADER_ROW_INDEX)
        for row_index, (_, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            names = [name for name in header if name]
            if len(names) > 1 and is_header(header):
                if len(set(names)) < len(names):
                    duplicate_name = Counter(names).most_common(1)[0][0]
                    raise InputError(f"{path}: two columns have the same name, '{duplicate_name}'.")
                return CsvTable(path, text, delimiter, header, row_index)
    return None


def find_column(
    header: list[str], requested_name: str | None, default_names: tuple[str, ...]
) -> str | None:
    """Return `requested_name`, or else the first of `default_names`, if it is in `header`."""
    names = default_names if requested_name is None else (requested_name.lower(),)
    return next((name for name in names if name in header), None)


def normalize_text(cell: str) -> str:
    """Map visually identical spellings to one string, so that they form one class."""
    return unicodedata.normalize("NFC", " ".join(cell.split())).replace("’", "'")


def _parse_rows(text: str, delimiter: str, path: Path) -> NumberedRows:
    # io.StringIO would copy the text at four bytes per character.
    lines = (match[0] for match in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, list(map(str.strip, cells))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error
