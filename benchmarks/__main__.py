"""Print every speed ratio as one table: `python -m benchmarks --data DATA [TOPIC ...]`."""

import argparse
import importlib
import logging
import sys
from pathlib import Path

from benchmarks.speed.harness import Ratio

TOPICS = [
    path.stem
    for path in sorted(Path(__file__).with_name("speed").glob("*.py"))
    if "\ndef measure_ratios(" in path.read_text(encoding="utf-8")
]


def meets_threshold(ratio: Ratio) -> bool:
    return (ratio.at_least or 0) <= ratio.value <= (ratio.at_most or float("inf"))


def format_table_row(ratio: Ratio) -> str:
    threshold = f"≥ {ratio.at_least:g}" if ratio.at_least else ""
    threshold += f"≤ {ratio.at_most:g}" if ratio.at_most else ""
    value = f"{ratio.value:,.0f}" if ratio.value >= 100 else f"{ratio.value:.3g}"
    threshold += "" if meets_threshold(ratio) else ", failed"
    return f"| {ratio.name} | {value} | {threshold} | {ratio.detail} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", choices=TOPICS, help="all of them by default")
    parser.add_argument("--data", type=Path, required=True, help="the data set directory")
    parser.add_argument("--cases", action="store_true", help="also print each case's times")
    options = parser.parse_args()
    if options.cases:
        logging.getLogger("benchmarks").addHandler(logging.StreamHandler())
        logging.getLogger("benchmarks").setLevel(logging.DEBUG)
    print("| Ratio | Measured | Threshold | Detail |\n|---|---|---|---|")
    failure_count = 0
    for topic in options.topics or TOPICS:
        for ratio in importlib.import_module(f"benchmarks.speed.{topic}").measure_ratios(
            options.data
        ):
            print(format_table_row(ratio), flush=True)
            failure_count += not meets_threshold(ratio)
    return min(failure_count, 1)


if __name__ == "__main__":
    sys.exit(main())
