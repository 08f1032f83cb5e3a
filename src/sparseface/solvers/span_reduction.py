"""Rewrites a squared loss over N atoms of dimension d > N in N + 1 coordinates.

With AAᵀ = LLᵀ, the atoms become the rows of L, and a view y becomes L⁻¹Ay followed by its distance
from their span. This preserves the objective. The certificate is evaluated again from the
original residual and the Gram matrix, so it does not depend on the accuracy of L.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
lazy import scipy.linalg

from sparseface.solvers.batch import (
    Batch,
    ObjectiveParameters,
    find_unconverged,
    get_parameters,
    get_row_slice,
)
from sparseface.solvers.blas import copy_values, dot, factorize_cholesky, solve_triangular
from sparseface.solvers.certificate import (
    add_combination,
    compute_penalty,
    find_maximum,
    rescale_dual,
)
from sparseface.solvers.coordinate_descent import descend_on_gram
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.rows import compute_row_gram, correlate_rows
from sparseface.solvers.screening import compute_group_norms
from sparseface.utils.jit import compile_kernel
from sparseface.utils.threads import limit_blas_threads
from sparseface.utils.typing import Array

type _Solver = Callable[[Dictionary, Batch, Array], None]

_DENSE_GROUP_SIZE = 16
_MIN_BLAS_ATOMS = 256  # With fewer, BLAS spends more on copying its operands than it gains.


def compute_exact_gram(dictionary: Dictionary) -> Array:
    """Return the inner products of the scaled atoms in float64."""
    if len(dictionary) < _MIN_BLAS_ATOMS:
        return compute_row_gram(dictionary.atoms, dictionary.scale)
    with limit_blas_threads():
        return dictionary.scaled @ dictionary.scaled.T


@compile_kernel
def _factorize_gram(gram: Array) -> Array:
    """Add a ridge at the rounding level for dependent atoms, and a last coordinate of zero."""
    n = len(gram)
    factor = np.zeros((n + 1, n + 1))
    for i in range(n):
        copy_values(factor[i], gram[i, : i + 1])
        factor[i, i] += 1e-15 * (n + 100)
    factor[n, n] = 1.0
    factorize_cholesky(factor)
    return factor[:n]


def _reduce_dictionary(dictionary: Dictionary) -> Dictionary:
    return dictionary.derive(
        _factorize_gram(dictionary.get_cached(compute_exact_gram)), dictionary.norms
    )


@compile_kernel
def _reduce_views(Y: Array, correlations: Array, scale: float, factor: Array) -> Array:
    n = len(factor)
    reduced = np.zeros((len(Y), n + 1))
    for m in range(len(Y)):
        for i in range(n):
            reduced[m, i] = correlations[m, i] / scale
    solve_triangular(factor, reduced)
    for m in range(len(Y)):
        reduced[m, n] = math.sqrt(max(dot(Y[m], Y[m]) - dot(reduced[m], reduced[m]), 0.0))
    return reduced


@compile_kernel
def _compute_bound(
    Y: Array, U: Array, C: Array, scale: float, parameters: ObjectiveParameters
) -> float:
    """Make U feasible in place and return its bound, given C = U Aᵀ."""
    scores = np.empty(C.shape[1])
    compute_group_norms(C, len(scores), parameters.negative_slope, scores)
    gauge = find_maximum(scores) / ((parameters.l1 + parameters.l2) * scale)
    return rescale_dual(Y, U, gauge, parameters)


@compile_kernel
def _certify(
    A: Array,
    scale: float,
    gram: Array,
    correlations: Array,
    batch: Batch,
    queries: Array,
    tol: float,
) -> bool:
    """Certify `batch.X` by its residuals, and return whether all `queries` converged."""
    start, stop = batch.offsets[queries[0]], batch.offsets[queries[-1] + 1]
    nonzero_count, is_converged = 0, True
    for value in batch.X[start:stop].reshape(-1):
        nonzero_count += value != 0
    # Dense codes share their passes over the atoms.
    group_size = _DENSE_GROUP_SIZE if 3 * nonzero_count > (stop - start) * len(A) else 1
    for position in range(0, len(queries), group_size):
        group = queries[position : position + group_size]
        first, last = batch.offsets[group[0]], batch.offsets[group[-1] + 1]
        X, U = batch.X[first:last], batch.U[first:last]
        copy_values(U, batch.Y[first:last])
        add_combination(U, -1 / scale, X, A)
        add_combination(correlations[first - start : last - start], -scale, X, gram)
        for q in group:
            first, last = batch.offsets[q], batch.offsets[q + 1]
            U, parameters = batch.U[first:last], get_parameters(batch, q)
            penalty = compute_penalty(batch.X[first:last], 0.0, parameters.l1 + parameters.l2)
            batch.primal[q] = 0.5 * dot(U.reshape(-1), U.reshape(-1)) + penalty
            C = correlations[first - start : last - start]
            batch.bound[q] = _compute_bound(batch.Y[first:last], U, C, scale, parameters)
            is_converged &= batch.bound[q] >= (1 - tol) * batch.primal[q]
    return is_converged


def _lift_dual(
    dictionary: Dictionary, batch: Batch, query: int, reduced_Y: Array, reduced_U: Array
) -> None:
    """Certify with the reduced solver's own dual point, if it is better than the residual."""
    rows, distances = get_row_slice(batch, query), reduced_Y[:, -1:]
    Y, factor = batch.Y[rows], dictionary.get_cached(_reduce_dictionary).atoms[:, :-1]
    multiples = np.clip(reduced_U[:, -1:] / (distances + 1e-300), 0, 2)
    coordinates = (multiples * reduced_Y - reduced_U)[:, :-1]
    weights = scipy.linalg.solve_triangular(
        factor, coordinates.T, trans="T", lower=True, check_finite=False
    ).T
    U = multiples * Y - (weights / dictionary.scale) @ dictionary.atoms
    C = correlate_rows(U, dictionary.atoms)
    bound = _compute_bound(Y, U, C, dictionary.scale, get_parameters(batch, query))
    if bound > batch.bound[query]:
        batch.bound[query], batch.U[rows] = bound, U


