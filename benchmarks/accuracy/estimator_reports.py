"""The Markdown tables and the command line that the estimators' accuracy benchmarks share."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sparseface import CRC, JDSRC, JSRC, LLC, MSRC, SRC, TSRC, NearestSubspace

ESTIMATOR_TYPES = (MSRC, TSRC, SRC, JSRC, JDSRC, CRC, LLC, NearestSubspace)


def print_table(columns: Iterable[str], rows: Iterable[tuple[str, Iterable]]) -> None:
    """Print the mean and standard deviation of every cell's fractions, in percent."""
    columns = list(columns)
    print("\n| % |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for name, cells in rows:
        texts = (
            f"{100 * np.mean(cell):.1f}" + (f" ± {100 * np.std(cell):.1f}" * (np.size(cell) > 1))
            for cell in cells
        )
        print(f"| {name} |", " | ".join(texts), "|", flush=True)


def run_command(description: str, *printers: Callable[[Path, range], None]) -> None:
    """Run the function `print_TABLE` that the command line selects."""
    tables = {printer.__name__.removeprefix("print_"): printer for printer in printers}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=5, help="the number of seeded splits")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        tables[arguments.table](arguments.data, range(arguments.splits))
