"""The command line: parse, call, print."""

lazy from sparseface.cli.app import run_app
lazy from sparseface.cli.interrupts import INTERRUPT_EXIT_CODE

__all__ = ["main"]


def main(arguments: list[str] | None = None) -> None:
    """Run the command line.

    Parameters
    ----------
    arguments : list of str, optional
        Replaces `sys.argv[1:]`.
    """
    try:
        run_app(arguments)
    except KeyboardInterrupt:  # Typer handles Ctrl-C only once it has been imported.
        raise SystemExit(INTERRUPT_EXIT_CODE) from None