def _solve_reduced(
    dictionary: Dictionary, batch: Batch, first: int, stop: int, correlations: Array, solve: _Solver
) -> Batch:
    """Write the codes of the queries `first:stop`, whose Y Aᵀ are the last `correlations`."""
    offsets = batch.offsets[first : stop + 1]
    Y, X = batch.Y[offsets[0] : offsets[-1]], batch.X[offsets[0] : offsets[-1]]
    reduced = dictionary.get_cached(_reduce_dictionary)
    Y = _reduce_views(Y, correlations[-len(Y) :], dictionary.scale, reduced.atoms)
    reduced.query_count = dictionary.query_count
    selection = Batch(
        Y,
        offsets - offsets[0],
        batch.parameters[first:stop],
        X,
        np.zeros(Y.shape),
        batch.primal[first:stop],
        batch.bound[first:stop],
        batch.n_iter[first:stop],
    )
    solve(reduced, selection, np.arange(stop - first))
    return selection


def solve_in_span(
    dictionary: Dictionary,
    batch: Batch,
    queries: Array,
    correlations: Array,
    tol: float,
    max_epochs: int,
    solve: _Solver,
) -> bool:
    """Solve consecutive `queries`, overwriting their Y Aᵀ. Returns True only if all converged.

    Coordinate descent, for up to `max_epochs`, needs only the Gram matrix. `solve` receives the
    reduced form of the queries that it leaves.
    """
    gram, scale = dictionary.get_cached(compute_exact_gram), dictionary.scale
    certify = partial(_certify, dictionary.atoms, scale, gram, correlations, batch, queries, tol)
    count = max_epochs and descend_on_gram(
        gram, scale, correlations, batch, queries, tol, max_epochs
    )
    if count == len(queries):
        return certify()
    with limit_blas_threads():
        first, stop = queries.item(count), queries.item(-1) + 1
        reduced = _solve_reduced(dictionary, batch, first, stop, correlations, solve)
        if certify():
            return True
        for query in find_unconverged(batch, queries[count:], tol):
            rows = get_row_slice(reduced, query - first)
            _lift_dual(dictionary, batch, query, reduced.Y[rows], reduced.U[rows])
    return False
