"""The timer and the result type of the speed benchmarks."""

import os
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

# CPU time is robust to other load, but does not cover subprocesses or parallel speedups.
read_clock = time.process_time if os.environ.get("BENCHMARK_CLOCK") == "cpu" else time.perf_counter


@dataclass(frozen=True)
class Ratio:
    """The ratio of two costs measured in one run, with optional regression thresholds."""

    name: str
    value: float
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None


def measure_min_time(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum time of `function` in seconds, since noise only increases it."""
    times = []
    for _ in range(repeats):
        start = read_clock()
        function()
        times.append(read_clock() - start)
    return min(times)


def summarize_ratios(name: str, values: Iterable[float], **thresholds: float) -> Ratio:
    """Return the geometric mean of `values`, with their range as the detail."""
    values = list(values)
    detail = f"{len(values)} cases, from {min(values):.3g} to {max(values):.3g}"
    return Ratio(name, statistics.geometric_mean(values), detail, **thresholds)
