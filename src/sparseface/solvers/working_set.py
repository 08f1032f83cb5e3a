"""Mixed-norm queries over a large dictionary: solve on a working set, and certify on all atoms.

Passes over the whole dictionary dominate the time, so each round includes every nearly active atom,
and the tolerance of a round follows the duality gap of the previous one.
"""

import numpy as np

from sparseface.solvers.batch import (
    Batch,
    ObjectiveParameters,
    create_batch,
    get_parameters,
    get_row_slice,
)
from sparseface.solvers.certificate import compute_dual_bound, screen_quantized_atoms
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.screening import select_largest
from sparseface.solvers.strategy import find_linear_programs, solve_directly
from sparseface.solvers.tiles import TILE_WIDTH
from sparseface.utils.jit import compile_kernel
from sparseface.utils.threads import limit_blas_threads
from sparseface.utils.typing import Array

_MAX_SIMPLEX_ATOMS = 1000
_MAX_ROUNDS = 60
_PRIORITY_MEMORY = 0.3
_COVARIANCE_SAMPLE_SIZE = 8192
_SINGLE_QUERY = np.arange(1)
_MIN_SIZE, _MAX_INITIAL_SIZE, _INITIAL_SIMPLEX_SIZE = 256, 1500, 600
_MIN_WARM_SIZE, _SQUARED_LOSS_RATIO = 40, 2.5
_MAX_GROWN_SIZE = 9000  # Beyond it, a working set grows only with its support.


@limit_blas_threads()
def solve_by_working_sets(
    dictionary: Dictionary,
    batch: Batch,
    queries: Array,
    tol: float,
    max_iter: int | None,
) -> None:
    """Solve each query, with its bound certified over every atom."""
    n, d = dictionary.atoms.shape
    is_squared_loss = get_parameters(batch, queries[0]).cap == np.inf
    if n > (_SQUARED_LOSS_RATIO * _MIN_WARM_SIZE if is_squared_loss else _MAX_SIMPLEX_ATOMS):
        view_counts = batch.offsets[queries + 1] - batch.offsets[queries]
        uses_simplex = (view_counts == 1) & find_linear_programs(batch, queries)
        # The support has up to about d √M atoms.
        sizes = np.clip(3.5 * d * np.sqrt(view_counts), _MIN_SIZE, _MAX_INITIAL_SIZE).astype(int)
        # The limits are where the measured times with and without working sets cross.
        limits = np.maximum(np.where(uses_simplex, _MAX_SIMPLEX_ATOMS, 1500 + 4 * sizes), d)
        if is_squared_loss:
            # An earlier method may have left a code, whose support predicts the final one.
            counts = np.array([batch.X[get_row_slice(batch, q)].any(axis=0).sum() for q in queries])
            sizes = np.where(counts, np.minimum(_MIN_WARM_SIZE + 2 * counts, sizes), sizes)
            limits = np.maximum(_SQUARED_LOSS_RATIO * sizes, d * (counts == 0))
        is_large = n > limits
        is_pending = ~is_large
        for position in np.flatnonzero(is_large):
            size = _INITIAL_SIMPLEX_SIZE if uses_simplex[position] else int(sizes[position])
            is_finished = _solve_query(
                dictionary, batch, queries[position], uses_simplex[position], size, tol, max_iter
            )
            # The quantized gauges may be too coarse to find the violators of a tiny penalty.
            is_pending[position] = not (is_finished or max_iter)
        queries = queries[is_pending]
    if len(queries):
        solve_directly(dictionary, batch, queries, tol, max_iter)


