"""The `sparseface` program: its commands, and the conversion of errors into messages."""

import atexit
import gc
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Annotated
lazy import inspect
lazy import re
lazy from importlib.metadata import version

import typer

from sparseface.cli.commands.clusters import clusters
from sparseface.cli.commands.demo import demo
from sparseface.cli.commands.enroll import enroll
from sparseface.cli.commands.evaluate import evaluate
from sparseface.cli.commands.export_xmp import export_xmp
from sparseface.cli.commands.find import find
from sparseface.cli.commands.identify import identify
from sparseface.cli.commands.index import index
from sparseface.cli.commands.label import ignore, label
from sparseface.cli.commands.people import people
from sparseface.cli.commands.rebuild import rebuild
from sparseface.cli.commands.remove import remove
from sparseface.cli.commands.rename import move, rename
from sparseface.cli.commands.reproduce import reproduce
from sparseface.cli.commands.search import search
from sparseface.cli.commands.serve import serve
from sparseface.cli.commands.verify import verify
from sparseface.cli.commands.watch import watch
from sparseface.cli.interrupts import start_interrupt_watchdog
from sparseface.cli.output import print_diagnostic, print_result
from sparseface.errors import SparsefaceError

COMMANDS = (
    demo,
    enroll,
    identify,
    verify,
    watch,
    find,
    index,
    clusters,
    label,
    ignore,
    search,
    export_xmp,
    serve,
    people,
    remove,
    rename,
    move,
    rebuild,
    evaluate,
    reproduce,
)

app = typer.Typer(
    help="Name a person from several views at once, offline. Start with: sparseface demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_result(f"sparseface {version('sparseface')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def _convert_parameters_to_flags(message: str, command: Callable[..., None]) -> str:
    """Rewrite the library's `name=value` as `--name value`, for the options of `command`."""
    parameters = inspect.signature(command).parameters.values()
    options = "|".join(item.name for item in parameters if item.default is not item.empty)
    return re.sub(
        rf"(?<![^\s(])({options})=(True\b)?",
        lambda match: f"--{match[1].replace('_', '-')}{'' if match[2] else ' '}",
        message,
    )


def _report_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run_command(**arguments: object) -> None:
        try:
            command(**arguments)
        except (SparsefaceError, OSError) as error:
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            else:
                message = _convert_parameters_to_flags(str(error), command)
            print_diagnostic(f"Error: {message}", color="red")
            raise typer.Exit(1) from None

    return run_command


for _command in COMMANDS:
    app.command()(_report_errors(_command))


def run_app(arguments: list[str] | None) -> None:
    """Implement `sparseface.cli.main`."""
    # Collecting Numba's many objects at exit would take a sixth of a short command's time.
    atexit.register(gc.freeze)
    if arguments is None:  # Otherwise the process belongs to the caller.
        start_interrupt_watchdog()
        # Pillow warns of damaged metadata, which does not affect the pixels.
        warnings.filterwarnings("ignore", module=r"PIL\.")
    app(arguments, prog_name="sparseface")
