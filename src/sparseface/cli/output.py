"""Printing results and diagnostics.

Results go to standard output and diagnostics to standard error, so `--json` prints only JSON.
Names and file names are printed as text, never as markup or terminal escape sequences.
"""

from collections.abc import Iterable, Sequence
lazy import json
lazy import re
lazy import sys

import typer
lazy from rich.box import SIMPLE_HEAD
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

lazy from sparseface.messages import add_reason_text

ALIGNED_GALLERY_NOTICE = "This gallery takes aligned face crops, and detects no faces in photos."
# Control codes, direction overrides, and the bytes of a file name that are not UTF-8.
UNPRINTABLE_PATTERN = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def escape_unprintable(value: object) -> str:
    """Convert `value` to one line of text that holds no terminal control sequence."""
    return re.sub(UNPRINTABLE_PATTERN, lambda match: ascii(match[0])[1:-1], str(value))


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Format a count with its noun, such as "1 face" or "1,200 faces"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def print_result(text: str = "", *, color: str | None = None, bold: bool | None = None) -> None:
    """Print one line on standard output."""
    typer.secho(escape_unprintable(text), fg=color, bold=bold)


def print_diagnostic(text: str, *, color: str | None = None) -> None:
    """Print one line on standard error."""
    typer.secho(escape_unprintable(text), fg=color, file=sys.stderr)


def require_confirmation(question: str) -> None:
    """Exit with code 1 unless the user answers yes."""
    try:
        typer.confirm(escape_unprintable(question), abort=True, err=True)
    except typer.Abort:
        print_diagnostic("Nothing was changed. To skip the confirmation, add --yes.")
        raise typer.Exit(1) from None


def print_json(value: object) -> None:
    """Print `value` as indented JSON, with the text of its reason codes."""
    typer.echo(json.dumps(add_reason_text(value), indent=2, allow_nan=False))


def print_json_list(items: Iterable[object]) -> None:
    """Stream a JSON list, one item per line."""
    separator, interrupt = "[", None
    try:
        for item in items:
            line = json.dumps(add_reason_text(item), allow_nan=False)
            typer.echo(f"{separator}\n{line}", nl=False)
            separator = ","
    except KeyboardInterrupt as error:  # The only way to end a camera's list.
        interrupt = error
    # After any other exception the list stays unterminated, so no parser takes it for complete.
    typer.echo("[]" if separator == "[" else "\n]")
    if interrupt:
        raise interrupt


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None
) -> None:
    """Print an aligned table on standard output."""
    table = Table(box=SIMPLE_HEAD, title=Text(escape_unprintable(title)) if title else None)
    for column in columns:
        table.add_column(Text(escape_unprintable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(escape_unprintable(cell)) for cell in row))
    Console().print(table)
