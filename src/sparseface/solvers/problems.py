"""The four convex problems for a batch of queries, with views and atoms as rows.

These functions do not warn: check `converged`.
"""

import math
from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from sparseface.errors import InputError
from sparseface.solvers.batch import (
    Batch,
    ObjectiveParameters,
    create_batch,
    normalize_queries,
    restore_scale,
)
from sparseface.solvers.dictionary import Dictionary, validate_matrix
from sparseface.solvers.results import Codes
from sparseface.solvers.working_set import solve_by_working_sets
from sparseface.utils.threads import limit_blas_threads, map_on_threads, resolve_thread_count
from sparseface.utils.typing import Array
lazy from sparseface.solvers.reweighting import compute_span_coordinates, solve_trace_lasso
lazy from sparseface.solvers.squared_loss import solve_squared_loss

DEFAULT_TOL = 1e-3
_MAX_REWEIGHTING_ITERATIONS = 1000


def code_mixed_norm(
    dictionary: Dictionary,
    views: ArrayLike,
    offsets: ArrayLike | None = None,
    *,
    alpha: float,
    l1_ratio: float,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    start: Codes | None = None,
    n_jobs: int | None = 1,
) -> Codes:
    """Solve min ‖Y − AX‖₁ + α (γ‖X‖₁ + (1 − γ)‖X‖₂,₁) for each query.

    Parameters
    ----------
    dictionary : Dictionary
        The N atoms, of dimension d.
    views : array-like of shape (view_count, d)
        One view per row.
    offsets : array-like of int, optional
        Query q is rows `offsets[q]:offsets[q + 1]` of `views`. By default each row is a query.
    alpha : float
        The penalty weight α > 0.
    l1_ratio : float
        The weight γ of the ℓ₁ norm in the penalty, from 0 to 1.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.
    start : Codes, optional
        A previous solution for the same rows, used as a warm start.
    n_jobs : int or None
        The number of threads, or -1 for all cores.

    Returns
    -------
    Codes
        `coef` has shape (view_count, N).
    """
    if not 0 <= l1_ratio <= 1:
        raise InputError(f"l1_ratio must be between 0 and 1, not {l1_ratio}.")
    _validate_parameters(alpha, tol, max_iter)
    parameters = ObjectiveParameters(
        alpha * l1_ratio,
        alpha * (1 - l1_ratio),
        curvature=0,
        cap=1,
        negative_slope=0 if positive else -1,
    )
    return _solve_batch(
        solve_by_working_sets, dictionary, views, offsets, parameters, tol, max_iter, start, n_jobs
    )


def code_multitask_lasso(
    dictionary: Dictionary,
    views: ArrayLike,
    offsets: ArrayLike | None = None,
    *,
    alpha: float,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    n_jobs: int | None = 1,
) -> Codes:
    """Solve min ½‖Y − AX‖² + α‖X‖₂,₁ for each query.

    Parameters
    ----------
    dictionary : Dictionary
        The N atoms, of dimension d.
    views : array-like of shape (view_count, d)
        One view per row.
    offsets : array-like of int, optional
        Query q is rows `offsets[q]:offsets[q + 1]` of `views`. By default each row is a query.
    alpha : float
        The penalty weight α > 0.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.
    n_jobs : int or None
        The number of threads, or -1 for all cores.

    Returns
    -------
    Codes
        `coef` has shape (view_count, N).
    """
    _validate_parameters(alpha, tol, max_iter)
    parameters = ObjectiveParameters(
        0, alpha, curvature=1, cap=math.inf, negative_slope=0 if positive else -1
    )
    return _solve_batch(
        solve_squared_loss, dictionary, views, offsets, parameters, tol, max_iter, None, n_jobs
    )


def code_lasso(
    dictionary: Dictionary,
    views: ArrayLike,
    *,
    alpha: float,
    robust: bool = False,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    n_jobs: int | None = 1,
) -> Codes:
    """Solve min ½‖y − Ax‖² + α‖x‖₁ for each row.

    If `robust`, solve min ½‖y − Ax − e‖² + α(‖x‖₁ + ‖e‖₁), where the optimal e is y − Ax,
    soft-thresholded by α.

    Parameters
    ----------
    dictionary : Dictionary
        The N atoms, of dimension d.
    views : array-like of shape (view_count, d)
        One view per row.
    alpha : float
        The penalty weight α > 0.
    robust : bool
        Whether to add the sparse error e.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.
    n_jobs : int or None
        The number of threads, or -1 for all cores.

    Returns
    -------
    Codes
        `coef` has shape (view_count, N).
    """
    _validate_parameters(alpha, tol, max_iter)
    parameters = ObjectiveParameters(
        alpha,
        0,
        curvature=1,
        cap=alpha if robust else math.inf,
        negative_slope=0 if positive else -1,
    )
    solve = solve_by_working_sets if robust else solve_squared_loss
    return _solve_batch(solve, dictionary, views, None, parameters, tol, max_iter, None, n_jobs)


