"""The report of the files that a command did not read, or read in part."""

from collections.abc import Iterable

from sparseface.cli.output import format_count, print_diagnostic
lazy from sparseface.gallery import Remark, SkippedFile
lazy from sparseface.messages import format_reason, format_reason_summary
lazy from sparseface.reasons import Reason


def print_skipped_files(skipped: Iterable[SkippedFile | Remark], max_listed_count: int = 5) -> None:
    """Print the number of skipped files for each reason, and the first few of them."""
    files_by_reason: dict[Reason, list[SkippedFile | Remark]] = {}
    for file in skipped:
        files_by_reason.setdefault(file.reason, []).append(file)
    for reason, files in files_by_reason.items():
        count = format_count(len(files), "file")
        print_diagnostic(f"Skipped {count}: {format_reason_summary(reason)}", color="yellow")
        for file in files[:max_listed_count]:
            cause = f": {format_reason(reason, file.details)}" if file.details else ""
            print_diagnostic(f"  {file.file}{cause}")
        if len(files) > max_listed_count > 0:
            print_diagnostic(f"  and {len(files) - max_listed_count:,} more")


def print_file_warnings(warnings: Iterable[SkippedFile | Remark]) -> None:
    """Print one line for each warning, which may concern a person instead of a file."""
    for warning in warnings:
        prefix = f"{warning.file}: " if warning.file else ""
        text = format_reason(warning.reason, warning.details)
        print_diagnostic(f"Warning: {prefix}{text}", color="yellow")
