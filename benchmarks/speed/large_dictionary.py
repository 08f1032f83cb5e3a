"""MSRC from 10,000 atoms to 100,000, of which about 11,000 are real and the rest synthetic."""

import logging
import tracemalloc
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.datasets.solvers import TOLERANCE, load_face_problem
from benchmarks.speed.harness import Ratio, measure_min_time, summarize_ratios
from benchmarks.speed.paper_solvers import ALPHAS, L1_RATIO
from sparseface.solvers import Dictionary, mixed_norm

D, SMALL_ATOM_COUNT, LARGE_ATOM_COUNT, QUERY_COUNT = 128, 10_000, 100_000, 6


def _measure_costs(data_directory, n):
    """Seconds a query for each λ, seconds for the plain product, and the peak of memory."""
    problem = load_face_problem(data_directory, D, n)
    atoms, sets = problem.atoms.astype(np.float32), problem.sets[:QUERY_COUNT].astype(np.float32)
    mixed_norm(atoms.T, sets[0].T, alpha=1)  # Loads the kernels.
    tracemalloc.start()
    solve = partial(mixed_norm, Dictionary(atoms.copy()), l1_ratio=L1_RATIO, tol=TOLERANCE)
    assert all(solve(sets[0].T, alpha=alpha).converged for alpha in ALPHAS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = [
        np.mean([measure_min_time(partial(solve, Y.T, alpha=a)) for Y in sets]) for a in ALPHAS
    ]
    product_time = measure_min_time(lambda: (sets[0] @ atoms.T).argmax(axis=1), 20)
    formatted_times = ", ".join(f"{time * 1e3:.1f}" for time in times)
    logging.getLogger(__name__).info(
        f"{n} atoms: {formatted_times} ms; the product {product_time * 1e3:.2f} ms"
    )
    return np.array(times), product_time, peak


def measure_ratios(data_directory):
    with threadpool_limits(1):
        (small_times, _, small_memory), (large_times, product_time, large_memory) = (
            _measure_costs(data_directory, SMALL_ATOM_COUNT),
            _measure_costs(data_directory, LARGE_ATOM_COUNT),
        )
    yield summarize_ratios(
        "Five-view query, 100,000 atoms / 10,000", large_times / small_times, at_most=5
    )
    detail = f"{large_memory / 2**20:.0f} MB against {small_memory / 2**20:.0f} MB"
    yield Ratio(
        "Peak memory, 100,000 atoms / 10,000", large_memory / small_memory, detail, at_most=10
    )
    name = "Five-view query / the plain product and its argmax, 100,000 atoms"
    yield summarize_ratios(name, large_times / product_time, at_most=4)
