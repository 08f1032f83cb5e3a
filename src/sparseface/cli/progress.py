"""Progress reporting on standard error."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
lazy import sys

lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

from sparseface.cli.output import print_diagnostic
lazy from sparseface.utils.typing import ProgressCallback

LOG_INTERVAL_SECONDS = 5


def show_progress(
    label: str, final_label: str | None = None
) -> AbstractContextManager[ProgressCallback]:
    """Show a progress bar on a terminal, or else periodic log lines.

    Parameters
    ----------
    label : str
        Names the counted work.
    final_label : str, optional
        Names the work that follows the last counted item.

    Returns
    -------
    context manager
        Yields the callback, which takes the completed and the total item count.
    """
    if sys.stderr.isatty():
        return _show_progress_bar(label, final_label)
    return nullcontext(_make_progress_logger(label, final_label))


@contextmanager
def _show_progress_bar(label: str, final_label: str | None) -> Iterator[ProgressCallback]:
    with Progress(
        SpinnerColumn(),
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(label, total=None)

        def update_bar(completed: int, total: int) -> None:
            if final_label and completed == total:
                bar.update(task, visible=False)
                bar.add_task(final_label, total=None)
            bar.update(task, completed=completed, total=total)

        yield update_bar


def _make_progress_logger(label: str, final_label: str | None) -> ProgressCallback:
    start_time = last_log_time = time.monotonic()

    def log_progress(completed: int, total: int) -> None:
        nonlocal last_log_time
        if final_label and completed == total and last_log_time > start_time:
            print_diagnostic(final_label)
        elif completed < total and time.monotonic() - last_log_time >= LOG_INTERVAL_SECONDS:
            last_log_time = time.monotonic()
            print_diagnostic(f"{label}: {completed:,} of {total:,}")

    return log_progress
