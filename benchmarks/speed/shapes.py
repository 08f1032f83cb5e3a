"""How the solvers' time changes with the shape of the problem."""

import logging
import math
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.datasets.solvers import TOLERANCE
from benchmarks.datasets.sweep import REPORT_SEED, build_problem, generate_cases
from benchmarks.speed.harness import Ratio, measure_min_time
from sparseface.solvers import Dictionary, code_mixed_norm, code_multitask_lasso

CASE_COUNT = 64
VIEW_COUNTS = 5, 20, 50, 200
log = logging.getLogger(__name__)


def time_solver(solve):
    """Return the codes and the minimum time, with more repeats for a shorter call."""
    codes, times = solve(), []
    assert codes.converged.all()
    while len(times) < 15 and sum(times) < 0.15:
        times.append(measure_min_time(solve, 1))
    return codes, min(times)


def time_squared_loss(atoms, queries, alpha):
    """Time a batch including the setup of its dictionary. One view per query is the lasso."""
    count, view_count, d = queries.shape
    views, offsets = queries.reshape(-1, d), np.arange(count + 1) * view_count
    return time_solver(
        lambda: code_multitask_lasso(Dictionary(atoms), views, offsets, alpha=alpha, tol=TOLERANCE)
    )


def _measure_step_changes(data_directory):
    """Shrink d, N and M of each swept problem by 10% in turn, on the same data."""
    for case in generate_cases(data_directory, REPORT_SEED, CASE_COUNT):
        atoms, queries, alpha = build_problem(data_directory, case)
        d, n, m = (math.ceil(size / 1.1) for size in (case.d, case.n, case.view_count))
        variants = {
            "d": (atoms[:, :d].copy(), queries[..., :d].copy(), alpha * d / case.d),
            "N": (atoms[:n], queries, alpha),
            "M": (atoms, queries[:, :m].copy(), alpha * math.sqrt(m / case.view_count)),
        }
        measure = partial(time_squared_loss, atoms, queries, alpha)
        base_time = measure()[1]
        for name, variant in list(variants.items())[: 3 if m < case.view_count else 2]:
            ratio = base_time / time_squared_loss(*variant)[1]
            if not 1 / 1.4 < ratio < 1.4:  # Measure again side by side, in case the load changed.
                ratio = measure()[1] / time_squared_loss(*variant)[1]
            log.info(f"{ratio:.2f}: {name} of {case}")
            yield max(ratio, 1 / ratio), f"{name} of {case}"


def _measure_view_scaling(data_directory):
    """MSRC on COIL-20's pixels, with 12 atoms per object. A probe set shows up to 4 objects."""
    with np.load(data_directory / "coil20/coil20_32x32.npz") as archive:
        pixels = archive["images"].reshape(len(archive["images"]), -1).astype(float)
    pixels /= np.linalg.norm(pixels, axis=1, keepdims=True)
    dictionary, probes = Dictionary(pixels[::6]), np.delete(pixels, slice(None, None, 6), axis=0)
    times = []
    for count in VIEW_COUNTS:
        offsets = np.arange(0, 201 if count > 5 else 101, count)
        solve = partial(code_mixed_norm, dictionary, probes[: offsets[-1]], offsets)
        times.append(time_solver(partial(solve, alpha=0.1, l1_ratio=0.5))[1] / offsets[-1])
    detail = ", ".join(f"{t * 1e3:.1f} ms at {m}" for t, m in zip(times, VIEW_COUNTS, strict=True))
    return Ratio("MSRC's time per view, 200 views / 5", times[-1] / times[0], detail, at_most=2)


def measure_ratios(data_directory):
    with threadpool_limits(1):
        changes = sorted(_measure_step_changes(data_directory))
        excess_count = sum(change > 1.5 for change, _ in changes)
        detail = f"{excess_count} of {len(changes)} above 1.5; the largest is {changes[-1][1]}"
        yield Ratio(
            "Largest change in time for 10% of d, N or M", changes[-1][0], detail, at_most=1.5
        )
        yield _measure_view_scaling(data_directory)
