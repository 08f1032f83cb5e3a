"""Format CSV that a spreadsheet opens without evaluating any cell."""

import csv
import io
import re
from collections.abc import Iterable

CSV_ENCODING = "utf-8-sig"  # Excel decodes CSV as UTF-8 only if it has a byte-order mark.
FORMULA_PATTERN = re.compile(r"\s*[=+\-@]|[\t\r\n]")
NEGATIVE_NUMBER_PATTERN = re.compile(r"-\d+(\.\d+)?")


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Format rows as CSV, with an apostrophe before text that would be a formula.

    Parameters
    ----------
    rows : iterable of iterables
        The header and the rows. Text is quoted, and None is an empty cell.

    Returns
    -------
    str
        The CSV text, with CRLF line endings.
    """
    buffer = io.StringIO(newline="")
    csv.writer(buffer, quoting=csv.QUOTE_STRINGS).writerows(map(_escape_cell, row) for row in rows)
    return buffer.getvalue()


def _escape_cell(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    text = str(cell)
    is_formula = FORMULA_PATTERN.match(text) and not NEGATIVE_NUMBER_PATTERN.fullmatch(text)
    return f"'{text}" if is_formula else text
