"""The lasso and the multi-task lasso beside SPAMS, skglm and scikit-learn, on faces."""

import itertools
import logging
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baselines import lasso_peers
from benchmarks.datasets.solvers import SIZES, TOLERANCE, VIEW_COUNT, load_face_problem
from benchmarks.speed.harness import Ratio, summarize_ratios
from benchmarks.speed.shapes import time_solver, time_squared_loss
from sparseface.solvers import Dictionary, code_multitask_lasso

ALPHAS = (0.001, 0.01, 0.05)
TIMEOUT_SECONDS_PER_QUERY = 0.2  # A peer that exceeds it counts as converged.


def _time_without_setup(atoms, queries, alpha):
    count, view_count, d = queries.shape
    arguments = Dictionary(atoms), queries.reshape(-1, d), np.arange(count + 1) * view_count
    return time_solver(partial(code_multitask_lasso, *arguments, alpha=alpha, tol=TOLERANCE))


def _compare_with_peers(data_directory, name, peers, time_sparseface, shape, threshold):
    ratios, (count, view_count) = [], shape
    for (d, n), alpha in itertools.product(SIZES, ALPHAS):
        faces = load_face_problem(data_directory, d, n)
        queries = faces.rows[: count * view_count].reshape(count, view_count, d)
        codes, solver_time = time_sparseface(faces.atoms, queries, alpha)
        problem = lasso_peers.LassoProblem(faces.atoms.T, queries.mT, alpha, codes.objective)
        timeout = TIMEOUT_SECONDS_PER_QUERY * count
        peer_time, peer = lasso_peers.time_fastest_peer(peers, problem, timeout)
        ratios.append(peer_time / solver_time)
        times = f"{solver_time / count * 1e6:.0f} µs against {peer_time / count * 1e6:.0f} ({peer})"
        logging.getLogger(__name__).info(f"{name}, {d} x {n}, λ = {alpha}: {times}")
    yield summarize_ratios(f"{name}: fastest peer / ours", ratios, at_least=threshold)
    yield Ratio(f"{name}: the same, in our worst case", min(ratios), at_least=1)


def measure_ratios(data_directory):
    comparisons = [
        ("Lasso, with setup", lasso_peers.LASSO_PEERS, time_squared_loss, (340, 1), 8),
        ("Lasso", lasso_peers.PRECOMPUTED_LASSO_PEERS, _time_without_setup, (340, 1), 8),
        ("Multi-task lasso", lasso_peers.MULTITASK_PEERS, _time_without_setup, (3, VIEW_COUNT), 2),
    ]
    with threadpool_limits(1):
        for comparison in comparisons:
            yield from _compare_with_peers(data_directory, *comparison)