def code_trace_lasso(
    dictionary: Dictionary,
    views: ArrayLike,
    *,
    alpha: float,
    eta: float,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    start: Codes | None = None,
    n_jobs: int | None = 1,
) -> Codes:
    """Solve min ‖y − Ax‖₁ + α‖A Diag(x)‖_* + η‖x‖₂ for each row.

    Parameters
    ----------
    dictionary : Dictionary
        The N atoms, of dimension d.
    views : array-like of shape (view_count, d)
        One view per row.
    alpha : float
        The penalty weight α > 0.
    eta : float
        The weight η ≥ 0 of the ℓ₂ norm.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.
    start : Codes, optional
        A previous solution for the same rows, used as a warm start.
    n_jobs : int or None
        The number of threads, or -1 for all cores.

    Returns
    -------
    Codes
        `coef` has shape (view_count, N).
    """
    if not 0 <= eta < math.inf:
        raise InputError(f"eta must be zero or positive, not {eta}.")
    _validate_parameters(alpha, tol, max_iter)
    # The trace norm grows with the atoms, as the loss does.
    parameters = ObjectiveParameters(
        alpha * dictionary.scale, eta, curvature=0, cap=1, negative_slope=0 if positive else -1
    )
    return _solve_batch(
        _solve_trace_lasso, dictionary, views, None, parameters, tol, max_iter, start, n_jobs
    )


def _validate_parameters(alpha: float, tol: float, max_iter: int | None) -> None:
    if not 0 < alpha < math.inf:
        raise InputError(f"alpha must be positive, not {alpha}: the duality gap needs a penalty.")
    if not 0 < tol < 1:
        raise InputError(f"tol must be between 0 and 1, not {tol}.")
    if max_iter is not None and not (isinstance(max_iter, Integral) and max_iter > 0):
        raise InputError(f"max_iter must be a positive integer or None, not {max_iter}.")


def _validate_offsets(offsets: ArrayLike, view_count: int) -> Array:
    boundaries = np.array(offsets, np.int64).ravel()
    spans_views = len(boundaries) > 1 and boundaries[0] == 0 and boundaries[-1] == view_count
    if not spans_views or np.count_nonzero(boundaries[1:] <= boundaries[:-1]):
        raise InputError(f"offsets must increase strictly from 0 to the {view_count} views.")
    return boundaries


@limit_blas_threads()
def _solve_trace_lasso(
    dictionary: Dictionary, batch: Batch, queries: Array, tol: float, max_iter: int | None
) -> None:
    coordinates = dictionary.get_cached(compute_span_coordinates)
    max_iter = max_iter or _MAX_REWEIGHTING_ITERATIONS
    solve_trace_lasso(dictionary.scaled, coordinates, batch, queries, tol, max_iter)


def _solve_in_parallel(
    solve: Callable[[Array], None], query_count: int, n_jobs: int | None
) -> None:
    """Call `solve` on chunks of the queries' indices, small enough to balance the load."""
    queries, thread_count = np.arange(query_count), min(resolve_thread_count(n_jobs), query_count)
    if thread_count > 1:
        list(
            map_on_threads(
                solve, np.array_split(queries, min(query_count, 16 * thread_count)), thread_count
            )
        )
    else:
        solve(queries)


def _solve_batch(
    solve: Callable[[Dictionary, Batch, Array, float, int | None], None],
    dictionary: Dictionary,
    views: ArrayLike,
    offsets: ArrayLike | None,
    parameters: ObjectiveParameters,
    tol: float,
    max_iter: int | None,
    start: Codes | None,
    n_jobs: int | None,
) -> Codes:
    """Scale each query to a norm near 1, solve, and rescale the solutions."""
    rows = validate_matrix(views, "The views").astype(np.float64, copy=False)
    atom_count, d = dictionary.atoms.shape
    if rows.shape[1] != d:
        raise InputError(f"The views have {rows.shape[1]} features, but the atoms have {d}.")
    boundaries = (
        np.arange(len(rows) + 1) if offsets is None else _validate_offsets(offsets, len(rows))
    )
    query_count = len(boundaries) - 1
    scales, query_parameters = np.empty(query_count), np.empty((query_count, len(parameters)))
    objective = tuple(map(float, parameters))
    Y = normalize_queries(rows, boundaries, objective, dictionary.scale, query_parameters, scales)
    if not len(Y):
        raise InputError("The views must not contain NaN, infinity or values above 1e150.")
    batch = create_batch(Y, boundaries, query_parameters, atom_count)
    if start is not None:
        batch.X[:] = start.coef * (dictionary.scale / scales.repeat(np.diff(boundaries))[:, None])
        batch.U[:] = start.dual
        if not parameters.negative_slope:
            np.maximum(batch.X, 0, out=batch.X)
    dictionary.query_count += query_count
    tol, max_iter = float(tol), max_iter and int(max_iter)
    _solve_in_parallel(
        lambda queries: solve(dictionary, batch, queries, tol, max_iter), query_count, n_jobs
    )
    gaps = restore_scale(batch, dictionary.scale, scales)
    return Codes(batch.X, batch.primal, gaps, batch.n_iter, gaps <= tol, batch.U)
