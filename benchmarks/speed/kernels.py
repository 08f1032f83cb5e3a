"""Each kernel's fraction of the peak matrix-product rate, and its speedup on two cores."""

import os
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.datasets.solvers import SIZES, VIEW_COUNT, load_face_problem
from benchmarks.speed.harness import Ratio, measure_min_time, summarize_ratios
from sparseface.solvers import (
    Dictionary,
    code_lasso,
    code_mixed_norm,
    code_multitask_lasso,
    code_trace_lasso,
)
from sparseface.solvers.tiles import allocate_aligned, combine_atoms, correlate_atoms
from sparseface.utils.jit import compile_kernel

D, N = SIZES[1]
REPEATS = 1000


@compile_kernel
def _run_products(tiles):
    views = allocate_aligned(VIEW_COUNT, tiles.shape[1], tiles)
    codes = allocate_aligned(VIEW_COUNT, len(tiles) * tiles.shape[2], tiles)
    for _ in range(REPEATS):
        correlate_atoms(codes, views, tiles)
        combine_atoms(views, codes, tiles)


def _measure_peak_flops(dtype):
    square = np.ones((1500, 1500), dtype)
    return 2 * 1500**3 / measure_min_time(lambda: square @ square)


def _compute_peak_fraction(name, operations, seconds, peak):
    detail = f"{operations / seconds / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s"
    return Ratio(f"Fraction of the GEMM rate: {name}", operations / seconds / peak, detail)


def measure_ratios(data_directory):
    problem = load_face_problem(data_directory, D, N)
    dictionary, rows = Dictionary(problem.atoms), problem.rows
    offsets, repeated_rows = np.arange(0, len(rows) + 1, VIEW_COUNT), np.tile(rows, (10, 1))
    msrc = partial(code_mixed_norm, dictionary, rows, alpha=0.1, l1_ratio=0.5)
    jsrc = partial(code_multitask_lasso, dictionary, rows, offsets, alpha=0.01)
    tsrc = partial(code_trace_lasso, dictionary, rows[:32], alpha=0.5, eta=0)
    src = partial(code_lasso, dictionary, repeated_rows, alpha=0.01)
    splitting_flops = VIEW_COUNT * (4 * D * N + 2 * D * D)
    # The call, the operations of one textbook iteration on all the atoms, and their precision.
    kernels = {
        "MSRC, five views": (partial(msrc, offsets), splitting_flops, np.float32),
        "MSRC, one view": (msrc, 6 * D * N + 6 * D * D, np.float32),
        "JSRC": (jsrc, splitting_flops, np.float32),
        "SRC": (src, 2 * D * N, np.float32),
        "TSRC": (tsrc, 4 * N * D * D + 5 * D**3, np.float64),
    }
    with threadpool_limits(1):
        peaks = {dtype: _measure_peak_flops(dtype) for dtype in (np.float32, np.float64)}
        seconds = measure_min_time(partial(_run_products, dictionary.tiles))
        yield _compute_peak_fraction(
            "five views by the atoms", 4 * VIEW_COUNT * D * N * REPEATS, seconds, peaks[np.float32]
        )
        for name, (solve, operations, dtype) in kernels.items():
            yield _compute_peak_fraction(
                name, operations * solve().n_iter.sum(), measure_min_time(solve), peaks[dtype]
            )
    if os.process_cpu_count() > 1:
        calls = [solve for solve, *_ in kernels.values()]
        speedups = [
            measure_min_time(solve, 9) / measure_min_time(partial(solve, n_jobs=2), 9)
            for solve in calls
        ]
        yield summarize_ratios("A batch on one core / on two, each solver", speedups, at_least=1.7)
