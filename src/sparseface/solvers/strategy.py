"""Algorithm selection for the ℓ₁ and Huber losses, and the fallbacks for every mixed norm."""

import numpy as np

from sparseface.solvers import interior_point
from sparseface.solvers.batch import Batch, find_unconverged, get_parameters, get_row_slice
from sparseface.solvers.certificate import compute_objective, screen_and_bound
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.douglas_rachford import compute_initial_operator, solve_jointly
from sparseface.solvers.simplex import solve_separately
from sparseface.solvers.tiles import TILE_WIDTH
from sparseface.utils.typing import Array

_MIN_FLOAT32_GAP = 2e-5  # The smallest gap that float32 iterations reach reliably.
_MAX_FLOAT32_ITERATIONS = 3000
_MAX_FLOAT64_ITERATIONS = 100_000


def find_linear_programs(batch: Batch, queries: Array) -> Array:
    """Mask the `queries` that have the ℓ₁ loss, and either one view or no group norm."""
    _, l2, curvature, _, _ = get_parameters(batch, queries[0])
    if curvature or l2 == 0:
        return np.full(len(queries), not curvature)
    return np.asarray(batch.offsets[queries + 1] - batch.offsets[queries] == 1)


def solve_directly(
    dictionary: Dictionary, batch: Batch, queries: Array, tol: float, max_iter: int | None
) -> None:
    """Solve each query on all atoms, then refine unconverged ones unless `max_iter` is set."""
    A, tiles = dictionary.scaled, dictionary.tiles
    is_linear_program = find_linear_programs(batch, queries)
    if is_linear_program.any():
        max_pivots = max_iter or 1000 + 50 * A.shape[1]
        solve_separately(A, tiles, batch, queries[is_linear_program], tol, max_pivots)
    if len(joint_queries := queries[~is_linear_program]):
        is_cold = not batch.U[get_row_slice(batch, joint_queries[0])].any()
        operator = dictionary.get_cached(compute_initial_operator) if is_cold else tiles[:0]
        gap, max_iterations = max(tol, _MIN_FLOAT32_GAP), max_iter or _MAX_FLOAT32_ITERATIONS
        solve_jointly(A, tiles, operator, batch, joint_queries, gap, max_iterations)
    if max_iter is None:
        for query in find_unconverged(batch, queries, tol):
            _refine_solution(dictionary, batch, query, tol)


def _refine_solution(dictionary: Dictionary, batch: Batch, query: int, tol: float) -> None:
    """Try the two float64 methods, beginning with the one that suits the problem."""
    methods = [_run_interior_point, _run_float64_splitting]
    parameters = get_parameters(batch, query)
    if parameters.cap == np.inf and parameters.negative_slope:
        methods.reverse()
    for method in methods:
        if not batch.bound[query] >= (1 - tol) * batch.primal[query]:
            method(dictionary, batch, query, tol)


def _run_float64_splitting(dictionary: Dictionary, batch: Batch, query: int, tol: float) -> None:
    rows, tiles = get_row_slice(batch, query), dictionary.build_tiles(np.float64)
    X, U, primal, bound = (
        batch.X[rows].copy(),
        batch.U[rows].copy(),
        batch.primal[query],
        batch.bound[query],
    )
    solve_jointly(
        dictionary.scaled, tiles, tiles[:0], batch, np.array([query]), tol, _MAX_FLOAT64_ITERATIONS
    )
    if primal < batch.primal[query]:
        batch.primal[query], batch.X[rows] = primal, X
    if bound > batch.bound[query]:
        batch.bound[query], batch.U[rows] = bound, U


def _run_interior_point(dictionary: Dictionary, batch: Batch, query: int, tol: float) -> None:
    A, rows = dictionary.scaled, get_row_slice(batch, query)
    Y, parameters = batch.Y[rows], get_parameters(batch, query)
    if Y.size > interior_point.MAX_UNKNOWNS:
        return
    if len(Y) == 1:
        parameters = parameters._replace(l1=parameters.l1 + parameters.l2, l2=0.0)
    gauges = np.empty(len(dictionary.tiles) * TILE_WIDTH, np.float32)
    inverse = np.linalg.pinv(A)
    for X, U in interior_point.generate_iterates(A, Y, parameters, tol):
        batch.n_iter[query] += 1
        # Where λ is tiny relative to the data, only a code that fits exactly can close the gap.
        for candidate in (X, X + (Y - X @ A) @ inverse):
            code = candidate if parameters.negative_slope else np.maximum(candidate, 0)
            primal = compute_objective(A, Y, code, parameters)
            if not primal >= batch.primal[query]:
                batch.primal[query], batch.X[rows] = primal, code
        bound = screen_and_bound(A, dictionary.tiles, Y, U, parameters, gauges)
        if bound > batch.bound[query]:
            batch.bound[query], batch.U[rows] = bound, U
        if batch.bound[query] >= (1 - tol) * batch.primal[query]:
            return