def _compute_precision(dictionary: Dictionary) -> Array:
    """(AAᵀ + cI)⁻¹ up to scale, from a sample. It maps a query to an estimate of its dual."""
    n = len(dictionary)
    sample = dictionary.select_atoms(np.arange(0, n, 1 + n // _COVARIANCE_SAMPLE_SIZE)).scaled
    covariance = sample.T @ sample
    ridge = 0.01 * np.trace(covariance) / len(covariance) + 1e-12
    return np.linalg.inv(covariance + ridge * np.eye(len(covariance)))


def _compute_bound(
    dictionary: Dictionary, Y: Array, U: Array, parameters: ObjectiveParameters, gauges: Array
) -> float:
    """`screen_and_bound` from the quantized atoms, with no scaled copy of the whole dictionary."""
    scale = dictionary.scale
    error = screen_quantized_atoms(dictionary.quantized_tiles, U, parameters, gauges)
    unscaled = parameters._replace(l1=parameters.l1 * scale, l2=parameters.l2 * scale)
    return compute_dual_bound(dictionary.atoms, Y, U, unscaled, gauges, error)


@compile_kernel
def _select_working_set(gauges: Array, support: Array, size: int) -> Array:
    """Return `support` and the atoms with the largest gauges, in order, at most `size` in all."""
    for i in range(len(gauges)):  # Only the support may be infinite, and any atom may be selected.
        gauges[i] = min(gauges[i], 1e38) if gauges[i] > 1e-30 else 1e-30
    for atom in support:
        gauges[atom] = np.inf
    atoms = np.empty(size + 1, np.int64)
    return atoms[: select_largest(gauges, size, 0.0, atoms)[0]]


def _find_support(X: Array, tail_fraction: float) -> Array:
    """Mask the support of X, without the smallest atoms that sum to `tail_fraction` of its norm."""
    weights = np.abs(X).sum(axis=0)
    ordered = np.sort(weights)
    threshold = ordered[np.searchsorted(ordered.cumsum(), tail_fraction * ordered.sum())]
    return np.asarray((weights >= threshold) & (weights > 0))


def _solve_query(
    dictionary: Dictionary,
    batch: Batch,
    query: int,
    uses_simplex: bool,
    size: int,
    tol: float,
    max_iter: int | None,
) -> bool:
    """Return False if the rounds ran out while atoms outside the working set still violated."""
    n, rows = len(dictionary), get_row_slice(batch, query)
    Y, parameters = batch.Y[rows], get_parameters(batch, query)
    gauges = np.empty(len(dictionary.quantized_tiles) * TILE_WIDTH, np.float32)
    if batch.U[rows].any():
        U, support = batch.U[rows].copy(), np.flatnonzero(_find_support(batch.X[rows], tol / 100))
    else:
        U, support = Y @ dictionary.get_cached(_compute_precision), np.empty(0, np.intp)
    X, gap = batch.X[rows, support], 1.0
    if batch.bound[query] > 0:
        gap = 1 - batch.bound[query] / batch.primal[query]
    screen_quantized_atoms(dictionary.quantized_tiles, U, parameters, gauges)
    priorities = np.zeros(n, np.float32)
    for round_index in range(_MAX_ROUNDS):
        # The dual point oscillates, so an atom that violated in the last round may do so again.
        priorities = (
            gauges[:n] + _PRIORITY_MEMORY * priorities if round_index > 1 else gauges[:n].copy()
        )
        size = min(max(size, 2 * len(support)), n)
        working_set = _select_working_set(priorities.copy(), support, size)
        subproblem = create_batch(
            Y, np.array([0, len(Y)]), batch.parameters[query : query + 1], len(working_set)
        )
        subproblem.X[:, np.searchsorted(working_set, support)], subproblem.U[:] = X, U
        inner_tol = tol / 2 if uses_simplex else max(0.85 * tol, min(gap / 15, 0.1))
        solve_directly(
            dictionary.select_atoms(working_set), subproblem, _SINGLE_QUERY, inner_tol, max_iter
        )
        is_in_support = _find_support(subproblem.X, inner_tol / 100)
        support, X, U = working_set[is_in_support], subproblem.X[:, is_in_support], subproblem.U
        batch.n_iter[query] += subproblem.n_iter[0]
        batch.U[rows], batch.primal[query] = U, subproblem.primal[0]
        bound = batch.bound[query] = _compute_bound(
            dictionary, Y, batch.U[rows], parameters, gauges
        )
        # More atoms cannot help if the gap that the methods could not close is the working set's.
        inner_gap = 1 - subproblem.bound[0] / (subproblem.primal[0] + 1e-300)
        is_stalled = inner_gap > inner_tol and bound >= (1 - 2 * inner_gap) * subproblem.primal[0]
        is_exhausted = max_iter and batch.n_iter[query] >= max_iter
        is_finished = bool(bound >= (1 - tol) * subproblem.primal[0] or is_stalled or is_exhausted)
        if is_finished:
            break
        previous_gap, gap = gap, 1 - bound / subproblem.primal[0]
        if gap > 0.7 * previous_gap and size < _MAX_GROWN_SIZE:
            size += size // 3
    batch.X[rows] = 0
    batch.X[rows, working_set] = subproblem.X
    return is_finished
